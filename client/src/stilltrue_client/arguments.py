"""Naming a call: equal arguments give the same key in any process, and others never do."""

import dataclasses
import hashlib
import unicodedata
from collections.abc import Iterable, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel

LONGEST_READABLE_KEY = 200


def key_for(arguments: Mapping[str, Any]) -> str:
    parts = []
    for name, argument in arguments.items():
        try:
            parts.append(f"{name}={_described(argument)}")
        except TypeError as error:
            raise TypeError(
                f"The argument {name!r} can't be part of a key: {error} If the result doesn't "
                f"depend on it, pass ignore=[{name!r}]; otherwise pass key=, a function of the "
                "same arguments."
            ) from None
    return fitted(", ".join(parts) or "()")


def fitted(key: str) -> str:
    """The store limits a key's length, and merges texts that have one normal form."""
    if len(key) <= LONGEST_READABLE_KEY and unicodedata.is_normalized("NFC", key):
        return key
    return f"{key[:LONGEST_READABLE_KEY]}#{fingerprint(key)}"


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _described(argument: object) -> str:
    match argument:
        case Enum():
            return f"{type(argument).__qualname__}.{argument.name}"
        case None | int() | float() | str() | bytes():
            return repr(argument)
        case date() | time() | timedelta() | Decimal() | UUID() | PurePath():
            return f"{type(argument).__name__}({str(argument)!r})"
        case type():
            return f"{argument.__module__}.{argument.__qualname__}"
        case list() | tuple():
            return f"[{', '.join(map(_described, argument))}]"
        case Set():
            return f"set({', '.join(sorted(map(_described, argument)))})"
        case Mapping():
            return _pairs(argument.items())
        case BaseModel():
            return _record(argument, [*argument, *(argument.__pydantic_private__ or {}).items()])
        case _ if dataclasses.is_dataclass(argument):
            names = [field.name for field in dataclasses.fields(argument)]
            return _record(argument, [(name, getattr(argument, name)) for name in names])
    raise TypeError(f"nothing says when one {type(argument).__qualname__} is the same as another.")


def _pairs(pairs: Iterable[tuple[object, object]]) -> str:
    described = sorted(f"{_described(name)}: {_described(each)}" for name, each in pairs)
    return f"{{{', '.join(described)}}}"


def _record(record: object, fields: Iterable[tuple[str, object]]) -> str:
    """Hashed, since an object such as `self` often holds credentials."""
    return f"{type(record).__qualname__}#{fingerprint(_pairs(fields))}"
