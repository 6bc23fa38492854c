"""Keeping a mere difference of form from counting as a change."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import from_json, to_jsonable_python

from checkers.interface import CheckError
from knowledge.rules.values import Value


def as_set(items: list[Any], held: Any) -> Any:
    """The held list itself, if it has the same members."""
    try:
        by_digest = {Value.of(item).digest: item for item in items}
    except ValueError as error:
        raise CheckError(f"The selected value can't be stored. {error}") from None
    if isinstance(held, list) and by_digest.keys() == {Value.of(item).digest for item in held}:
        return held
    return list(by_digest.values())


def like_held(text: Any, held: Any) -> Any:
    """Where a source has only text, "8" isn't a change from a stored 8."""
    if isinstance(text, str):
        for kind in (int | float, list, dict):
            if isinstance(held, kind):
                with suppress(ValueError):
                    if isinstance(parsed := from_json(text, allow_inf_nan=False), kind):
                        return parsed
    return text


def stable_json(data: Any, *, or_text: bool = False) -> Any:
    """Equal Python values give equal JSON. With `or_text`, one of an unknown type gives its str."""
    if isinstance(data, dict):
        return {name: stable_json(item, or_text=or_text) for name, item in data.items()}
    if isinstance(data, list | tuple | set | frozenset):
        items = [stable_json(item, or_text=or_text) for item in data]
        return items if isinstance(data, list | tuple) else sorted(items, key=repr)
    if isinstance(data, Decimal):
        return _number(data)
    if isinstance(data, float) and not math.isfinite(data):
        return str(Decimal(data))
    if isinstance(data, bytes | memoryview):
        return data.hex()
    if isinstance(data, datetime) and data.tzinfo:
        data = data.astimezone(UTC)
    return to_jsonable_python(data, serialize_unknown=or_text)


def _number(number: Decimal) -> int | float | str:
    """Text, where a float would lose digits and so hide a change."""
    if not number.is_finite():
        return str(number)
    if number == number.to_integral_value():
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}".rstrip("0")
