"""Our own export."""

from knowledge.errors import InvalidError, unknown
from knowledge.fields import parse
from knowledge.transfer import archive, json_items
from knowledge.transfer.readers.common import Fields, Records, Source, an_object


def recognises(row: Fields) -> bool:
    return row.get("type") == archive.HEADER


def read(source: Source) -> Records:
    return source.convert(_between_header_and_end(source), _convert)


def _convert(row: object) -> list[archive.Line]:
    fields = an_object(row)
    name = str(fields.get("type"))
    if name not in archive.LINES:
        raise InvalidError(unknown("type of line", name, archive.LINES))
    return [parse(archive.LINES[name], fields)]


def _between_header_and_end(source: Source) -> json_items.Items:
    items = json_items.items(source.text)
    line, header = next(items, (1, None))
    if not (isinstance(header, dict) and recognises(header)):
        raise InvalidError("An export starts with its header, and this doesn't.", f"line {line}")
    if header.get("version") != archive.VERSION:
        raise InvalidError(
            f"This export has format version {header.get('version')!r}, and this Stilltrue reads "
            f"version {archive.VERSION}. Upgrade it."
        )
    for count, (line, row) in enumerate(items):
        if not (isinstance(row, dict) and row.get("type") == archive.END):
            yield line, row
        elif row.get("lines") == count and next(items, None) is None:
            return
        else:
            raise InvalidError(
                "Lines have been added to this export or taken out of it. Export it again.",
                f"line {line}",
            )
    raise InvalidError("This export is cut short: its last line is missing. Export it again.")
