"""What an import did, or would do."""

from typing import Literal

from msgspec import Struct

from knowledge.rules.addresses import SHARED, Address
from knowledge.transfer.options import FORMAT_NAMES, Format

PROBLEMS_LISTED = 100
SUBJECTS_COUNTED = 1000

Fate = Literal["written", "proposed", "unchanged", "kept"]
CHANGES: tuple[Fate, ...] = ("written", "proposed")

_NOTICES_LISTED = 20


class Problem(Struct):
    line: int
    cause: str


class Sample(Struct):
    address: Address
    value: str
    observed_at: int | None
    fate: Fate


class Report(Struct):
    """Of bounded size, however long the file is. Each good row meets one fate."""

    format: Format | None = None
    written: int = 0
    proposed: int = 0
    unchanged: int = 0  # The store has it already.
    kept: int = 0  # Something else at its address takes precedence.
    bad: int = 0
    problems: list[Problem] = []
    notices: dict[str, int] = {}  # Each with the number of rows that it concerns, or 0.
    subjects: set[str] = set()
    samples: list[Sample] = []

    @property
    def format_name(self) -> str:
        return FORMAT_NAMES[self.format] if self.format else ""

    @property
    def changes(self) -> int:
        return self.written + self.proposed

    @property
    def tallies(self) -> list[tuple[str, int]]:
        tallies = [
            ("written", self.written),
            ("proposed, for an operator to decide", self.proposed),
            ("unchanged, being there already", self.unchanged),
            ("left out, since what is at their address takes precedence", self.kept),
            ("bad", self.bad),
        ]
        return [tallies[0], *(tally for tally in tallies[1:] if tally[1])]

    @property
    def unlisted_problems(self) -> int:
        return self.bad - len(self.problems)

    @property
    def remarks(self) -> list[str]:
        return [
            f"{notice} ({rows:,} row{'s' * (rows > 1)})" if rows else notice
            for notice, rows in self.notices.items()
        ]

    @property
    def whose(self) -> str:
        names = sorted(self.subjects - {SHARED})
        more = "or more " * (len(self.subjects) == SUBJECTS_COUNTED)
        parts = ["shared knowledge"] if SHARED in self.subjects else []
        if len(names) > 3:
            parts.append(f"{len(names):,} {more}subjects")
        else:
            parts += [f"subject {name!r}" for name in names]
        return ", ".join(parts)

    def count(self, fate: Fate) -> None:
        setattr(self, fate, getattr(self, fate) + 1)

    def refuse(self, line: int, cause: str) -> None:
        self.bad += 1
        if len(self.problems) < PROBLEMS_LISTED:
            # It may quote a field's name that isn't valid text.
            self.problems.append(Problem(line, cause.encode(errors="replace").decode()))

    def notice(self, words: str, rows: int = 0) -> None:
        if words in self.notices or len(self.notices) < _NOTICES_LISTED:
            self.notices[words] = self.notices.get(words, 0) + rows

    def meet(self, subject: str) -> None:
        if len(self.subjects) < SUBJECTS_COUNTED:
            self.subjects.add(subject)
