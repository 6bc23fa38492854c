"""Putting a fact's address, its arguments and secrets into a checker's settings, as data."""

import json
import re
from collections.abc import Callable

from checkers.types.base import CheckError, Question, SecretReader

PATTERN = r"\{(subject|entity|key|(?:args|secret)\.[A-Za-z_][\w-]*)\}"
_PLACEHOLDER = re.compile(PATTERN)


def names_in(template: str) -> set[str]:
    return set(_PLACEHOLDER.findall(template))


def fill(
    template: str,
    question: Question,
    escape: Callable[[str], str],
    secret: SecretReader | None = None,
) -> str:
    """In one pass, so that a value which looks like a placeholder stays a value."""
    return _PLACEHOLDER.sub(lambda match: escape(_text(match[1], question, secret)), template)


def blank(template: str, stand_in: str = "x") -> str:
    """For checking a template's syntax before there is a fact."""
    return _PLACEHOLDER.sub(stand_in, template)


def _text(placeholder: str, question: Question, secret: SecretReader | None) -> str:
    group, _, name = placeholder.partition(".")
    if group == "secret":
        if secret is None:
            raise CheckError("A secret can be used only in the URL and the headers.")
        return secret(name)
    if group != "args":
        return str(getattr(question.address, group))
    if name not in question.args:
        raise CheckError(f"This fact's check has no argument {name!r}. Save it with one.")
    argument = question.args[name]
    return argument if isinstance(argument, str) else json.dumps(argument)
