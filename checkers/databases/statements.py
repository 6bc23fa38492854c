"""A query with its data kept apart from its text, and how a checker's template becomes one."""

import json
import re
from typing import Any, NamedTuple

from checkers import placeholders
from checkers.interface import CheckError, Question

COMMENT = r"--[^\n]*|/\*.*?\*/"
TEXT = r"'(?:[^']|'')*'"

# Whatever is quoted or a comment, kept whole; or else anything in braces.
_PART = re.compile(rf"""({COMMENT})|({TEXT}|"[^"]*"|`[^`]*`)|(\{{[^{{}}]*\}})""", re.DOTALL)
_SLOT = re.compile(rf"\{{({placeholders.NAME})(?::(table|column))?\}}")


class Bound(NamedTuple):
    value: Any


class Identifier(NamedTuple):
    parts: list[str]


Statement = list[str | Bound | Identifier]


def require_valid(template: str) -> None:
    for _, quoted, braced in _PART.findall(template):
        if _SLOT.search(quoted):
            raise ValueError("Remove the quotes around the placeholder. It is bound as a value.")
        if braced and (not _SLOT.fullmatch(braced) or braced.startswith("{secret.")):
            raise ValueError(
                f"{braced} can't be used in a query. A value is {{subject}}, {{entity}}, {{key}}, "
                "{args.NAME} or {inputs.KEY}. For a name, write {entity:table} or {key:column}."
            )


def shared_by(template: str) -> set[str] | None:
    return placeholders.shared_by(_SLOT.sub(r"{\1}", template))


def filled(template: str, question: Question) -> Statement:
    statement: Statement = []
    done = 0
    for part in _PART.finditer(template):
        if slot := _SLOT.fullmatch(part[0]):
            value = placeholders.value_of(slot[1], question)
            statement += [template[done : part.start()], _as(slot[2], value, slot[0])]
            done = part.end()
    return [*statement, template[done:]]


def _as(role: str | None, value: Any, slot: str) -> Bound | Identifier:
    if role is None:
        return Bound(json.dumps(value) if isinstance(value, list | dict) else value)
    if isinstance(value, str) and all(parts := value.split(".") if role == "table" else [value]):
        return Identifier(parts)
    raise CheckError(f"For this fact, {slot} isn't the name of a {role}.")
