"""Defining checkers, and turning a stored one back into its type."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from checkers import types
from checkers.interface import CheckerType
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.errors import ForbiddenError, InvalidError, unknown
from knowledge.fields import parse
from knowledge.models import Checker
from knowledge.services.register import Registration, register_checker

TYPE_NAMES = [module.name for module in pkgutil.iter_modules(types.__path__)]


@cache
def type_named(name: str) -> type[CheckerType]:
    """Imported only when it is wanted, since some types' libraries are slow to load."""
    if name not in TYPE_NAMES:
        offered = [each for each in TYPE_NAMES if each != "recording"]
        raise InvalidError(unknown("checker type", name, offered), "type")
    module = import_module(f"{types.__name__}.{name}")
    [found] = [
        each
        for each in vars(module).values()
        if isinstance(each, type)
        and issubclass(each, CheckerType)
        and each.__module__ == module.__name__
    ]
    return found


def definition_of(checker: Checker) -> CheckerType:
    return type_named(checker.type).model_validate(checker.settings)


def checked_definition(
    actor: Actor, settings: dict[str, Any], *, from_policy_file: bool = False
) -> CheckerType:
    actor.require_whole_space()
    name = str(settings.get("type", ""))
    if not from_policy_file and type_named(name).policy_file_only(settings):
        raise ForbiddenError(
            f"This {name} checker could run code or queries on the server, so it can be defined "
            "only in the policy file. Load that with: manage.py policy load FILE",
            "type",
        )
    definition = parse(type_named(name), settings)
    # PostgreSQL can't store it. Escaped backslashes go first, since they may come before "u0000".
    if r"\u0000" in definition.model_dump_json().replace(r"\\", ""):
        raise InvalidError("A checker's settings can't contain the character NUL.")
    space, used = Space.objects.get(pk=actor.space_id), definition.secret_names()
    if unlisted := sorted(used - set(space.secret_names)):
        raise InvalidError(f"List {', '.join(unlisted)} under secrets: in the policy file first.")
    if not from_policy_file and (reserved := sorted(used & set(space.reserved_secrets))):
        raise ForbiddenError(
            f"A query or a program uses {', '.join(reserved)}, so only the policy file can."
        )
    return definition


def define_checker(
    actor: Actor,
    name: str,
    settings: dict[str, Any],
    reason: str = "",
    *,
    from_policy_file: bool = False,
) -> CheckerType:
    definition = checked_definition(actor, settings, from_policy_file=from_policy_file)
    stored, parts = definition.model_dump(mode="json"), definition.shared_by()
    shared_by = None if parts is None else sorted(parts)
    register_checker(
        actor, name, Registration(definition.type, stored, definition.shown(), shared_by), reason
    )
    return definition
