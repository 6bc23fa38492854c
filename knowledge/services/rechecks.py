"""Adding to the queue of rechecks. The `checkers` package takes from it."""

import math
import random
import zlib
from collections.abc import Iterable, Mapping

from knowledge import clock, sql
from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError
from knowledge.models import Checker, Recheck
from knowledge.requests import Action
from knowledge.rules.ageing import CHECK_AFTER
from knowledge.rules.reading import Judge
from knowledge.rules.times import ALWAYS
from knowledge.services.actions import aim
from knowledge.store import rows
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row

SCHEDULED_AT_ONCE = 1000
FEWEST_FOR_READS = 20

_UNTRIED = (False, "", 0, 0, "")
# A repeat joins the open row. Only an explicit request cuts a backoff short.
_MERGE = f"""
    ON CONFLICT (fact_id) DO UPDATE SET
        checker_id = excluded.checker_id, request = excluded.request, awaits_inputs = FALSE,
        priority = CASE WHEN excluded.priority < r.priority THEN excluded.priority
            ELSE r.priority END,
        requested_at = CASE WHEN excluded.priority = {Recheck.Priority.ASKED}
                OR (excluded.priority < r.priority AND r.leased_until = 0)
            THEN excluded.requested_at ELSE r.requested_at END,
        not_before = CASE WHEN excluded.not_before < r.not_before AND (
                r.failures = 0 OR excluded.priority = {Recheck.Priority.ASKED}
                OR excluded.checker_id <> r.checker_id
            ) THEN excluded.not_before ELSE r.not_before END
"""


def shared_parts(row: Row, shared_by: Iterable[str]) -> tuple[str, ...]:
    """Facts of one checker that are alike in this are settled by one request."""
    return tuple(row.check_args if p == "args" else getattr(row.address, p) for p in shared_by)


def ask_for_recheck(actor: Actor, action: Action) -> None:
    """Put a fact first in the queue; for an answer, all that it rests on."""
    actor.require(Scope.WRITE)
    with open_ledger(actor) as ledger:
        timeline, held, _ = aim(ledger, action)
        if ask_first(ledger, [timeline.row.id]):
            return
    if held.pinned:
        raise ConflictError("A pinned fact is never rechecked. Unpin it first.")
    raise ConflictError(
        f"Nothing rechecks this: the kind {timeline.row.kind} has no checker, and no write named "
        "one. Set one, or confirm the value yourself."
    )


def ask_first(ledger: Ledger, fact_ids: list[int]) -> int:
    wanted = [(row, ledger.now) for row in rows.with_support(fact_ids).values()]
    return _enqueue(ledger.catalog, wanted, Recheck.Priority.ASKED, ledger.now)


def worth_rechecking(judge: Judge[Row], fact_id: int) -> dict[int, int]:
    """What is at fault in a reading and has a checker, each with its `recorded_at`."""
    return {
        row.id: row.recorded_at
        for row in (judge.nodes[each] for each in judge.at_fault(fact_id))
        if row.checker_name(judge.kinds) and row.rest_until <= judge.at
    }


def queue_for_readers(space_id: int, seen: Mapping[int, int]) -> None:
    """Queue what `worth_rechecking` found."""
    with writing_to(space_id) as revision:
        now = clock.now()
        # One that has been written since may be exactly the check that the reader asked for.
        wanted = [
            (row, now) for row in rows.by_id(seen).values() if row.recorded_at == seen[row.id]
        ]
        catalog = catalog_at(space_id, revision)
        _enqueue(catalog, _affordable(catalog, wanted, now), Recheck.Priority.READ, now)


def share_for_reads(budget: int) -> int:
    """Left to themselves, reads would spend a whole budget on whatever is asked for first."""
    return min(max(FEWEST_FOR_READS, budget // 4), math.ceil(0.8 * budget))


def _affordable(catalog: Catalog, wanted: list[tuple[Row, int]], now: int) -> list[tuple[Row, int]]:
    budgets = {row.id: each for row, _ in wanted if (each := catalog.budget_for(row))}
    if not budgets:
        return wanted
    queued = set(Recheck.objects.filter(pk__in=budgets).values_list("pk", flat=True))
    refused: set[int] = set()
    for checker in Checker.objects.filter(pk__in=budgets.values()):
        checker.turn_to(now)
        new = [each for each in budgets if budgets[each] == checker.pk and each not in queued]
        room = max(share_for_reads(checker.budget or 0) - checker.spent_on_reads, 0)
        refused.update(new[room:])
        if room and new:
            checker.spent_on_reads += len(new[:room])
            checker.save(update_fields=["budget_day", "budget_spent", "spent_on_reads"])
    return [(row, at) for row, at in wanted if row.id not in refused]


def queue_planned(catalog: Catalog, chosen: Iterable[Row], now: int) -> None:
    _enqueue(catalog, [(row, now) for row in chosen], Recheck.Priority.SCHEDULED, now)


def queue_scheduled() -> int:
    """Queue answers whose inputs have changed, and facts that will soon turn stale."""
    query = """
        SELECT space_id, id FROM knowledge_fact WHERE check_at <= %s ORDER BY check_at LIMIT %s
    """
    due = sql.rows(query, [clock.now(), SCHEDULED_AT_ONCE])
    for space_id in {space_id for space_id, _ in due}:
        test, ids = sql.among([fact_id for space, fact_id in due if space == space_id])
        with writing_to(space_id) as revision:
            now, catalog = clock.now(), catalog_at(space_id, revision)
            found = sql.rows(f"SELECT id, check_at FROM knowledge_fact WHERE id {test}", [ids])
            times = {fact_id: at for fact_id, at in found if at is not None and at <= now}
            still_due = [r for r in rows.by_id(times).values() if not catalog.budget_for(r)]
            repairs = [(row, now) for row in still_due if times[row.id] == ALWAYS]
            rest = [(r, _jittered(r, times[r.id])) for r in still_due if times[r.id] > ALWAYS]
            _enqueue(catalog, repairs, Recheck.Priority.REPAIR, now)
            _enqueue(catalog, rest, Recheck.Priority.SCHEDULED, now)
            if times:
                test, ids = sql.among(times)
                sql.execute(f"UPDATE knowledge_fact SET check_at = NULL WHERE id {test}", [ids])
    return len(due)


def _jittered(row: Row, check_at: int) -> int:
    """Spread over the first half of the time that is left before it turns stale."""
    if row.held is None or check_at in (row.held.valid_until, row.rest_until):
        return check_at
    left = (check_at - row.held.checked_at) * (1 - CHECK_AFTER) / CHECK_AFTER
    return check_at + int(random.random() * left / 2)


def _enqueue(catalog: Catalog, wanted: Iterable[tuple[Row, int]], priority: int, now: int) -> int:
    jobs = []
    for row, not_before in wanted:
        if name := row.checker_name(catalog.kinds):
            checker, request = catalog.checkers[name], None
            if checker.shared_by is not None:
                request = zlib.crc32(
                    repr((checker.id, shared_parts(row, checker.shared_by))).encode()
                )
            jobs.append((row.id, checker.id, int(priority), now, not_before, request, *_UNTRIED))
    sql.insert(
        "knowledge_recheck AS r",
        "fact_id, checker_id, priority, requested_at, not_before, request, awaits_inputs, lease, "
        "leased_until, failures, error",
        jobs,
        _MERGE,
    )
    return len(jobs)
