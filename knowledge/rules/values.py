"""JSON values: their limits, and when two of them are the same."""

import hashlib
import math
import re
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from pydantic_core import from_json

MAX_VALUE_BYTES = 256 * 1024
MAX_VALUE_DEPTH = 32

TOO_DEEP = f"A value is at most {MAX_VALUE_DEPTH} levels deep. Flatten it."
TOO_MANY_DIGITS = "An integer has at most 1,000 digits. Send it as text."
NOT_FINITE = "NaN and infinities aren't JSON. Send a finite number, or null."
LONE_SURROGATE = "Text can't hold a lone surrogate. Remove it."

Json = dict[str, Any]

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LEAST_TOO_LONG = 10**1000
_TOO_LARGE = "A value is at most 256 KiB as JSON. Store a summary or a link instead."


class Value(NamedTuple):
    json: str
    digest: str

    @classmethod
    def of(cls, data: Any) -> Value:
        try:
            encoded = _encode(data)
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        except TypeError, UnicodeError:
            raise ValueError("A value must be JSON, with no lone surrogates.") from None
        if len(encoded) > MAX_VALUE_BYTES:
            raise ValueError(_TOO_LARGE)
        return cls(encoded.decode(), fingerprint(_encode_sorted(_canonical(data, 0))))

    @property
    def data(self) -> Any:
        return from_json(self.json)  # msgspec takes 200 times as long over numbers such as 1e300.


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def storable(text: str) -> str:
    """PostgreSQL can't hold NUL, so neither database is given it."""
    if "\0" in text:
        raise ValueError("Text can't hold the NUL character. Remove it.")
    if not text.isascii() and _SURROGATE.search(text):
        raise ValueError(LONE_SURROGATE)
    return text


def _canonical(data: Any, depth: int) -> Any:
    if isinstance(data, str):
        return storable(data)
    if data is None:
        return data
    if isinstance(data, int):
        if abs(data) >= _LEAST_TOO_LONG:
            raise ValueError(TOO_MANY_DIGITS)
        return data
    if isinstance(data, float):
        if not math.isfinite(data):
            raise ValueError(NOT_FINITE)
        if abs(data) < 1e16:
            return int(data) if data.is_integer() else data
        # Through its shortest decimal form, so that 1e22 equals a 1 with 22 zeros. As text, since
        # making and printing an integer of 300 digits is slow.
        return msgspec.Raw(f"{Decimal(repr(data)):f}".encode())
    if depth == MAX_VALUE_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(data, list):
        return [_canonical(item, depth + 1) for item in data]
    if isinstance(data, dict) and all(isinstance(name, str) for name in data):
        return {storable(name): _canonical(item, depth + 1) for name, item in data.items()}
    raise ValueError("A value must be JSON: text, a number, true, false, null, a list or a map.")
