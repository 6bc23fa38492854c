"""Rows of the log that stand for a run of confirmations.

Such a row is the run's first confirmation, which is also the first of them to have arrived, and no
observation in force lies within its span. So a query that asks only which value was seen from
when, or what had arrived by when, can take it for an ordinary row.

A query for runs adds 0 to `observed_at`, lest the database walk the whole log by that index.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from heapq import heappop, heappush
from typing import Any

from django.db.models import F, QuerySet

from knowledge import sql
from knowledge.models import Observation
from knowledge.rules.runs import COLUMNS, Confirmation, Run, Voice
from knowledge.rules.times import DAY

# A confirmation that stated a time further ahead keeps its row, where an index finds it.
FURTHEST_AHEAD = DAY

Columns = dict[str, Any]

_SHARED = "fact_id, digest, derivation, operation_id, pins, corrects"
_OWN = ", ".join([*COLUMNS, "run_until", "run_length", "run"])


def load(row_id: int) -> Run:
    [(packed,)] = sql.rows("SELECT run FROM knowledge_observation WHERE id = %s", [row_id])
    return Run.unpack(packed)


def merge(row_ids: list[int], confirmations: list[Confirmation]) -> None:
    """Have the first of these rows stand for them all."""
    test, others = sql.among(row_ids[1:])
    sql.execute(f"DELETE FROM knowledge_observation WHERE id {test}", [others])
    _rewrite(row_ids[0], confirmations)


def part_at(arrivals: Mapping[int, Collection[int]]) -> None:
    """Cut the runs that new observations have landed in, given those times by fact."""
    if not arrivals:
        return
    times = [at for each in arrivals.values() for at in each]
    test, ids = sql.among(arrivals)
    query = f"""
        SELECT id, fact_id, observed_at, run_until FROM knowledge_observation
        WHERE fact_id {test} AND run_until > %s AND observed_at + 0 <= %s
    """
    for row_id, fact_id, since, until in sql.rows(query, [ids, min(times), max(times)]):
        if inside := [at for at in arrivals[fact_id] if since <= at < until]:
            first, *others = _cut(load(row_id), inside)
            _rewrite(row_id, first)
            sql.execute_many(
                f"""INSERT INTO knowledge_observation ({_SHARED}, {_OWN})
                SELECT {_SHARED}{", %s" * len(_own(first))} FROM knowledge_observation
                WHERE id = %s""",
                [(*_own(piece), row_id) for piece in others],
            )


def stating(fact_id: int, stated_at: int) -> Iterator[tuple[str, Voice]]:
    """The digest and writer of each confirmation in a run whose time was clamped from this."""
    query = """
        SELECT digest, run FROM knowledge_observation
        WHERE fact_id = %s AND run_until >= %s AND observed_at + 0 <= %s
    """
    for digest, packed in sql.rows(query, [fact_id, stated_at - FURTHEST_AHEAD, stated_at]):
        yield from ((digest, voice) for voice in Run.unpack(packed).stating(stated_at))


def newest_times(fact_id: int, until: int, limit: int) -> list[int]:
    """When the last observations up to `until` were made, newest first."""
    past = Observation.objects.filter(fact_id=fact_id, observed_at__lte=until)
    times: list[int] = []
    for at, packed in past.order_by("-observed_at").values_list("observed_at", "run")[:limit]:
        if packed and len(times) < limit:
            run = Run.unpack(packed)
            times += run.times[: run.count_until(until)][::-1]
        else:
            times.append(at)
    return times[:limit]


def overlapping(rows: QuerySet[Observation, Any], since: int, until: int) -> QuerySet[Any]:
    """Those that stand for anything observed from `since` to `until`, in the log's order."""
    begun_before = rows.alias(begun=F("observed_at") + 0).filter(
        run_until__gte=since, begun__lt=since
    )
    within = rows.filter(observed_at__range=(since, until))
    return within.union(begun_before, all=True).order_by("fact_id", "observed_at", "sequence")


def unthinned(rows: Iterable[Any]) -> Iterator[Columns]:
    """Every observation that these rows stand for, as if each still had its own.

    They are dicts, in the log's order, that have `fact_id`, `observed_at`, `sequence` and `run`.
    """
    waiting: list[tuple[tuple[int, int, int], Columns]] = []
    for row in rows:
        # A run may span rows that were undone, or the other way round.
        while waiting and waiting[0][0] < _place(row):
            yield heappop(waiting)[1]
        if packed := row.pop("run"):
            for confirmation in Run.unpack(packed):
                own = row | confirmation.columns()
                heappush(waiting, (_place(own), own))
        else:
            yield row
    while waiting:
        yield heappop(waiting)[1]


def _place(row: Columns) -> tuple[int, int, int]:
    return row["fact_id"], row["observed_at"], row["sequence"]


def _cut(run: Run, times: list[int]) -> list[list[Confirmation]]:
    cuts = {0, *map(run.count_until, times)}
    pieces: list[list[Confirmation]] = []
    for index, confirmation in enumerate(run):
        if index in cuts or not confirmation.arrived_after(pieces[-1][0]):
            pieces.append([])
        pieces[-1].append(confirmation)
    return pieces


def _rewrite(row_id: int, confirmations: list[Confirmation]) -> None:
    sql.update_by_id("knowledge_observation", _OWN.split(", "), [(*_own(confirmations), row_id)])


def _own(confirmations: list[Confirmation]) -> sql.Row:
    first, last = confirmations[0].columns().values(), confirmations[-1]
    if len(confirmations) == 1:
        return *first, None, None, None
    return *first, last.observed_at, len(confirmations), Run.of(confirmations).pack()
