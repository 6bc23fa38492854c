"""The routes that change facts."""

from django.http import HttpResponse

from knowledge.accounts.actors import Actor, Scope
from knowledge.api import schemas
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, attempt_of, route
from knowledge.requests import Action, AnswerWrite, Batch, FactWrite, Pin, Place
from knowledge.services.actions import ActionType, act
from knowledge.services.outcomes import Outcome, saved_view
from knowledge.services.rechecks import ask_for_recheck
from knowledge.services.writes import write, write_many

_SAVED = {200: schemas.Saved, 202: schemas.Proposed}
_ACTIONS: dict[ActionType, tuple[Scope, str]] = {
    "confirm": (Scope.WRITE, "You checked the source, and the value is still true."),
    "refute": (Scope.WRITE, "The value is false, and you have no other. It goes out at once."),
    "retract": (Scope.WRITE, "Don't use this value, whether or not it is true."),
    "restore": (Scope.WRITE, "Lift a retraction."),
    "unpin": (Scope.PIN, "Let a pinned fact age again, from when it was last confirmed."),
}


@route("POST", "/facts", Scope.WRITE, _SAVED)
def save_fact(request: AgentRequest, body: FactWrite) -> HttpResponse:
    """Record a value. The same value again confirms it; another one is a new version."""
    return saved(request.auth, body, write(request.auth, body, attempt_of(request)))


@route("POST", "/answers", Scope.WRITE, _SAVED)
def save_answer(request: AgentRequest, body: AnswerWrite) -> HttpResponse:
    """Record a value derived from others. It is out while any of them is out or has changed."""
    return saved(request.auth, body, write(request.auth, body, attempt_of(request)))


@route("POST", "/batch", Scope.WRITE, {200: schemas.Counts})
def save_batch(request: AgentRequest, body: Batch) -> HttpResponse:
    """Up to 5,000 facts and answers, in order, all or none."""
    outcome = write_many(request.auth, body.writes, attempt_of(request))
    notices = {"notices": outcome.notices} if outcome.notices else {}
    return reply({"written": outcome.written, "proposed": outcome.proposed, **notices})


def _add_action(type: ActionType, scope: Scope, description: str) -> None:
    @route(
        "POST",
        f"/facts/{type}",
        scope,
        _SAVED,
        operation_id=type,
        summary=type.title(),
        description=description,
    )
    def take_action(request: AgentRequest, body: Action) -> HttpResponse:
        return saved(request.auth, body, act(request.auth, type, body, attempt_of(request)))


for _type, (_scope, _description) in _ACTIONS.items():
    _add_action(_type, _scope, _description)


@route("POST", "/facts/pin", Scope.PIN, _SAVED)
def pin(request: AgentRequest, body: Pin) -> HttpResponse:
    """Keep a fact fresh for ever, or until `valid_until`."""
    return saved(request.auth, body, act(request.auth, "pin", body, attempt_of(request)))


@route("POST", "/facts/recheck", Scope.WRITE, {200: schemas.Saved})
def recheck(request: AgentRequest, body: Action) -> HttpResponse:
    """Put a fact, or all that an answer rests on, first in the queue. Returns at once."""
    ask_for_recheck(request.auth, body)
    return saved(request.auth, body, Outcome())


def saved(actor: Actor, place: Place | FactWrite, outcome: Outcome) -> HttpResponse:
    return reply(saved_view(actor, place, outcome), 202 if outcome.proposal else 200)
