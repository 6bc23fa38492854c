"""The routes for checkers."""

from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponse
from msgspec import Raw
from pydantic import BaseModel, ConfigDict

from checkers.registry import checked_definition, define_checker, definition_of
from checkers.status import status_of
from checkers.trying import try_checker
from checkers.types.http import HttpChecker
from knowledge import clock
from knowledge.accounts.actors import Scope
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.errors import ConflictError
from knowledge.fields import Name, Strict
from knowledge.models import Checker
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.views import deadline
from knowledge.requests import Place
from knowledge.services import register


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


class Health(Strict):
    name: str
    condition: Literal["working", "held up", "failing", "down"]
    why: str
    until: datetime | None
    queued: int
    due: int
    running: int
    waiting_since: datetime | None
    recent_checks: int
    """Its last 200, or fewer."""
    recent_errors: int
    error: str


class TrialRequest(Place):
    checker: Definition


class Tried(Strict):
    outcome: Literal["confirmed", "changed", "refuted", "failed"]
    error: str
    value: Any = None
    response: str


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


@route("DELETE", "/checkers/{name}", Scope.ADMIN, {204: None})
def delete_checker(request: AgentRequest, name: Name) -> HttpResponse:
    """Remove a checker that no kind names, with its queue."""
    register.delete_checker(request.auth, name)
    return HttpResponse(status=204)


@route("GET", "/checkers/{name}/status", Scope.ADMIN, {200: Health})
def read_checker_status(request: AgentRequest, name: Name) -> HttpResponse:
    """Its queue, its recent errors, and what holds it up."""
    request.auth.require_whole_space()
    status = status_of(register.find_checker(request.auth, name), clock.now())
    wait = status.held_up
    return reply(
        {
            "name": name,
            "condition": status.condition,
            "why": str(wait or ""),
            "until": deadline(wait.until if wait else None),
            "queued": status.queued,
            "due": status.due,
            "running": status.running,
            "waiting_since": deadline(status.waiting_since),
            "recent_checks": status.runs,
            "recent_errors": status.errors,
            "error": status.checker.error,
        }
    )


@route("POST", "/rechecks/try", Scope.ADMIN, {200: Tried}, retried=False)
def try_a_checker(request: AgentRequest, body: TrialRequest) -> HttpResponse:
    """Run these settings on one stored fact. Nothing is saved."""
    definition = checked_definition(request.auth, body.checker.model_dump())
    _, reading = examine(request.auth, address_of(request.auth, body))
    if reading.hidden:
        raise ConflictError(
            "This strict value has expired, and a trial could show it. Use another."
        )
    trial = try_checker(request.auth, definition, body)
    found = {"value": Raw(trial.value)} if trial.value else {}
    return reply(
        {"outcome": trial.outcome, "error": trial.error, "response": trial.response, **found}
    )
