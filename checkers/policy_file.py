"""Loading kinds, sources, checkers and the names of secrets from YAML."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, BinaryIO

from pydantic import Field, StringConstraints, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from checkers.registry import define_checker
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.errors import InvalidError, RefusedError
from knowledge.fields import Name, Part, Strict, parse
from knowledge.requests import KindSettings
from knowledge.services.policy import put_kind, put_source
from knowledge.store.locking import writing_to


class SourceSettings(Strict):
    reliability: float = Field(ge=0, le=1)


class Policy(Strict):
    types: dict[Name, KindSettings] = {}
    sources: dict[Part, SourceSettings] = {}
    checkers: dict[Name, dict[str, Any]] = {}
    secrets: list[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]] | None = None

    @field_validator("types", "sources", "checkers", mode="before")
    @classmethod
    def _heading_alone_is_empty(cls, section: Any) -> Any:
        return {} if section is None else section


def read_policy(file: BinaryIO) -> Policy:
    try:
        content = YAML(typ="safe", pure=True).load(file)
    except (YAMLError, RecursionError, ValueError) as error:
        raise InvalidError(f"This isn't valid YAML. {error}") from None
    if not isinstance(content, dict):
        raise InvalidError("A policy file has the sections types, sources, checkers and secrets.")
    return parse(Policy, content)


def load_policy(actor: Actor, policy: Policy) -> None:
    """All or none. What the file doesn't mention stays as it is."""
    with writing_to(actor.space_id):
        space = Space.objects.filter(pk=actor.space_id)
        if policy.secrets is not None:
            space.update(secret_names=policy.secrets)
        reserved = set(space.get().reserved_secrets) & set(space.get().secret_names)
        for name, definition in policy.checkers.items():
            with _under(f"checkers.{name}"):
                checker = define_checker(actor, name, definition, from_policy_file=True)
            # Otherwise an admin token could have an http checker send a database's password away.
            if checker.policy_file_only(definition):
                reserved |= checker.secret_names()
        space.update(reserved_secrets=sorted(reserved))
        for name, settings in policy.types.items():
            with _under(f"types.{name}"):
                put_kind(actor, name, settings)
        for name, source in policy.sources.items():
            put_source(actor, name, source.reliability)


@contextmanager
def _under(heading: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        error.field = f"{heading}.{error.field}".rstrip(".")
        raise
