"""How many tokens a text takes. Models differ, so this is an estimate."""

import math

import regex

_LONG_LINE = 10_000
_PIECE = regex.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|[0-9]{1,3}|[^ ]")
# Hashes and keys break into far more pieces than words do.
_DIGIT_BY_LETTER = regex.compile(r"[0-9][a-z]{3}")


def estimate_tokens(line: str, room: float = math.inf) -> int:
    """With its line break. A long line that can't fit in `room` is judged by its size alone."""
    size = len(line.encode())
    if size > max(_LONG_LINE, 4 * room):
        return 1 + size // 4
    past_ascii = size - len(line)
    pieces = len(_PIECE.findall(line)) + len(_DIGIT_BY_LETTER.findall(line)) + past_ascii // 4
    return 1 + max(pieces, -(-size // 4))
