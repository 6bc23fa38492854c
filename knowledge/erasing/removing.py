"""Deleting facts with all that hangs on them. Every caller holds the space's lock."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Count, F, ManyToOneRel, Q, QuerySet
from django.db.models.functions import Length

from knowledge.erasing.mentions import Mentions
from knowledge.models import (
    Answer,
    Checker,
    Demand,
    Dependency,
    Estimate,
    Event,
    Fact,
    Observation,
    Operation,
    Proposal,
    Receipt,
    Recheck,
    Snooze,
    Turn,
)
from knowledge.models.decisions import IMPORT
from knowledge.rules.addresses import Address
from knowledge.store import census, postings
from knowledge.transfer.models import Import

ROWS_A_TURN = 2000
INDEXED_CHARACTERS_A_TURN = 100_000
ERASED = "(erased)"


def remove_some(space_id: int, ids: list[int], mentions: Mentions) -> int | None:
    """Return how many facts went, or None if their histories need another transaction first.

    Nothing outside `ids` may have been derived from them.
    """
    facts = Fact.objects.filter(pk__in=ids)
    places = {found[0]: Address(*found[1:]) for found in facts.values_list("id", *Address._fields)}
    naming = [each for address in places.values() for each in mentions.proposals.get(address, ())]
    proposals = Proposal.objects.filter(Q(fact__in=ids) | Q(pk__in=naming))
    observed = Observation.objects.filter(fact__in=ids).order_by("fact", "observed_at", "sequence")
    traced = [
        *observed.values_list("operation", "recorded_at")[:ROWS_A_TURN],
        *proposals.values_list("decision", "first_at"),
        *proposals.values_list("decision", "last_at"),
    ]
    operations = {operation_id for operation_id, _ in traced if operation_id}
    operations.update(Snooze.objects.filter(fact__in=ids).values_list("operation", flat=True))
    operations.update(each for fact_id in ids for each in mentions.operations.get(fact_id, ()))
    _redact_audit(operations, set(ids))
    # The key stays, so that a late retry is refused and doesn't bring the value back.
    receipts = Receipt.objects.filter(token__space_id=space_id, at__in={at for _, at in traced})
    receipts.update(request="", outcome="{}")
    _blank_shared_errors(ids)
    proposals.delete()

    told = set(Turn.objects.filter(answer__in=ids).values_list("event", flat=True))
    is_drained = _drain([observed, *_histories(ids)])
    Event.objects.filter(pk__in=told, turn=None).delete()
    if not (is_drained and _unindex(space_id, facts)):
        return None

    Demand.objects.filter(space_id=space_id, fact_id__in=ids).delete()
    competing = Estimate.objects.filter(fact__in=ids).values_list("checker").annotate(n=Count("pk"))
    for checker_id, count in competing:
        Checker.objects.filter(pk=checker_id or 0).update(competing=F("competing") - count)
    census.leave(space_id, ids)
    facts.only("id").delete()
    return len(places)


def _histories(ids: list[int]) -> Iterator[QuerySet[Any]]:
    """Each table with any number of rows a fact, but for those that reads need until the end."""
    for relation in Fact._meta.get_fields(include_hidden=True):
        model: Any = relation.related_model
        if type(relation) is ManyToOneRel and model not in (Observation, Answer, Dependency):
            yield model.objects.filter(**{f"{relation.field.name}__in": ids})


def _drain(tables: list[QuerySet[Any]]) -> bool:
    """Delete one transaction's worth, in order. Return whether that was all."""
    allowance = ROWS_A_TURN
    for rows in tables:
        if some := list(rows.values_list("pk", flat=True)[:allowance]):
            rows.model.objects.filter(pk__in=some).delete()
        allowance -= len(some)
        if not allowance:
            return False
    return True


def _unindex(space_id: int, facts: QuerySet[Fact]) -> bool:
    """Take one transaction's worth out of the word index. Return whether that was all."""
    indexed = list(facts.exclude(words="").values_list("id", "subject", Length("words")))
    emptied, allowance = [], INDEXED_CHARACTERS_A_TURN
    while indexed and allowance > 0:
        fact_id, subject, length = indexed.pop()
        emptied.append((fact_id, subject, set[str]()))
        allowance -= length
    ids = [fact_id for fact_id, *_ in emptied]
    postings.update(space_id, emptied, postings.stored_words(ids))
    if indexed:
        facts.filter(pk__in=ids).update(words="")
    return not indexed


def _redact_audit(operation_ids: Collection[int], erased: set[int]) -> None:
    """Who did what, and when, stays. A reason or a file's name may be about the erased facts."""
    concerned = Q(pk__in=operation_ids) | Q(undoes__in=operation_ids)
    for operation in Operation.objects.filter(concerned):
        if operation.reason:  # A decision on many facts leaves it in the log of each.
            operation.observation_set.filter(note=operation.reason).update(note="")
        if operation.action == IMPORT:
            operation.target = ERASED
            Import.objects.filter(operation=operation).update(name=ERASED)
        operation.reason = ""
        operation.changes = [change for change in operation.changes if change[0] not in erased]
        operation.kinds = {
            key: was for key, was in operation.kinds.items() if int(key) not in erased
        }
        operation.save()


def _blank_shared_errors(ids: list[int]) -> None:
    """Facts that shared a request share its error, which may quote any of them."""
    failed = Recheck.objects.filter(fact__in=ids).exclude(error="")
    for checker_id, error in set(failed.values_list("checker", "error")):
        Recheck.objects.filter(checker_id=checker_id, error=error).update(error="")
    for checker in Checker.objects.filter(
        checkrun__fact__in=ids, checkrun__error__gt=""
    ).distinct():
        runs = checker.checkrun_set
        own = runs.filter(fact__in=ids).exclude(error="")
        alike = runs.filter(started_at__in=own.values("started_at"), error__in=own.values("error"))
        alike.update(error="")
