"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from knowledge.errors import InvalidError
from knowledge.requests import FactWrite
from knowledge.transfer.readers.common import Fields, Records, Source
from knowledge.transfer.readers.rows import field_named, is_enough, to_memory
from knowledge.transfer.spreadsheet import unguarded
from knowledge.transfer.text import MAX_ROW, Text

HEADER_WITHIN = 50  # Lines. Those above it are a title.

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
# A row of only these is blank, a rule, a code fence, or the end of a DOS file.
_LAYOUT = " \t\xa0-`\x1a"

csv.field_size_limit(MAX_ROW)


class Header(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]


def find_header(text: Text) -> Header | None:
    opening = io.StringIO(text.opening(64 * 1024), newline="")
    for number, line in enumerate(islice(opening, HEADER_WITHIN), 1):
        headers = [
            Header(number, delimiter, headings)
            for delimiter in _DELIMITERS
            for headings in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            if is_enough({field_named(heading) for heading in headings})
        ]
        if headers:
            header = max(headers, key=lambda each: len(each.headings))
            # In a lone column of sentences, a comma is only a comma.
            return header if header.headings[1:] else header._replace(delimiter=_NO_DELIMITER)
    return None


def read(source: Source) -> Records:
    header = find_header(source.text)
    if header is None:
        raise InvalidError(
            f"No header is in the first {HEADER_WITHIN} lines. Name the columns entity, key and "
            "value, or have one called text."
        )
    columns = [field_named(heading) for heading in header.headings]
    for heading, column in zip(header.headings, columns, strict=True):
        if column and columns.count(column) > 1:
            raise InvalidError(f"Two columns mean {column}. Remove one.", f"line {header.line}")
        if heading.strip() and not column:
            source.report.notice(f"The column {heading[:60]!r} is ignored.")
    width = max(place for place, heading in enumerate(header.headings, 1) if heading.strip())

    def convert(cells: list[str]) -> list[FactWrite]:
        if [cell.strip() for cell in cells] == [each.strip() for each in header.headings]:
            return []  # Files that were joined together.
        if "".join(cells[width:]).strip():
            raise InvalidError(
                f"This row has more cells than the header's {width}. Put quotes around a cell "
                f"that holds {header.delimiter!r}."
            )
        named = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
        return [to_memory(source, _fields(named))]

    return source.convert(_rows(source.text, header), convert)


def _rows(text: Text, header: Header) -> Iterator[tuple[int, list[str]]]:
    lines = text.lines()
    # A space after each delimiter in the header is how the file is laid out, and not content.
    spaced = f"{header.delimiter} " in next(islice(lines, header.line - 1, None))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=spaced, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            if "".join(cells).strip(_LAYOUT):
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        # Where this row ends can't be known, so neither can anything after it.
        raise InvalidError(
            'A quote in this row is never closed, or is followed by more text. Write " as "" '
            "inside a quoted cell.",
            f"line {line}",
        ) from None


def _fields(cells: dict[str, str]) -> Fields:
    # Only our own export has this column, and there every space is meant.
    value_type = cells.pop("value_type", "").strip().lower()
    value = cells.pop("value", None)
    fields: Fields = {
        name: unguarded(exact)
        for name, cell in cells.items()
        if (exact := cell if value_type else cell.strip())
    }
    if value is None or (not value and "text" in fields):
        return fields
    if value_type not in ("", "text", "json"):
        raise InvalidError("Give text or json, or leave it empty.", "value_type")
    value = unguarded(value)
    try:
        # A spreadsheet saves true as TRUE.
        as_json = value.lower() if value in ("TRUE", "FALSE") else value
        return fields | {"value": json.loads(as_json) if value_type == "json" else value}
    except ValueError, RecursionError:
        raise InvalidError("This isn't JSON, though its value_type says so.", "value") from None
