"""Defining checkers, and turning a stored one back into its type."""

from typing import Any

from checkers.demo.recording import RecordingChecker
from checkers.types.base import CheckerType
from checkers.types.http import HttpChecker
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.errors import ForbiddenError, InvalidError, unknown
from knowledge.fields import parse
from knowledge.models import Checker
from knowledge.services.policy import register_checker

TYPES: dict[str, type[CheckerType]] = {"http": HttpChecker, "recording": RecordingChecker}


def definition_of(checker: Checker) -> CheckerType:
    return TYPES[checker.type].model_validate(checker.settings)


def define_checker(
    actor: Actor, name: str, settings: dict[str, Any], *, from_policy_file: bool = False
) -> CheckerType:
    type_name = str(settings.get("type", ""))
    if type_name not in TYPES:
        offered = [each for each in TYPES if each != "recording"]
        raise InvalidError(
            unknown("checker type", type_name, offered)
            + " Types that run code or queries can only ever come from the policy file.",
            "type",
        )
    if TYPES[type_name].policy_file_only and not from_policy_file:
        raise ForbiddenError(f"A {type_name} checker is defined only in the policy file.", "type")

    definition = parse(TYPES[type_name], settings)
    allowed = Space.objects.get(pk=actor.space_id).secret_names
    if unlisted := sorted(definition.secret_names() - set(allowed)):
        raise InvalidError(f"List {', '.join(unlisted)} under secrets: in the policy file first.")
    stored = definition.model_dump(mode="json")
    register_checker(actor, name, type_name, stored, definition.shown())
    return definition
