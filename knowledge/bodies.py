"""JSON that a caller has sent: what may be parsed at all, and parsing it."""

import re
from typing import Any

from pydantic_core import from_json

from knowledge.errors import InvalidError, TooLargeError
from knowledge.rules import values

# Two bytes of JSON make a list of 80, so 16 MiB of them would take most of a gigabyte.
MAX_CONTAINERS = 1_000_000
TOO_LARGE = "A request is at most 16 MiB. Send smaller batches."

_ALL_BUT_OPENERS = bytes(set(range(256)) - set(b'"[{'))
# The parser gives up on these before our own checks can name the limit.
_LIMITS_BY_COMPLAINT = {
    "recursion limit": values.TOO_DEEP,
    "number out of range": values.TOO_MANY_DIGITS,
    "surrogate|hex escape": values.LONE_SURROGATE,
}


def parse_json(body: bytes) -> Any:
    """Keeps integers exact, and refuses NaN, lone surrogates and endless nesting."""
    require_few_containers(body)
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        remedies = [
            say for sign, say in _LIMITS_BY_COMPLAINT.items() if re.search(sign, str(error))
        ]
        if not remedies and (b"NaN" in body or b"Infinity" in body):
            remedies = [values.NOT_FINITE]
        raise InvalidError(" ".join([f"The body isn't valid JSON: {error}.", *remedies])) from None


def require_few_containers(json: bytes) -> None:
    """Without parsing it. Brackets inside strings don't count."""
    if len(json) <= MAX_CONTAINERS or json.count(b"[") + json.count(b"{") <= MAX_CONTAINERS:
        return
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, _ALL_BUT_OPENERS).replace(b'""', b"")
    if sum(map(len, marks.split(b'"')[::2])) > MAX_CONTAINERS:
        raise TooLargeError(
            f"Send at most {MAX_CONTAINERS:,} lists and objects at once, and no value over 256 KiB."
        )
