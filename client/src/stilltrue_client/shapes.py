"""Turning a result into JSON and back, so that a caller can't tell a saved one from a new one."""

import inspect
import json
from annotationlib import Format
from collections.abc import AsyncIterator, Callable, Iterator
from types import SimpleNamespace
from typing import Any, Self, get_type_hints

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import to_json


class Shape:
    def __init__(self, annotation: Any = Any) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)

    @classmethod
    def returned_by(cls, function: Callable[..., Any]) -> Self:
        """Plain JSON, where the annotation is missing or of no use."""
        # The return annotation alone, since a parameter's may exist only for type checkers.
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        only = SimpleNamespace(__annotations__={"it": signature.return_annotation})
        names = getattr(inspect.unwrap(function), "__globals__", {})
        try:
            return cls(get_type_hints(only, names, include_extras=True)["it"])
        except NameError, TypeError, PydanticUserError:
            return cls()

    def revive(self, data: Any) -> Any:
        """Raises ValueError if `data` doesn't fit."""
        return self._adapter.validate_json(to_json(data))

    def flatten(self, result: Any) -> tuple[Any, Any]:
        """The JSON to save, and what it revives as. Raises ValueError if much would be lost."""
        if isinstance(result, Iterator | AsyncIterator):
            raise ValueError("saving an iterator would use it up")
        data = self._adapter.dump_python(
            result, mode="json", by_alias=True, round_trip=True, warnings="error"
        )
        revived = self.revive(data)
        if not (_is_json(data) and revived in (result, _listed(result))):
            raise ValueError("it would come back from JSON as something else")
        return data, revived


def _listed(result: Any) -> Any:
    """With lists for plain tuples, which is the one change that a caller must put up with."""
    if isinstance(result, dict):
        return {name: _listed(each) for name, each in result.items()}
    return list(map(_listed, result)) if type(result) in (list, tuple) else result


def _is_json(data: Any) -> bool:
    try:
        json.dumps(data, allow_nan=False)
    except TypeError, ValueError:
        return False
    return True


PLAIN_JSON = Shape()
