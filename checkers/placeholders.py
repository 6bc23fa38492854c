"""Putting a fact's address, arguments and inputs, and secrets, into settings as data."""

import json
import re
from collections.abc import Callable
from typing import Any

from checkers.asking import HIDDEN
from checkers.interface import CheckError, Context, Question

NAME = r"subject|entity|key|(?:args|inputs|secret)\.[A-Za-z_][\w-]*"
PATTERN = rf"\{{({NAME})\}}"
LISTED = "{subject}, {entity}, {key}, {args.NAME}, {inputs.KEY} and {secret.NAME}"

_PLACEHOLDER = re.compile(PATTERN)


def names_in(template: str) -> set[str]:
    return set(_PLACEHOLDER.findall(template))


def secrets_in(template: str) -> set[str]:
    return {name[7:] for name in names_in(template) if name.startswith("secret.")}


def only_secrets_in(template: str) -> bool:
    return all(name.startswith("secret.") for name in names_in(template))


def shared_by(template: str) -> set[str] | None:
    """What two facts must have in common for the template to be filled in alike."""
    parts = {name.partition(".")[0] for name in names_in(template)} - {"secret"}
    return None if "inputs" in parts else parts


def fill(
    template: str,
    question: Question,
    escape: Callable[[str], str],
    context: Context | None = None,
) -> str:
    """In one pass, so that a value which looks like a placeholder stays a value."""

    def text(match: re.Match[str]) -> str:
        data = value_of(match[1], question, context)
        return escape(data if isinstance(data, str) else json.dumps(data))

    return _PLACEHOLDER.sub(text, template)


def fill_json(template: Any, question: Question, context: Context) -> Any:
    """At any depth. Text that is exactly one placeholder keeps the JSON type of its value."""
    if isinstance(template, dict):
        return {name: fill_json(item, question, context) for name, item in template.items()}
    if isinstance(template, list):
        return [fill_json(item, question, context) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return value_of(whole[1], question, context)
    return fill(template, question, str, context)


def masked(templates: dict[str, str]) -> dict[str, str]:
    """A header or a variable that is typed out in full is very often a key."""
    return {name: text if names_in(text) else HIDDEN for name, text in templates.items()}


def blank(template: str, stand_in: str = "x") -> str:
    """For checking a template's syntax before there is a fact."""
    return _PLACEHOLDER.sub(stand_in, template)


def value_of(placeholder: str, question: Question, context: Context | None = None) -> Any:
    group, _, name = placeholder.partition(".")
    if group == "secret":
        if context is None:
            raise CheckError("A secret can't be used in this setting.")
        return context.secret(name)
    if group == "inputs":
        found = [value for address, value in question.inputs.items() if address.key == name]
        if len(found) != 1:
            raise CheckError(f"This needs one input with the key {name!r}, and has {len(found)}.")
        return found[0]
    if group != "args":
        return getattr(question.address, group)
    if name not in question.args:
        raise CheckError(f"This fact's check has no argument {name!r}. Save it with one.")
    return question.args[name]
