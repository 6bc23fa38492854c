"""The estimated chance that a fact is still true, and how long a kind's facts last."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from knowledge import clock
from knowledge.learning import lifetimes
from knowledge.learning.lifetimes import Suggestion
from knowledge.learning.pools import POOL
from knowledge.learning.state import unpack
from knowledge.models import Estimate, Pool
from knowledge.rules.reading import Judge, Reading
from knowledge.store.catalog import current_catalog
from knowledge.store.estimates import Sheet
from knowledge.store.rows import Row

SAMPLED = 500


def chances_by_id(
    space_id: int, ids: Collection[int], seen_at: dict[int, int] | None = None
) -> dict[int, float]:
    """Only for those whose kinds have a history. `seen_at` has sightings that may be unlearnt."""
    if not (ids and _has_any_history(space_id)):
        return {}
    now = clock.now()
    sheet = Sheet(space_id, ids, current_catalog(space_id).kinds, now)
    states, found = sheet.facts.states, sheet.ids.tolist()
    if seen_at:
        latest = np.array([seen_at[each] for each in found], float)
        newer = latest > states["checked_at"]
        states["checked_at"][newer] = states["open_from"][newer] = latest[newer]
        states["alarm"][newer] = 0
    chances = lifetimes.chance_still_true(sheet.facts, now).tolist() if found else []
    return {
        each: chance for each, chance in zip(found, chances, strict=True) if not math.isnan(chance)
    }


def chances(space_id: int, found: Sequence[tuple[Judge[Row], Reading]]) -> list[float | None]:
    """An answer's is that of all the facts beneath it, taken as independent."""
    beneath = [_ageing_facts(judge, reading) for judge, reading in found]
    seen_at = {row.id: row.held.checked_at for facts in beneath for row in facts if row.held}
    known = chances_by_id(space_id, seen_at, seen_at)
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
