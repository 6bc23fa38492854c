"""A form for any checker type, made from the type's own settings."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from checkers.asking import HIDDEN
from checkers.interface import CheckerType
from checkers.registry import TYPE_NAMES, type_named
from knowledge.errors import InvalidError

# The others are folded away under "More settings".
_FOREMOST = ("url", "tool", "arguments", "select", "css", "regex", "instructions")
_LABELS = {"url": "URL", "select": "JSONPath", "css": "CSS selector", "regex": "Regular expression"}


class FormField(NamedTuple):
    name: str
    label: str
    help: str
    control: str  # text, number, switch, list, headers or json
    text: str
    default: str
    required: bool

    @property
    def foremost(self) -> bool:
        return self.name in _FOREMOST


def types_with_a_form() -> list[str]:
    return [name for name in TYPE_NAMES if not type_named(name).policy_file_only({})]


def form_fields(kind: type[CheckerType], shown: Mapping[str, Any]) -> list[FormField]:
    schema, fields = kind.model_json_schema(), []
    for name, described in schema["properties"].items():
        if name == "type" or kind.policy_file_only({name: "anything"}):
            continue
        control, default = _control(name, described), described.get("default")
        fields.append(
            FormField(
                name,
                _LABELS.get(name, name.replace("_", " ").capitalize()),
                kind.model_fields[name].description or "",
                control,
                _as_text(control, shown.get(name, default if control == "switch" else None)),
                _as_text(control, default),
                name in schema["required"],
            )
        )
    return sorted(fields, key=lambda each: (*_FOREMOST, each.name).index(each.name))


def settings_from(
    type_name: str, typed: Mapping[str, str], stored: Mapping[str, Any]
) -> dict[str, Any]:
    settings: dict[str, Any] = {"type": type_name}
    for field in form_fields(type_named(type_name), {}):
        text = typed.get(field.name, "").strip()
        if field.control == "switch":
            settings[field.name] = bool(text)
        elif text:
            settings[field.name] = _from_text(field, text)
    _restore_hidden_headers(settings, stored)
    return settings


def _control(name: str, described: dict[str, Any]) -> str:
    shape = described.get("anyOf", [described])[0].get("type")
    controls = {"string": "text", "integer": "number", "boolean": "switch", "array": "list"}
    return "headers" if name == "headers" else controls.get(shape, "json")


def _as_text(control: str, setting: Any) -> str:
    if not setting:
        return ""
    if control == "headers":
        return "\n".join(f"{name}: {value}" for name, value in setting.items())
    if control == "json":
        return json.dumps(setting, ensure_ascii=False, indent=2)
    return ", ".join(map(str, setting)) if control == "list" else str(setting)


def _from_text(field: FormField, text: str) -> Any:
    if field.control == "list":
        return [item.strip() for item in re.split(r"[,\n]", text) if item.strip()]
    if field.control == "headers":
        pairs = [line.partition(":") for line in text.splitlines() if line.strip()]
        if not all(colon for _, colon, _ in pairs):
            raise InvalidError("Give one header a line, as Name: value.", field.name)
        return {name.strip(): value.strip() for name, _, value in pairs}
    if field.control != "json":
        return text
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidError(f"This isn't valid JSON: {error}.", field.name) from None


def _restore_hidden_headers(settings: dict[str, Any], stored: Mapping[str, Any]) -> None:
    """Only for the host that they were meant for. Anywhere else they must be typed again."""
    origins = [re.match(r"[^/]*//[^/?#]*|", each.get("url") or "") for each in (settings, stored)]
    if len({match[0] for match in origins if match}) == 1:
        for name, value in settings.get("headers", {}).items():
            if value == HIDDEN:
                settings["headers"][name] = stored.get("headers", {}).get(name, HIDDEN)
