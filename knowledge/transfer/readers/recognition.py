"""Telling a file's format from its content."""

import re
from collections.abc import Callable
from itertools import islice

from knowledge.errors import InvalidError
from knowledge.transfer import json_items
from knowledge.transfer.options import Format
from knowledge.transfer.readers import (
    graphiti,
    langgraph,
    markdown,
    mcp,
    mem0,
    rows,
    stilltrue,
    table,
)
from knowledge.transfer.readers.common import Fields, Records, Source

READERS: dict[Format, Callable[[Source], Records]] = {
    "stilltrue": stilltrue.read,
    "csv": table.read,
    "json": rows.read,
    "mem0": mem0.read,
    "mcp": mcp.read,
    "langgraph": langgraph.read,
    "graphiti": graphiti.read,
    "markdown": markdown.read,
}

_BY_ROW: dict[Format, Callable[[Fields], bool]] = {
    "stilltrue": stilltrue.recognises,
    "mem0": mem0.recognises,
    "mcp": mcp.recognises,
    "langgraph": langgraph.recognises,
    "graphiti": graphiti.recognises,
    "json": rows.recognises,
}
_ROWS_TRIED = 20
_JSON = re.compile(r'\s*(?:\{\s*["\'}]|\[\s*[\[\]{"])')


def recognise(source: Source) -> Format:
    opening = source.text.opening()
    if not opening.strip():
        raise InvalidError("This file is empty.")
    if _JSON.match(opening):
        return _by_its_rows(source)
    header = table.find_header(source.text)
    name = source.name.lower().removesuffix(".gz")
    is_markdown = name.endswith((".md", ".markdown")) or (
        markdown.recognises(source.text) and not name.endswith((".csv", ".tsv"))
    )
    # Further down, a line that says "Text" may as well be Markdown's.
    if header and (header.line == 1 or not is_markdown):
        return "csv"
    if is_markdown:
        return "markdown"
    raise InvalidError(
        "This file's format isn't recognised. A CSV file needs a header with entity, key and "
        "value, or with text. JSON and Markdown are read too: see --format."
    )


def _by_its_rows(source: Source) -> Format:
    tried = list(islice(json_items.items(source.text), _ROWS_TRIED))
    for _, row in tried:
        for format, recognises in _BY_ROW.items():
            if isinstance(row, dict) and recognises(row):
                return format
    if not tried:
        return "json"
    line, row = tried[0]
    has = f"has {', '.join(map(ascii, row))[:200]}" if isinstance(row, dict) else "isn't an object"
    raise InvalidError(
        f"These rows aren't in a known format: the first {has}. Give each an entity, key and "
        "value, or a text.",
        f"line {line}",
    )
