"""Taking new sightings into the estimates, in the background. Whoever made them, they count."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, F, OuterRef, QuerySet

from knowledge import clock, sql
from knowledge.accounts.models import Space
from knowledge.learning.evidence import learn
from knowledge.learning.siblings import Families, tell_of_arrivals
from knowledge.learning.state import first_sighted
from knowledge.models import Checker, Demand, Estimate, Fact
from knowledge.rules.addresses import NOTES
from knowledge.rules.belief import is_refuted
from knowledge.rules.times import ALWAYS
from knowledge.store import rows
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.estimates import Paces, Sheet, with_siblings
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row

# These keep the space's lock short.
FACTS_AT_ONCE, SIGHTINGS_AT_ONCE = 200, 400
NEWEST_OF_A_FACT = 100

_FALSE = ""  # Stands for a value that is known to have changed, to who knows what.


class Progress(NamedTuple):
    sequence: int
    seen_at: int  # ALWAYS until it has a dated sighting.
    digest: str
    checker_id: int | None


class Seen(NamedTuple):
    at: int
    digest: str
    polled: bool = True


class Sighting(NamedTuple):
    at: int
    fact_id: int
    changed: bool
    polled: bool


def spaces_with_news() -> QuerySet[Space]:
    sighted = Exists(Fact.objects.filter(space=OuterRef("pk"), unlearnt=True))
    return Space.objects.filter(sighted | Exists(Demand.objects.filter(space=OuterRef("pk"))))


def learn_some(space_id: int) -> bool:
    """Do one short transaction's worth. Return whether there was anything to do."""
    with writing_to(space_id) as revision:
        waiting = Fact.objects.filter(space_id=space_id, unlearnt=True).order_by("id")
        found = rows.by_id(list(waiting.values_list("id", flat=True)[:FACTS_AT_ONCE]))
        if found:
            done = _take_in(space_id, found, catalog_at(space_id, revision), clock.now())
            Fact.objects.filter(id__in=done).update(unlearnt=False)
        return bool(found)


def _take_in(space_id: int, found: dict[int, Row], catalog: Catalog, now: int) -> list[int]:
    known = Estimate.objects.filter(pk__in=found).values_list("pk", *Progress._fields)
    before = {fact_id: Progress(*progress) for fact_id, *progress in known}
    logs = _unread_logs(list(found))
    done, estimates, gone = [], [], []
    sightings: list[Sighting] = []
    competing: Counter[int | None] = Counter()
    for fact_id, row in sorted(found.items()):
        if len(sightings) > SIGHTINGS_AT_ONCE:
            break
        done.append(fact_id)
        earlier = before.get(fact_id)
        competing[earlier and earlier.checker_id] -= 1
        if row.held is None or row.inputs:
            gone.append(fact_id)
            continue
        first_at, seen, progress = _read_on(row, earlier, logs[fact_id], catalog.budget_for(row))
        sightings += seen
        competing[progress.checker_id] += 1
        estimates.append((row, first_at, progress))

    Estimate.objects.filter(pk__in=gone).delete()
    _store_progress(space_id, estimates, now)
    for checker_id, more in competing.items():
        budgets = Checker.objects.filter(pk=checker_id or 0)
        budgets.update(competing=F("competing") + more)
        budgets.filter(plan_at__gt=0).update(plan_at=0)
    if estimates:
        ids = [row.id for row, *_ in estimates]
        new = [each for each in ids if each not in before]
        arrived_at = max((at for row, at, _ in estimates if row.id not in before), default=now)
        sheet = Sheet(space_id, with_siblings(ids), catalog.kinds, now)
        _update(sheet, ids, new, arrived_at, sightings)
    return done


def _unread_logs(ids: list[int]) -> dict[int, list[Seen]]:
    """Each one's newest times and digests, oldest first, apart from late and undone ones."""
    test, param = sql.among(ids)
    log = sql.join_by_index(
        "knowledge_observation", "o", "fact_id = mark.marked AND observed_at >= mark.since"
    )
    query = f"""
        WITH mark AS MATERIALIZED (
            SELECT f.id AS marked, COALESCE(e.seen_at, {ALWAYS}) AS since,
                COALESCE(e.sequence, 0) AS beyond
            FROM knowledge_fact f LEFT JOIN knowledge_estimate e ON e.fact_id = f.id
            WHERE f.id {test}
        )
        SELECT fact_id, observed_at, digest, type, role FROM (
            SELECT o.fact_id, o.observed_at, o.digest, o.type, o.role, ROW_NUMBER() OVER (
                PARTITION BY o.fact_id ORDER BY o.observed_at DESC, o.sequence DESC
            ) AS place
            FROM mark {log}
            WHERE o.sequence > mark.beyond AND o.type IN ('value', 'confirm', 'refute')
                AND o.basis <> 'unknown'
                AND NOT EXISTS (SELECT 1 FROM knowledge_operation WHERE undoes_id = o.operation_id)
        ) newest WHERE place <= {NEWEST_OF_A_FACT} ORDER BY fact_id, place DESC
    """
    logs = defaultdict(list)
    for fact_id, at, digest, type, role in sql.rows(query, [param]):
        logs[fact_id].append(Seen(at, _FALSE if type == "refute" else digest, role == "checker"))
    return logs


def _read_on(
    row: Row, earlier: Progress | None, log: list[Seen], budget: int | None
) -> tuple[int, list[Sighting], Progress]:
    """When it was first seen, its sightings since `earlier`, and how far that has got."""
    assert row.held
    if earlier and earlier.seen_at > ALWAYS:
        at, digest = earlier.seen_at, earlier.digest
    elif row.held.basis == "unknown" and not (log or row.asked_at):
        # It may be any age, so what its first check finds says nothing of how fast it changes.
        return row.held.checked_at, [], Progress(row.observation_count, ALWAYS, row.digest, budget)
    else:
        (at, digest, _), *log = log or [Seen(row.held.checked_at, row.digest)]
    holds = _FALSE if is_refuted(row.held.evidence) else row.digest
    # A check of a source that dates its own values may leave nothing new in the log.
    if row.asked_at > (log[-1].at if log else at):
        log = [*log, Seen(row.asked_at, holds)]
    first_at, sightings = at, []
    for seen_at, seen, polled in log:
        if seen_at > at:
            sightings.append(Sighting(seen_at, row.id, digest not in (_FALSE, seen), polled))
        at, digest = seen_at, seen
    return first_at, sightings, Progress(row.observation_count, at, holds, budget)


def _store_progress(space_id: int, estimates: list[tuple[Row, int, Progress]], now: int) -> None:
    states = first_sighted([first_at for _, first_at, _ in estimates], now)
    sql.insert(
        "knowledge_estimate AS e",
        "fact_id, space_id, kind, family, draw, sequence, seen_at, digest, checker_id, due, state",
        [
            (
                row.id,
                space_id,
                row.kind,
                _family(space_id, row),
                random.getrandbits(31),
                *progress,
                now,
                state.tobytes(),
            )
            for (row, _, progress), state in zip(estimates, states, strict=True)
        ],
        f"""ON CONFLICT (fact_id) DO UPDATE SET kind = excluded.kind, sequence = excluded.sequence,
            seen_at = excluded.seen_at, digest = excluded.digest,
            checker_id = excluded.checker_id,
            state = CASE WHEN e.seen_at = {ALWAYS} AND excluded.seen_at > {ALWAYS}
                THEN excluded.state ELSE e.state END""",
    )


def _family(space_id: int, row: Row) -> int:
    """Loose notes have nothing to do with each other."""
    whole = row.address if row.address.entity == NOTES else row.address._replace(key="")
    return int(whole.locator(space_id)[:15], 16)


def _update(
    sheet: Sheet, ids: list[int], new: list[int], arrived_at: int, sightings: list[Sighting]
) -> None:
    families, moved = Families(sheet.families), [sheet.rows_of(ids)]
    if new:
        moved.append(tell_of_arrivals(sheet.facts, families, sheet.rows_of(new), arrived_at))
    for batch in _without_repeats(sorted(sightings)):
        times, seen, changed, polled = zip(*batch, strict=True)
        moved.append(
            learn(
                sheet.facts,
                families,
                sheet.rows_of(seen),
                np.array(changed),
                np.array(times, float),
                np.array(polled),
            )
        )
    touched, paces = np.unique(np.concatenate(moved)), Paces(sheet.now)
    sheet.date(touched, paces)
    sheet.save(touched)
    sheet.save_pools()
    paces.save()


def _without_repeats(sightings: list[Sighting]) -> Iterator[list[Sighting]]:
    batch: dict[int, Sighting] = {}
    for each in sightings:
        if each.fact_id in batch:
            yield list(batch.values())
            batch = {}
        batch[each.fact_id] = each
    if batch:
        yield list(batch.values())
