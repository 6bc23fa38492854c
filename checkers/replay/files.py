"""Traces as CSV files, and the four that ship. See data/CREDITS.md."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from knowledge.errors import InvalidError
from knowledge.rules.times import from_datetime

COLUMNS = ("time", "kind", "entity", "key", "value")
SHIPPED = {
    path.name.removesuffix(".csv.gz"): path
    for path in sorted((Path(__file__).parent / "data").glob("*.csv.gz"))
}

_GZIP_MAGIC = b"\x1f\x8b"
_MOST_LINES_ABOVE_HEADER = 20
_LONGEST_CELL = 2**20


class Row(NamedTuple):
    at: int
    kind: str
    entity: str
    key: str
    value: str


def read_rows(path: Path) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    try:
        with path.open("rb") as raw:
            data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
            with io.TextIOWrapper(data, encoding="utf-8-sig", newline="") as text:
                yield from _rows(text)
    except UnicodeDecodeError:
        raise InvalidError("This isn't UTF-8 text. Save it as CSV UTF-8.", str(path)) from None
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InvalidError("The gzip file is damaged or cut short.", str(path)) from None
    except OSError as error:
        raise InvalidError(f"Can't read it: {error.strerror}.", str(path)) from None
    except ValueError as error:
        raise InvalidError(str(error), str(path)) from None


def _rows(text: TextIO) -> Iterator[Row]:
    header_line, delimiter, header = _find_header(text)
    places = [header.index(column) for column in COLUMNS]
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if not "".join(cells).strip():
                continue
            if len(cells) <= max(places) or any(cells[len(header) :]):
                raise ValueError(
                    f"It has {len(cells)} cells, and the header {len(header)}. "
                    f"Put quotes round a cell that contains {delimiter!r}."
                )
            time, kind, entity, key, value = (cells[place].strip() for place in places)
            if not (entity and key):
                raise ValueError("A row needs an entity and a key.")
            yield Row(_instant(time), kind, entity, key, value)
    except UnicodeDecodeError:
        raise
    except (ValueError, csv.Error) as error:
        raise ValueError(f"Line {header_line + reader.line_num}: {error}") from None


def _find_header(text: TextIO) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(text, _MOST_LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            names = [name.strip().strip('"').strip().lower() for name in line.split(delimiter)]
            if all(names.count(column) == 1 for column in COLUMNS):
                return number, delimiter, names
    raise ValueError(f"It needs a header row with these columns, once each: {','.join(COLUMNS)}")


@lru_cache(maxsize=1)  # Neighbouring rows often share a time.
def _instant(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(
            f"{text[:40]!r} isn't an ISO 8601 time. Write it as 2026-03-01T05:00:00Z or 2026-03-01."
        ) from None
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
