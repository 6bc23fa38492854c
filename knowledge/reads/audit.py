"""The log of decisions and settings."""

from typing import Any, NamedTuple

from django.db.models import BooleanField, Exists, ExpressionWrapper, F, OuterRef, Q

from knowledge.accounts.actors import Actor
from knowledge.fields import Part, Subject
from knowledge.models import Fact, Observation, Operation, Proposal, Snooze
from knowledge.reads.listing import Paging
from knowledge.rules.addresses import Address
from knowledge.store import log
from knowledge.store.catalog import current_catalog

Summary = dict[str, Any] | None


class AuditFilters(Paging):
    subject: Subject | None = None
    """Only decisions about this subject's facts."""
    actor: Part | None = None
    """Only actors whose name contains this."""


class Change(NamedTuple):
    address: Address
    # Each has kind and condition, perhaps ends, and the value as JSON unless it is withheld.
    before: Summary
    after: Summary


class Record(NamedTuple):
    operation: Operation
    reason: str
    changes: list[Change]
    undone: bool
    can_be_undone: bool

    @property
    def unlisted(self) -> int:
        return max(self.operation.count - len(self.changes), 0)


class Audit(NamedTuple):
    records: list[Record]
    next: str | None


UNDOABLE = Q(count__gt=0, undo=None) & ~Q(action__in=["undo", "recheck"])


def audit(actor: Actor, filters: AuditFilters) -> Audit:
    newest = Operation.objects.filter(space_id=actor.space_id).order_by("-id")
    if position := filters.position():
        newest = newest.filter(id__lt=position[0])
    if filters.actor:
        newest = newest.filter(actor__icontains=filters.actor)
    if filters.subject is not None:
        newest = newest.filter(
            _concerns(filters.subject, "pk") | _concerns(filters.subject, "undoes")
        )
    found = list(
        newest.annotate(undo_id=F("undo"), undoable=ExpressionWrapper(UNDOABLE, BooleanField()))[
            : filters.limit + 1
        ]
    )
    page = found[: filters.limit]

    changes = [change for operation in page for change in operation.changes]
    facts = Fact.objects.filter(id__in={fact_id for fact_id, *_ in changes})
    addresses = {
        found[0]: Address(*found[1:]) for found in facts.values_list("id", *Address._fields)
    }
    # Past values may be strict ones, and a reason may quote them.
    kinds = current_catalog(actor.space_id).kinds.values()
    withheld = actor.role != "operator" and any(kind.strict for kind in kinds)
    wanted = {(fact_id, side["digest"]) for fact_id, *sides in changes for side in sides if side}
    values = {} if withheld else log.values(wanted)

    def shown(fact_id: int, side: Summary) -> Summary:
        if side is None:
            return None
        value = values.get((fact_id, side["digest"]))
        kept = {name: part for name, part in side.items() if name != "digest"}
        return kept if value is None else kept | {"value": value}

    records = [
        Record(
            operation,
            "" if withheld and not operation.target else operation.reason,
            [
                Change(addresses[fact_id], shown(fact_id, before), shown(fact_id, after))
                for fact_id, before, after in operation.changes
                if fact_id in addresses
            ],
            undone=operation.undo_id is not None,
            can_be_undone=operation.undoable,
        )
        for operation in page
    ]
    return Audit(records, str(page[-1].pk) if found[len(page) :] else None)


def _concerns(subject: str, operation: str) -> Q:
    it = OuterRef(operation)
    return (
        Q(Exists(Observation.objects.filter(operation=it, fact__subject=subject)))
        | Q(Exists(Snooze.objects.filter(operation=it, fact__subject=subject)))
        | Q(Exists(Proposal.objects.filter(decision=it, fact__subject=subject)))
    )
