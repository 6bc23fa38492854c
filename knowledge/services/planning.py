"""Spending a checker's budget, evenly through the day, where it prevents the most wrong answers."""

from collections import Counter

import numpy as np
from django.db.models import QuerySet

from knowledge import clock, sql
from knowledge.learning import schedule
from knowledge.learning.state import Records
from knowledge.models import Checker, Estimate, Recheck
from knowledge.reads.upkeep import may_ask
from knowledge.rules.times import DAY, HOUR, MINUTE, SECOND
from knowledge.services.rechecks import queue_planned
from knowledge.store import rows
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.estimates import Paces, Sheet
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row

MOST_QUEUED = 500
READS_AT_ONCE = 1000
# However ample the budget, a fact isn't checked again within this share of its fresh life.
SOONEST_SHARE, LONGEST_SOONEST = 0.1, HOUR

_HEAR = """
    DELETE FROM knowledge_demand
    WHERE id IN (SELECT id FROM knowledge_demand WHERE space_id = %s ORDER BY id LIMIT %s)
    RETURNING fact_id, reads
"""


def budgets_to_plan(now: int) -> QuerySet[Checker]:
    return Checker.objects.filter(plan_at__lte=now)


def hear_some(space_id: int) -> bool:
    """Take recent reads into the estimates. Return whether there were any."""
    with writing_to(space_id) as revision:
        reads: Counter[int] = Counter()
        for fact_id, count in sql.rows(_HEAR, [space_id, READS_AT_ONCE]):
            reads[fact_id] += count
        if not reads:
            return False
        reads, now = _with_what_they_rest_on(reads), clock.now()
        sheet, paces = Sheet(space_id, reads, catalog_at(space_id, revision).kinds, now), Paces(now)
        for checker_id in set(sheet.checkers.tolist()) - {0}:
            its = np.flatnonzero(sheet.checkers == checker_id)
            states = sheet.facts.states.take(its)
            counts = np.array([reads[each] for each in sheet.ids[its].tolist()], float)
            in_demand = schedule.take_reads(states, counts, paces.of(checker_id), now)
            sheet.facts.states.put(its, states)
            sheet.date(its[in_demand], paces)
            sheet.save(its)
        paces.save()
        return True


def plan(space_id: int, checker_id: int) -> int:
    """Queue the next batch, if the day's share of the budget allows one. Return its size."""
    with writing_to(space_id) as revision:
        now = clock.now()
        checker = Checker.objects.filter(pk=checker_id).first()
        if checker is None or not checker.budget:
            return 0
        checks, chosen = _to_spend(checker, checker.budget, now), 0
        if checks > 0 and checker.competing:
            chosen = _queue_the_best(checker, checks, catalog_at(space_id, revision), now)
        # Learning from a result brings this forward again.
        pause = 0 if 0 < chosen < checks else min(max(DAY // checker.budget, SECOND), MINUTE)
        Checker.objects.filter(pk=checker_id).update(plan_at=now + pause)
        return chosen


def in_hand(checker: Checker, budget: int, now: int) -> int:
    """What is unspent of the share of its budget that the day has earned so far."""
    checker.turn_to(now)
    return budget * (now % DAY) // DAY + 1 - checker.budget_spent


def _to_spend(checker: Checker, budget: int, now: int) -> int:
    if not may_ask(checker, now):
        return 0
    waiting = Recheck.objects.filter(checker=checker, leased_until__lte=now, not_before__lte=now)
    queued = waiting.filter(priority__in=Recheck.Priority.values)[:MOST_QUEUED].count()
    return min(in_hand(checker, budget, now), MOST_QUEUED) - queued


def _queue_the_best(checker: Checker, checks: int, catalog: Catalog, now: int) -> int:
    paces = Paces(now)
    pace = paces.of(checker.pk)
    sheet = Sheet(checker.space_id, _shortlist(checker, pace, checks), catalog.kinds, now)
    found = rows.by_id(sheet.ids.tolist())
    # A job left with a former checker may never be done, so choosing its fact takes it over.
    jobs = Recheck.objects.filter(pk__in=found).values_list("pk", "checker_id")
    queued = {fact_id for fact_id, checker_id in jobs if checker_id == checker.pk}
    # What is queued is dated again when its result is learnt from.
    after_its_result = now + int(pace["lap"][0])
    for place, row in enumerate(found[each] for each in sheet.ids.tolist()):
        is_taken = row.id in queued or catalog.budget_for(row) != checker.pk
        sheet.due[place] = after_its_result if is_taken else _soonest(row, catalog)
    free = np.flatnonzero(sheet.due <= now)
    chosen = free[:0]
    if len(free):
        candidates = sheet.facts.take(free)
        best, sheet.due[free] = schedule.plan(candidates, pace, checks, now)
        sheet.facts.states.put(free, candidates.states)
        chosen = free[best]
    sheet.due[chosen] = after_its_result
    sheet.save(np.arange(len(sheet.ids)))
    paces.save()
    queue_planned(catalog, [found[each] for each in sheet.ids[chosen].tolist()], now)
    return len(chosen)


def _shortlist(checker: Checker, pace: Records, checks: int) -> set[int]:
    sizes = schedule.sizes(checks)
    competing = Estimate.objects.filter(checker=checker).values_list("pk", flat=True)
    by_id = competing.order_by("pk")
    in_turn = list(by_id.filter(pk__gt=int(pace["turn"][0]))[: sizes.in_turn])
    in_turn += by_id[: sizes.in_turn - len(in_turn)]
    pace["turn"] = in_turn[-1] if in_turn else 0
    return {*competing.order_by("due")[: sizes.earliest], *in_turn}


def _soonest(row: Row, catalog: Catalog) -> int:
    assert row.held
    fresh_for = min(catalog.kinds[row.kind].lifetime(row.digest).fresh_for, row.held.ttl)
    gap = max(min(int(fresh_for * SOONEST_SHARE), LONGEST_SOONEST), SECOND)
    seen_at = (
        row.asked_at if row.held.basis == "unknown" else max(row.held.checked_at, row.asked_at)
    )
    return max(min(seen_at + gap, max(row.held.valid_until, row.asked_at + gap)), row.rest_until)


def _with_what_they_rest_on(reads: Counter[int]) -> Counter[int]:
    test, ids = sql.among(reads)
    step = sql.join_by_index("knowledge_dependency", "d", "answer_id = beneath.reached")
    query = f"""
        WITH RECURSIVE beneath(origin, reached) AS (
            SELECT answer_id, input_id FROM knowledge_dependency WHERE answer_id {test}
            UNION
            SELECT origin, d.input_id FROM beneath {step}
        )
        SELECT origin, reached FROM beneath
    """
    total = reads.copy()
    for answer_id, input_id in sql.rows(query, [ids]):
        total[input_id] += reads[answer_id]
    return total
