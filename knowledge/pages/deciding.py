"""An operator's buttons. Each replies with a toast, and tells the page to refresh."""

from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import trigger_client_event
from pydantic import Field
from pydantic_core import from_json

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from knowledge.fields import Digest, Note, Strict, parse
from knowledge.pages.shell import in_space, toast
from knowledge.reads.listing import facts_of
from knowledge.reads.lookup import examine
from knowledge.requests import Action
from knowledge.rules.addresses import Address
from knowledge.rules.sentences import causes, label
from knowledge.rules.values import Value
from knowledge.services import decisions
from knowledge.services.actions import ActionType, act
from knowledge.services.outcomes import Outcome
from knowledge.services.rechecks import ask_for_recheck

_MOVED = "The value changed while you were looking, so nothing was applied. The new one is shown."
_DONE = {
    "confirm": "Confirmed",
    "refute": "Marked as wrong",
    "retract": "Retracted",
    "restore": "Restored",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "rebind": "Accepted with its new inputs",
    "recheck": "Recheck queued",
}


class Target(Strict):
    # By id, since a browser rewrites the line breaks in a form's fields.
    fact: int = Field(ge=1, lt=2**63)


class Button(Target):
    action: ActionType | Literal["recheck", "rebind"]
    digest: Digest


class Correction(Target):
    digest: Digest
    value: str
    format: Literal["text", "json"]
    kind: Note
    note: Note = ""


class Ruling(Strict):
    action: Literal["accept", "reject"]
    digest: Digest


@require_POST
@in_space
def press(request: HttpRequest, actor: Actor) -> HttpResponse:
    button = parse(Button, request.POST.dict())
    address = _address(actor, button)
    action = Action.model_construct(**address._asdict())
    outcome = Outcome()
    if button.action == "recheck":
        ask_for_recheck(actor, action)
        return _done(request, actor, f"{_DONE['recheck']}: {label(address)}", outcome)

    action.digest = button.digest
    try:
        if button.action == "rebind":
            outcome = decisions.correct(actor, action, None)
        else:
            outcome = act(actor, button.action, action)
    except ConflictError as error:
        message = _MOVED if error.field == "digest" else error.message
        return trigger_client_event(toast(request, message, error.status), "changed")
    message = f"{_DONE[button.action]}: {label(address)}"
    if button.action not in ("refute", "retract"):
        _, reading = examine(actor, address)
        message += f". It is still out: {causes(reading, named=1)}" if reading.because else ""
    return _done(request, actor, message, outcome)


@require_http_methods(["GET", "POST"])
@in_space
def correct(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Scope.WRITE)
    if request.method == "GET":
        return _correction_form(request, actor, _address(actor, parse(Target, request.GET.dict())))

    typed = parse(Correction, request.POST.dict())
    address = _address(actor, typed)
    action = Action.model_construct(**address._asdict(), digest=typed.digest, note=typed.note)
    try:
        outcome = decisions.correct(actor, action, _value(typed), typed.kind)
    except RefusedError as error:
        return _correction_form(request, actor, address, typed, error)
    return _done(request, actor, f"Corrected: {label(address)}", outcome)


@require_POST
@in_space
def rule(request: HttpRequest, actor: Actor, proposal_id: int) -> HttpResponse:
    ruling = parse(Ruling, request.POST.dict())
    outcome = decisions.decide(
        actor, proposal_id, accept=ruling.action == "accept", seen=ruling.digest
    )
    return _done(request, actor, f"Proposal {ruling.action}ed", outcome)


@require_POST
@in_space
def undo(request: HttpRequest, actor: Actor, operation_id: int) -> HttpResponse:
    decisions.undo(actor, operation_id)
    return _done(request, actor, "Undone", Outcome())


def _address(actor: Actor, target: Target) -> Address:
    found = facts_of(actor.space_id).filter(pk=target.fact).values_list(*Address._fields).first()
    if found is None:
        raise NotFoundError("This fact is no longer there.")
    return Address(*found)


def _value(typed: Correction) -> Value:
    text = typed.value.replace("\r\n", "\n")
    try:
        data = from_json(text, allow_inf_nan=False) if typed.format == "json" else text
    except ValueError as error:
        raise InvalidError(f"This isn't valid JSON ({error}). For words, choose Text.") from None
    try:
        return Value.of(data)
    except ValueError as error:
        raise InvalidError(str(error)) from None


def _correction_form(
    request: HttpRequest,
    actor: Actor,
    address: Address,
    typed: Correction | None = None,
    error: RefusedError | None = None,
) -> HttpResponse:
    judge, reading = examine(actor, address)
    context = {
        "actor": actor,
        "reading": reading,
        "kinds": judge.kinds,
        "typed": typed,
        "kind": typed.kind if typed else reading.node.kind,
        "error": error and (_MOVED if error.field == "digest" else error.message),
    }
    return render(request, "parts/correct.html", context, status=error.status if error else 200)


def _done(request: HttpRequest, actor: Actor, message: str, outcome: Outcome) -> HttpResponse:
    response = toast(request, message, actor=actor, operation_id=outcome.operation_id)
    return trigger_client_event(response, "changed")
