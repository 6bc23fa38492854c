"""An operator's buttons. Each replies with a toast, and tells the page to refresh."""

from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_http_methods, require_POST
from pydantic_core import from_json

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import InvalidError
from knowledge.fields import Digest, Name, Note, RowId, Strict, parse
from knowledge.models import Fact, Operation
from knowledge.pages.shell import dialog, done, filled_in, in_space
from knowledge.reads.items import facts_behind
from knowledge.reads.lookup import examine_by_id
from knowledge.rules.addresses import Address
from knowledge.rules.sentences import causes, label
from knowledge.rules.values import Value
from knowledge.services import decisions
from knowledge.services.review import Decided, Decision, decide

PAST_TENSE = {
    "confirm": "Confirmed",
    "refute": "Marked as wrong",
    "retract": "Retracted",
    "restore": "Restored",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "recheck": "Recheck queued",
    "snooze": "Snoozed",
    "accept": "Proposal accepted",
    "reject": "Proposal rejected",
    "correct": "Corrected",
    "set end": "End set",
    "import": "Imported",
    "undo": "Undone",
}


class Shown(Strict):
    # By id, since a browser rewrites the line breaks in a form's fields.
    fact: RowId


class Correction(Shown):
    seen: Digest
    value: str = ""
    format: Literal["text", "json"]
    kind: Name
    reason: Note = ""


class Undoing(Strict):
    operation: RowId | None = None


def decision_from(fields: dict[str, Any]) -> Decision:
    """A form lists its targets in one field, as ITEM=SEEN with spaces between."""
    pairs = [target.partition("=") for target in fields.get("targets", "").split()]
    return parse(Decision, fields | {"targets": [{"item": i, "seen": s} for i, _, s in pairs]})


@require_POST
@in_space
def press(request: HttpRequest, actor: Actor) -> HttpResponse:
    decision = decision_from(filled_in(request.POST))
    decided = decide(actor, decision)
    message = f"{PAST_TENSE[decision.action]}: {_what(actor, decision, decided)}"
    if decided.left:
        message += f". {len(decided.left):,} left alone"
    return done(
        request, actor, message, decided.operation_id if decision.action != "recheck" else None
    )


@require_http_methods(["GET", "POST"])
@in_space
def correct(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Scope.WRITE)
    if request.method == "GET":
        judge, reading = examine_by_id(actor, parse(Shown, filled_in(request.GET)).fact)
        return dialog(request, actor, "correct", reading=reading, kinds=judge.kinds)
    typed = parse(Correction, filled_in(request.POST))
    value = typed_value(typed.value, typed.format)
    operation = decisions.correct(actor, typed.fact, typed.seen, value, typed.kind, typed.reason)
    return report(request, actor, operation)


@require_POST
@in_space
def undo(request: HttpRequest, actor: Actor) -> HttpResponse:
    undone = decisions.undo(actor, parse(Undoing, filled_in(request.POST)).operation)
    return done(request, actor, f"Undone: “{_describe(undone)}” no longer applies")


def report(request: HttpRequest, actor: Actor, operation: Operation) -> HttpResponse:
    return done(request, actor, _describe(operation), operation.pk)


def typed_value(typed: str, format: str) -> Value:
    text = typed.replace("\r\n", "\n")
    try:
        data = from_json(text, allow_inf_nan=False) if format == "json" else text
    except ValueError as error:
        raise InvalidError(f"This isn't valid JSON ({error}). For words, choose Text.") from None
    try:
        return Value.of(data)
    except ValueError as error:
        raise InvalidError(str(error)) from None


def _describe(operation: Operation) -> str:
    what = _items(operation.count)
    if len(operation.changes) == 1:
        fact = Fact.objects.values_list(*Address._fields).get(pk=operation.changes[0][0])
        what = label(Address(*fact))
    return f"{PAST_TENSE[operation.action]}: {what}"


def _items(count: int) -> str:
    return f"{count:,} item{pluralize(count)}"


def _what(actor: Actor, decision: Decision, decided: Decided) -> str:
    if len(decision.targets) > 1:
        return _items(len(decided.applied))
    [key] = decided.applied
    _, reading = examine_by_id(actor, facts_behind(actor.space_id, [key])[0][key])
    name = label(reading.node.address)
    if key.type == "changed":
        return f"the answers that rest on {name}"
    if reading.because and decision.action in ("confirm", "restore", "accept"):
        return f"{name}. It is still out: {causes(reading, named=1)}"
    return name
