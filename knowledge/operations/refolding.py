"""Working out again, from the log alone, what each fact's row stores."""

import json
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from knowledge.accounts.models import Space
from knowledge.accounts.spaces import keeper
from knowledge.models import Fact
from knowledge.rules.ageing import Moments
from knowledge.rules.log import replay
from knowledge.rules.times import ALWAYS
from knowledge.rules.values import Value
from knowledge.store import graph, log, rows, settling
from knowledge.store.catalog import current_catalog
from knowledge.store.ledger import Ledger
from knowledge.store.rows import Row
from knowledge.transfer.pacing import Pacer

FACTS_A_BATCH = 500
OBSERVATIONS_A_BATCH = 20_000


class Difference(NamedTuple):
    stored: Row
    right: Row
    parts: list[str]


def differences(space: Space, *, fix: bool) -> Iterator[Difference]:
    """Reads without the lock, and takes it only to be sure that a write wasn't the cause."""
    pacer = Pacer(keeper(space, "doctor"))
    for ids in _batches(space.pk):
        if suspects := [each.stored.id for each in _compare(space.pk, ids)]:
            with pacer.turn() as ledger:
                found = _compare(space.pk, suspects)
                if fix:
                    _repair(ledger, found)
            yield from found
    while fix and settling.is_settling(space.pk):
        with pacer.turn():
            settling.settle_some(space.pk)


def _batches(space_id: int) -> Iterator[list[int]]:
    sizes = Fact.objects.filter(space_id=space_id).values_list("id", "observation_count")
    last = 0
    while page := list(sizes.filter(id__gt=last).order_by("id")[:FACTS_A_BATCH]):
        batch, weight = [], 0
        for last, observations in page:
            batch.append(last)
            weight += observations
            if weight >= OBSERVATIONS_A_BATCH:
                break
        yield batch


def _compare(space_id: int, ids: list[int]) -> list[Difference]:
    stored = rows.by_id(ids)
    if not stored:
        return []
    kinds = current_catalog(space_id).kinds
    right = {fact_id: copy(row) for fact_id, row in stored.items()}
    for fact_id, whole_log in log.stretches(stored, start_by=ALWAYS).items():
        right[fact_id].held = replay(*whole_log, kinds[right[fact_id].kind])
    for (fact_id, _), value in log.values([(r.id, r.digest) for r in right.values()]).items():
        right[fact_id].value = value
    # Deadlines that are waiting for a worker aren't wrong.
    if not settling.is_settling(space_id):
        settling.recompute(right, kinds)
    digests = dict(Fact.objects.filter(id__in=ids).values_list("id", "digest"))
    return [
        Difference(row, right[row.id], parts)
        for row in stored.values()
        if (parts := _differing(row, digests.get(row.id), right[row.id]))
    ]


def _differing(stored: Row, stored_digest: str | None, right: Row) -> list[str]:
    differs = {
        "fold": stored.held != right.held,
        "digest": stored_digest != right.digest,
        "value": stored.value != right.value and not _are_spellings(stored.value, right.value),
        **{n: getattr(stored.moments, n) != getattr(right.moments, n) for n in Moments._fields},
    }
    return [part for part in differs if differs[part]]


def _are_spellings(one: str, other: str) -> bool:
    """Of one value, such as an object with its keys in two orders."""
    try:
        return Value.of(json.loads(one)).digest == Value.of(json.loads(other)).digest
    except ValueError:
        return False


def _repair(ledger: Ledger, found: list[Difference]) -> None:
    """Only what is derived changes. The log is never written to."""
    space_id, kinds, right = ledger.actor.space_id, ledger.catalog.kinds, [d.right for d in found]
    rows.update(space_id, right, right, kinds)
    graph.rewire((each.stored, each.right) for each in found)
    settling.spread(space_id, [row.id for row in right], kinds)
    # Saving these makes their checkpoints anew.
    for timeline in ledger.by_id([each.right.id for each in found if "fold" in each.parts]):
        timeline.refold_from(ALWAYS)
