"""What every reader is given, and what it yields."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from knowledge.errors import InvalidError, RefusedError
from knowledge.fields import parse
from knowledge.requests import FactWrite
from knowledge.transfer import json_items
from knowledge.transfer.archive import Line
from knowledge.transfer.dates import Dates
from knowledge.transfer.options import Options
from knowledge.transfer.report import Report
from knowledge.transfer.text import Text

NOTE_LENGTH = 2000

Fields = dict[str, Any]
Record = FactWrite | Line
Records = Iterator[tuple[int, Record]]  # Each with its line.


class Source:
    """A file that is being read."""

    def __init__(self, name: str, text: Text, options: Options, report: Report) -> None:
        self.name = name
        self.text = text
        self.report = report
        self.dates = Dates(options, report)

    def convert[Raw](
        self, rows: Iterable[tuple[int, Raw]], to_records: Callable[[Raw], Iterable[Record]]
    ) -> Records:
        """A row that is refused goes into the report, and the rest go on."""
        for line, row in rows:
            try:
                records = list(to_records(row))
            except RefusedError as error:
                self.report.refuse(line, self._cause(row, error))
            else:
                yield from ((line, record) for record in records)

    def convert_json(self, to_records: Callable[[Fields], Iterable[Record]]) -> Records:
        return self.convert(json_items.items(self.text), lambda row: to_records(an_object(row)))

    def _cause(self, row: object, error: RefusedError) -> str:
        if "\\udc" in repr(row):
            return f"This isn't valid {self.text.encoding} text. Name the encoding with --encoding."
        return str(error)


def an_object(row: object) -> Fields:
    if isinstance(row, InvalidError):
        raise row
    if not isinstance(row, dict):
        raise InvalidError("A row must be a JSON object, with named fields.")
    return row


def memory(**fields: Any) -> FactWrite:
    """A field that is None is left out, except for the value. No `observed_at` means undated."""
    stated = {
        name: given.isoformat() if isinstance(given, datetime) else given
        for name, given in fields.items()
        if given is not None or name == "value"
    }
    return parse(FactWrite, stated)


def either(row: Fields, name: str) -> Any:
    """A field under its Python name, or as a TypeScript client spells it."""
    first, *rest = name.split("_")
    return row.get(name, row.get(first + "".join(rest).title()))


def words(row: Fields, name: str) -> str:
    if not isinstance(row.get(name), str) or not row[name].strip():
        raise InvalidError("This is required, as text.", name)
    return str(row[name])


def identifier(given: Any) -> Any:
    """Some tools number their users."""
    return str(given) if type(given) is int else given or None
