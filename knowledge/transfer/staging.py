"""Reading and checking a whole file before anything is written.

Its rows wait in a scratch database on disk, so memory stays flat, the file is read only once, and
rows for one address can be weighed against each other wherever they are in it.
"""

import pickle
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import IO, Any, Literal

from knowledge import clock
from knowledge.errors import InvalidError, RefusedError, unknown
from knowledge.requests import FactWrite
from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.times import MINUTE, format_instant
from knowledge.transfer.archive import FactLine, KindLine, SourceLine
from knowledge.transfer.options import Options
from knowledge.transfer.readers.common import Record, Records, Source
from knowledge.transfer.readers.recognition import READERS, recognise
from knowledge.transfer.report import Report
from knowledge.transfer.text import text_of

# Another machine's clock may be this far ahead.
CLOCK_SLACK = 5 * MINUTE

Step = Literal["Reading", "Comparing", "Writing", "Undoing"]
Progress = Callable[[Step, float], None]  # With the share that is done.

_ROWS_A_REPORT = 2000
_REPEATED = """
    DELETE FROM row WHERE rowid NOT IN (
        SELECT IIF(at IS NULL, MAX(rowid), MIN(rowid)) FROM row GROUP BY place, at, sighting
    )
"""
# It would be dated today, and so displace every row that says when it was true.
_OUTRANKED = """
    DELETE FROM row WHERE at IS NULL AND rowid NOT IN (
        SELECT MAX(rowid) FROM row GROUP BY place HAVING COUNT(at) = 0
    )
"""
_IN_ORDER = """
    SELECT record FROM row ORDER BY MIN(rowid) OVER (PARTITION BY place), at, rowid
    LIMIT -1 OFFSET ?
"""


class Staged:
    def __init__(self, kinds: set[str], options: Options) -> None:
        self.options = options
        self.report = Report()
        self.settings: list[KindLine | SourceLine] = []
        self.total = 0
        self._kinds = kinds
        self._scratch = sqlite3.connect("")
        self._scratch.execute("CREATE TABLE row (place, at, sighting, record)")

    def take(self, source: Source, records: Records, progress: Progress) -> None:
        self._scratch.executemany(
            "INSERT INTO row VALUES (?, ?, ?, ?)", self._checked(source, records, progress)
        )
        if self.report.format != "stilltrue":
            self.report.unchanged += self._scratch.execute(_REPEATED).rowcount
            if outranked := self._scratch.execute(_OUTRANKED).rowcount:
                self.report.kept += outranked
                self.report.notice(
                    "An undated row gives way to a dated or later row at its address.", outranked
                )
        [(self.total,)] = self._scratch.execute("SELECT COUNT(*) FROM row")

    def records(self, skip: int) -> Iterator[Any]:
        """In the file's order, but with each address's rows together and oldest first."""
        return (pickle.loads(record) for (record,) in self._scratch.execute(_IN_ORDER, [skip]))

    def close(self) -> None:
        self._scratch.close()

    def _checked(
        self, source: Source, records: Records, progress: Progress
    ) -> Iterator[tuple[object, ...]]:
        for count, (line, record) in enumerate(records):
            if count % _ROWS_A_REPORT == 0:
                progress("Reading", source.text.position / source.text.size)
            try:
                if key := self._check(record):
                    yield *key, pickle.dumps(record)
            except RefusedError as error:
                self.report.refuse(line, str(error))

    def _check(self, record: Record) -> tuple[str, int | None, str] | None:
        """Return its place, time and sighting, unless it is a setting."""
        if isinstance(record, KindLine | SourceLine):
            self.settings.append(record)
            if isinstance(record, KindLine):
                self._kinds.add(record.name)
            return None
        if record.kind and record.kind not in self._kinds:
            if record.kind.lower() not in self._kinds:  # Spreadsheets like to add a capital.
                raise InvalidError(unknown("kind", record.kind, self._kinds), "kind")
            record.kind = record.kind.lower()
        if isinstance(record, FactLine):
            _require_past(max(seen.observed_at for seen in record.log))
            self._admit(record.subject, shared_too=True)
            return record.address.locator(0), None, ""
        return self._check_memory(record)

    def _check_memory(self, write: FactWrite) -> tuple[str, int | None, str]:
        assert write.value
        if write.observed_at is not None:
            _require_past(write.observed_at)
        subject = write.subject = write.subject or self.options.subject or SHARED
        self._admit(subject)
        if write.observed_at is None:
            self.report.notice("Undated rows are stale until something confirms them.", 1)
        place = Address(subject, write.entity, write.key).locator(0)
        return place, write.observed_at, f"{write.value.digest} {write.source}"

    def _admit(self, subject: str, *, shared_too: bool = False) -> None:
        wanted = self.options.subject
        if wanted not in (None, subject) and not (shared_too and subject == SHARED):
            raise InvalidError(
                f"This belongs to {subject!r}, not to {wanted!r}. Leave out --subject, and each "
                "row keeps its own.",
                "subject",
            )
        self.report.meet(subject)


def _require_past(observed_at: int) -> None:
    """The API takes a future time for now, which here would make an old memory fresh."""
    if observed_at > clock.now() + CLOCK_SLACK:
        raise InvalidError(
            f"{format_instant(observed_at)} is in the future. Correct it, or see --timezone and "
            "--dates.",
            "observed_at",
        )


@contextmanager
def stage(
    kinds: set[str],
    name: str,
    file: IO[bytes],
    options: Options,
    progress: Progress,
) -> Iterator[Staged]:
    with closing(Staged(kinds, options)) as staged:
        report = staged.report
        with text_of(file, options.encoding) as text:
            if not (options.encoding or text.encoding.startswith("utf")):
                report.notice(f"The text is read as {text.encoding}. See --encoding.")
            source = Source(name, text, options, report)
            report.format = options.format or recognise(source)
            staged.take(source, READERS[report.format](source), progress)
        if (
            SHARED in report.subjects
            and report.subjects - {SHARED}
            and report.format != "stilltrue"
        ):
            report.notice("Rows that name no user become shared, so every subject sees them.")
        if report.format == "langgraph" and SHARED in report.subjects:
            report.notice(
                "A namespace isn't a subject, so every subject sees these. See --subject."
            )
        yield staged
