"""The estimated chance that a fact is still true, and how long a kind's facts last."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from knowledge import clock, sql
from knowledge.learning import lifetimes
from knowledge.learning.lifetimes import Suggestion
from knowledge.learning.pools import POOL
from knowledge.learning.state import unpack
from knowledge.models import Estimate, Pool
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import ALWAYS
from knowledge.store.catalog import current_catalog
from knowledge.store.estimates import Sheet
from knowledge.store.rows import Row

SAMPLED = 500


def chances_by_id(space_id: int, ids: Collection[int]) -> dict[int, float]:
    """Only for those whose kinds have a history."""
    if not (ids and _has_any_history(space_id)):
        return {}
    now, seen_at = clock.now(), _last_seen(ids)
    sheet = Sheet(space_id, seen_at, current_catalog(space_id).kinds, now)
    states, found = sheet.facts.states, sheet.ids.tolist()
    # The latest sighting may be unlearnt as yet, or one that was learnt may have been undone.
    latest = np.array([seen_at[each] for each in found], float)
    moved = latest != states["checked_at"]
    states["checked_at"][moved] = states["open_from"][moved] = latest[moved]
    states["alarm"][moved] = 0
    chances = lifetimes.chance_still_true(sheet.facts, now).tolist() if found else []
    return {
        each: chance for each, chance in zip(found, chances, strict=True) if not math.isnan(chance)
    }


def chances(space_id: int, found: Sequence[tuple[Judge[Row], Reading]]) -> list[float | None]:
    """An answer's is that of all the facts beneath it, taken as independent."""
    beneath = [_ageing_facts(judge, reading) for judge, reading in found]
    known = chances_by_id(space_id, {row.id for facts in beneath for row in facts})
    return [
        math.prod(known[row.id] for row in facts)
        if facts and all(row.id in known for row in facts)
        else None
        for facts in beneath
    ]


def suggestion_for(space_id: int, kind: str) -> Suggestion | None:
    of_kind = Estimate.objects.filter(space_id=space_id, kind=kind).order_by("draw")
    sample = list(of_kind.values_list("pk", flat=True)[:SAMPLED])
    return lifetimes.suggest(
        Sheet(space_id, sample, current_catalog(space_id).kinds, clock.now()).facts
    )


def _last_seen(ids: Collection[int]) -> dict[int, int]:
    """Not for the undated, nor the disputed, whose last check may be what disputes them."""
    test, param = sql.among(ids)
    query = f"""
        SELECT f.id, f.checked_at, f.asked_at
        FROM knowledge_fact f JOIN knowledge_estimate e ON e.fact_id = f.id
        WHERE f.id {test} AND e.seen_at > {ALWAYS} AND NOT EXISTS (
            SELECT 1 FROM knowledge_proposal WHERE fact_id = f.id AND status = 'open'
        )
    """
    return {
        fact_id: max(checked_at, asked_at or ALWAYS)
        for fact_id, checked_at, asked_at in sql.rows(query, [param])
    }


def _ageing_facts(judge: Judge[Row], reading: Reading) -> list[Row]:
    """None at all where there is nothing to estimate: it is known to be out, or it has no date."""
    if any(culprit.reason != "expired" for culprit in reading.because):
        return []
    support = [judge.nodes[each] for each in judge.support(reading.node.id)]
    facts = [row for row in support if row.held and not row.inputs and not row.held.pinned]
    has_ended = any(row.held and row.held.valid_until <= judge.at for row in support)
    is_undated = any(row.held and row.held.basis == "unknown" for row in facts)
    return [] if has_ended or is_undated else facts


def _has_any_history(space_id: int) -> bool:
    states = Pool.objects.filter(space_id=space_id).values_list("state", flat=True)
    return bool(lifetimes.has_history(unpack(states, POOL)).any())
