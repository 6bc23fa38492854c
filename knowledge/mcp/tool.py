"""A tool: a function, the scope that it needs, and a schema that any client accepts."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, get_type_hints

from pydantic import BaseModel

from knowledge.accounts.actors import Actor, Scope
from knowledge.fields import MAX_FIELDS, parse
from knowledge.rules.values import Json

# Clients send an argument with no type as a string, so that 8 would arrive as "8".
_ANY_JSON = {
    "anyOf": [
        *({"type": name} for name in ("string", "number", "boolean", "object", "null")),
        {"type": "array", "items": {}},
    ]
}
_BLANKS: tuple[Any, ...] = (None, "", [], {}, {"subject": ""})
_NOISE = ("title", "default", "$defs", "examples", "minLength", "maxLength", "pattern")


class Tool:
    """Its name and description are the function's. Its arguments are the model that that takes."""

    def __init__(self, scope: Scope, function: Callable[[Actor, Any], Json]) -> None:
        self.scope, self._function = scope, function
        self.name = function.__name__
        self.description = " ".join((inspect.getdoc(function) or "").split())
        self._arguments: type[BaseModel] = get_type_hints(function)["arguments"]

    @cached_property
    def schema(self) -> Json:
        whole = self._arguments.model_json_schema()
        return {name: part for name, part in _plain(whole, whole).items() if name != "description"}

    def call(self, actor: Actor, arguments: Json) -> Json:
        actor.require(self.scope)
        return self._function(actor, parse(self._arguments, _stated(arguments, self.schema)))


def _stated(given: Any, schema: Json) -> Any:
    """Models fill in what they could leave out. The schema keeps this out of their own data."""
    # What is too long is refused anyway, and may have millions of parts.
    if isinstance(given, list | dict) and len(given) > schema.get("maxItems", MAX_FIELDS):
        return given
    if isinstance(given, list) and "items" in schema:
        return [_stated(each, schema["items"]) for each in given]
    if not (isinstance(given, dict) and "properties" in schema):
        return given
    parts = {
        name: _stated(part, schema["properties"].get(name, {})) for name, part in given.items()
    }
    return {
        name: part for name, part in parts.items() if part not in _BLANKS or _is_meant(name, given)
    }


def _is_meant(name: str, arguments: Json) -> bool:
    """Null is a value, and "" is a subject."""
    if name == "value":
        return not arguments.get("text") and arguments.get("result") in (None, "value")
    return name in ("subject", "query") and arguments[name] == ""


def _plain(schema: Json, whole: Json) -> Json:
    """Without references or null alternatives, which many clients can't pass to their model."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        return _plain(whole["$defs"][reference.rpartition("/")[2]] | schema, whole)
    if choices := schema.pop("anyOf", None):
        return _plain(choices[0] | schema, whole)
    if "properties" in schema:
        schema["properties"] = {n: _plain(each, whole) for n, each in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = _plain(schema["items"], whole)
    typed = {} if "type" in schema else _ANY_JSON
    return {name: part for name, part in schema.items() if name not in _NOISE} | typed
