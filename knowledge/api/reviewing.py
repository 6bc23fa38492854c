"""The review queue, proposals, undo and the audit log, for admin tokens."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from msgspec import Raw
from ninja import Query

from knowledge.accounts.actors import Actor, Scope
from knowledge.api import schemas
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import Note, RowId, Strict, Subject
from knowledge.reads import review
from knowledge.reads.audit import AuditFilters, Record, Summary, audit
from knowledge.reads.items import Item, items
from knowledge.reads.listing import Paging
from knowledge.reads.views import deadline, view
from knowledge.rules.values import Json
from knowledge.services import decisions
from knowledge.services.review import Decided, Decision, decide, preview


class QueueItem(Strict):
    item: str
    seen: str
    """Send this and `item` back with a decision."""
    why: review.Why | None
    explanation: str
    reads: int
    answers: int
    fact: schemas.View
    proposed: Json | None = None


class Queue(Strict):
    items: list[QueueItem]
    next: str | None
    total: int
    """Counting stops at 5,001."""


class ProposalQuery(Paging):
    subject: Subject | None = None


class Result(Strict):
    applied: list[str]
    left: dict[str, str]
    """The items that were left alone, each with the reason."""
    operation: int | None
    effects: list[schemas.Effect] = []


class Undo(Strict):
    operation: RowId
    reason: Note = ""


class Undone(Strict):
    undone: int


class AuditEntry(Strict):
    id: int
    at: datetime
    actor: str
    action: str
    target: str
    reason: str
    before: Any
    after: Any
    count: int
    changes: list[Json]
    undone: bool
    undoes: int | None


class AuditLog(Strict):
    items: list[AuditEntry]
    next: str | None


@route("GET", "/review", Scope.ADMIN, {200: Queue})
def review_queue(request: AgentRequest, query: Query[review.ReviewFilters]) -> HttpResponse:
    """What needs a person, most read first, one item for each root cause."""
    return _queue(request.auth, query)


@route("GET", "/proposals", Scope.ADMIN, {200: Queue})
def list_proposals(request: AgentRequest, query: Query[ProposalQuery]) -> HttpResponse:
    """The review queue's proposals. Accept or reject them with `review/decide`."""
    return _queue(request.auth, review.ReviewFilters(**query.model_dump(), why="proposal"))


@route("POST", "/review/preview", Scope.ADMIN, {200: Result}, retried=False)
def preview_decision(request: AgentRequest, body: Decision) -> HttpResponse:
    """What a decision would put out or bring back. Nothing is saved."""
    decided, effects = preview(_for_an_operator(request.auth), body)
    return reply(_result(decided) | {"effects": [each.as_json() for each in effects]})


@route("POST", "/review/decide", Scope.ADMIN, {200: Result}, retried=False)
def decide_items(request: AgentRequest, body: Decision) -> HttpResponse:
    """Decide items as an operator would. They can be undone together."""
    return reply(_result(decide(_for_an_operator(request.auth), body)))


@route("POST", "/undo", Scope.ADMIN, {200: Undone}, retried=False)
def undo(request: AgentRequest, body: Undo) -> HttpResponse:
    """Void a decision, by its id in the audit log."""
    undone = decisions.undo(_for_an_operator(request.auth), body.operation, body.reason)
    return reply({"undone": undone.pk})


@route("GET", "/audit", Scope.ADMIN, {200: AuditLog})
def read_audit(request: AgentRequest, query: Query[AuditFilters]) -> HttpResponse:
    """Every decision and setting, newest first."""
    request.auth.require_whole_space()
    found = audit(request.auth, query)
    return reply({"items": [_audit_entry(each) for each in found.records], "next": found.next})


def _for_an_operator(actor: Actor) -> Actor:
    """Only on these routes, and never for reading, does a token have an operator's authority."""
    actor.require_whole_space()
    return actor._replace(role="operator", name=f"token {actor.name}")


def _queue(actor: Actor, filters: review.ReviewFilters) -> HttpResponse:
    actor.require_whole_space()
    entries, reads, total = review.queue(actor, filters)
    page, cursor = filters.slice(entries)
    shown = [_item(item, reads[item.key]) for item in items(actor.space_id, [e.key for e in page])]
    return reply({"items": shown, "next": cursor, "total": total})


def _item(item: Item, reads: int) -> Json:
    shown = {
        "item": str(item.key),
        "seen": item.reading.seen,
        "why": item.why,
        "explanation": item.explanation,
        "reads": reads,
        "answers": item.affected.total,
        "fact": view(item.reading, last_known=True),
    }
    if item.proposal:
        asked = {} if item.reading.hidden else item.asked
        shown["proposed"] = {"action": item.proposal.type, **asked}
    return shown


def _result(decided: Decided) -> Json:
    return {
        "applied": [str(key) for key in decided.applied],
        "left": {str(key): error.message for key, error in decided.left.items()},
        "operation": decided.operation_id,
    }


def _audit_entry(record: Record) -> Json:
    operation = record.operation
    plain = ("id", "actor", "action", "target", "before", "after", "count")
    return {
        **{name: getattr(operation, name) for name in plain},
        "at": deadline(operation.at),
        "reason": record.reason,
        "changes": [
            {**each.address._asdict(), "before": _side(each.before), "after": _side(each.after)}
            for each in record.changes
        ],
        "undone": record.undone,
        "undoes": operation.undoes_id,
    }


def _side(summary: Summary) -> Summary:
    return summary | {"value": Raw(summary["value"])} if summary and "value" in summary else summary
