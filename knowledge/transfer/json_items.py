"""The rows of a JSON file, one at a time and each with its line.

They may be JSON Lines, a list, or a list inside an object. Streaming parsers don't tell lines.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from knowledge.bodies import require_few_containers
from knowledge.errors import InvalidError, TooLargeError
from knowledge.transfer.text import MAX_ROW, Text, too_long

# Where tools put their rows.
LISTS = {"results", "memories", "items", "edges", "facts", "entities", "relations", "writes"}

_USER = re.compile(r"subject|user|(?:user|group|run)_?id", re.IGNORECASE)

Items = Iterator[tuple[int, Any]]

_BLOCK = 256 * 1024
_LOOKAHEAD = 64  # So that a number isn't cut in two by the end of a block.
_SPACE = re.compile(r"\s*")
_decoder = json.JSONDecoder()


def items(text: Text) -> Items:
    """In JSON Lines a line that can't be read yields an InvalidError, and the rest go on."""
    return _lines(text) if _is_json_lines(text) else _Document(text).rows()


def _is_json_lines(text: Text) -> bool:
    first = re.split(r"[\r\n]", text.opening().lstrip(), maxsplit=1)[0]
    try:
        row = _decoder.decode(first)
    except ValueError, RecursionError:
        return False
    return isinstance(row, dict) and not any(isinstance(row.get(name), list) for name in LISTS)


def _lines(text: Text) -> Items:
    for number, line in enumerate(text.lines(), 1):
        # Files that were joined together may have a byte order mark on any line.
        if line := line.strip().removeprefix("\ufeff"):
            try:
                # A line of our own export may hold a hundred values of the largest size.
                if not line.startswith('{"type":"fact"'):
                    _require_few_containers(line)
                yield number, _decoder.decode(line)
            except InvalidError as error:
                yield number, error
            except (ValueError, RecursionError) as error:
                yield number, InvalidError(_in_words(error))


def _require_few_containers(row: str, field: str = "") -> None:
    try:
        require_few_containers(row.encode(errors="replace"))
    except TooLargeError as error:
        raise InvalidError(error.message, field) from None


def _user_field(row: object) -> str | None:
    named = row.items() if isinstance(row, dict) else ()
    return next((name for name, given in named if given and _USER.fullmatch(name)), None)


def _in_words(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"This isn't valid JSON: {error.msg.removesuffix(' at').lower()}."
    return "This JSON is nested too deeply, or has too long a number."


class _Document:
    def __init__(self, text: Text) -> None:
        text.rewind()
        self._text = text
        self._buffer = ""
        self._at = 0
        self._line = 1

    def rows(self) -> Items:
        while opener := self._peek():
            if opener not in "[{":
                raise self._fault("a list or an object")
            yield from self._list() if opener == "[" else self._object()

    def _list(self) -> Items:
        for _ in self._members("]"):
            yield self._line, self._value()

    def _object(self) -> Items:
        """The rows in its lists, or else the object itself as a row."""
        line, fields, has_rows, all_owned = self._line, {}, False, True
        for _ in self._members("}"):
            name = self._value()
            if not isinstance(name, str) or self._peek() != ":":
                raise self._fault("a name in quotes and a colon")
            self._advance(self._at + 1)
            if self._peek() == "[" and name in LISTS:
                has_rows = True
                for row_line, row in self._list():
                    all_owned = all_owned and _user_field(row) is not None
                    yield row_line, row
            else:
                fields[name] = self._value()
        if not has_rows:
            yield line, fields
        elif not all_owned and (user := _user_field(fields)):
            raise InvalidError(
                f"This has {user} beside its rows, so they would be shared. Put it in each row, or "
                "remove it and give --subject.",
                f"line {line}",
            )

    def _members(self, closer: str) -> Iterator[None]:
        """Stop before each one, for the caller to read it."""
        self._advance(self._at + 1)
        while self._peek() != closer:
            yield
            if self._peek() == ",":
                self._advance(self._at + 1)
            elif self._peek() != closer:
                raise self._fault(f"a comma or {closer}")
        self._advance(self._at + 1)

    def _value(self) -> Any:
        while True:
            try:
                value, end = _decoder.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                line = self._line + self._buffer.count("\n", self._at, error.pos)
                may_be_cut = error.msg.startswith("Unterminated") or self._near_end(error.pos)
                if not (may_be_cut and self._read_on()):
                    raise InvalidError(_in_words(error), f"line {line}") from None
            except (ValueError, RecursionError) as error:
                raise InvalidError(_in_words(error), f"line {self._line}") from None
            else:
                if not (self._near_end(end) and self._read_on()):
                    self._advance(end)
                    return value

    def _peek(self) -> str:
        """The next character that isn't white space, or nothing at the end of the file."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            assert space
            self._advance(space.end())
            if self._at < len(self._buffer) or not self._read_on():
                return self._buffer[self._at : self._at + 1]

    def _near_end(self, position: int) -> bool:
        return position + _LOOKAHEAD > len(self._buffer)

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_on(self) -> bool:
        unread = len(self._buffer) - self._at
        if unread >= MAX_ROW:
            raise too_long(self._line)
        _require_few_containers(self._buffer[self._at :], f"line {self._line}")
        if more := self._text.read(max(_BLOCK, unread)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _fault(self, expected: str) -> InvalidError:
        found = repr(self._peek()) if self._peek() else "the end of the file"
        return InvalidError(
            f"This isn't valid JSON: expected {expected}, and found {found}.", f"line {self._line}"
        )
