"""The routes for checkers."""

from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel, ConfigDict

from checkers.registry import define_checker, definition_of
from checkers.types.http import HttpChecker
from knowledge.accounts.actors import Scope
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import Name
from knowledge.models import Checker


class Definition(BaseModel):
    """Its `type` decides which other settings there are, so the registry checks them."""

    model_config = ConfigDict(extra="allow", json_schema_extra=HttpChecker.model_json_schema())

    type: str


class Registered(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    type: str


class Register(BaseModel):
    items: list[Registered]


@route("GET", "/checkers", Scope.READ, {200: Register})
def list_checkers(request: AgentRequest) -> HttpResponse:
    """The checkers that a write may name. An admin sees their settings too."""
    actor = request.auth
    items: list[dict[str, Any]] = []
    for checker in Checker.objects.filter(space_id=actor.space_id).order_by("name"):
        is_admin = actor.scope >= Scope.ADMIN and not actor.subject
        settings = definition_of(checker).shown() if is_admin else {}
        items.append({"name": checker.name, "type": checker.type, **settings})
    return reply({"items": items})


@route("PUT", "/checkers/{name}", Scope.ADMIN, {200: Registered})
def put_checker(request: AgentRequest, name: Name, body: Definition) -> HttpResponse:
    """Register a checker, or replace all its settings."""
    return reply({"name": name, **define_checker(request.auth, name, body.model_dump()).shown()})
