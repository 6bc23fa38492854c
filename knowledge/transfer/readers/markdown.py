"""MEMORY.md, CLAUDE.md and AGENTS.md: each bullet is a note, under its headings as the entity."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt

from knowledge.errors import TooLargeError
from knowledge.requests import FactWrite
from knowledge.transfer.readers.common import Records, Source, memory
from knowledge.transfer.text import MIB, Text

# It is parsed whole. An agent reads all of such a file each session, so they are small.
MAX_SIZE = MIB

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")
_INSTRUCTION_FILE = re.compile(
    r"\b(?:CLAUDE|AGENTS?|GEMINI)(?:\.local)?[ (\d)]*\.md\b|instructions", re.IGNORECASE
)
_INSTRUCTION_HEADING = re.compile(r"\b(?:instructions?|rules|guidelines)\b", re.IGNORECASE)
_COMMAND = re.compile(r"\W*(?:always|never|do not|don.t|you must|must)\b", re.IGNORECASE)


class _Bullet(NamedTuple):
    headings: list[str]
    entity: str | None
    text: str


def recognises(text: Text) -> bool:
    return bool(re.search(r"^(?:[-*+]|1\.) +\S", text.opening(), re.MULTILINE))


def read(source: Source) -> Records:
    def convert(bullet: _Bullet) -> list[FactWrite]:
        headings = bullet.headings
        instructs = (
            any(map(_INSTRUCTION_FILE.search, [source.name, *headings[:1]]))
            or any(map(_INSTRUCTION_HEADING.search, headings))
            or _COMMAND.match(bullet.text)
        )
        kind = "instruction" if instructs else None
        return [memory(entity=bullet.entity, text=bullet.text, kind=kind, source="import:markdown")]

    return source.convert(_bullets(source), convert)


def _bullets(source: Source) -> Iterator[tuple[int, _Bullet]]:
    content = source.text.opening(MAX_SIZE + 1)
    if len(content) > MAX_SIZE:
        raise TooLargeError(f"A Markdown file is at most {MAX_SIZE // MIB} MiB. Split it.")
    content = re.sub(r"\r\n?", "\n", content)
    content = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), content)
    lines, tokens = content.split("\n"), MarkdownIt().disable("inline").parse(content)
    headings = [""] * 6
    # A title says what the file is, and not what a bullet is about. Of several, none is a title.
    titles = sum(each.type == "heading_open" and each.tag == "h1" for each in tokens)
    below_title = 1 if titles == 1 else 0
    for place, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        if token.type == "heading_open" and token.level == 0:
            depth = int(token.tag[1])
            headings[depth - 1 :] = [tokens[place + 1].content] + [""] * (6 - depth)
        elif token.type == "list_item_open" and token.level == 1:
            # With all that is nested in it, which seldom makes sense alone.
            first = _MARKER.sub("", lines[start], count=1)
            rest = dedent("\n".join(lines[start + 1 : end]))
            if text := f"{first}\n{rest}".strip():
                entity = " / ".join(filter(None, headings[below_title:])) or None
                yield start + 1, _Bullet(headings.copy(), entity, text)
        elif token.level == 0 and not token.type.endswith("list_open") and token.type != "hr":
            source.report.notice("Only bullets are imported. Paragraphs and code are left out.")
