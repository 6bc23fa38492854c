"""Taking work from the queue, under a lease that runs out if the worker dies.

A lease is one of a checker's lanes: its requests are made one after another.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import NamedTuple

from checkers.interface import CheckerType
from checkers.jobs import Job, jobs_for
from checkers.registry import definition_of
from knowledge import clock, sql
from knowledge.models import Checker, Recheck
from knowledge.reads.lookup import judge_now
from knowledge.reads.upkeep import budget_left, may_ask
from knowledge.rules.reading import Judge
from knowledge.rules.times import HOUR, SECOND, parse_duration
from knowledge.services.planning import in_hand
from knowledge.services.rechecks import queue_for_readers, shared_parts, worth_rechecking
from knowledge.store import rows
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row

LEASE_MARGIN = 10 * SECOND
MOST_IN_ONE_REQUEST = 500
# An answer lets checks of its inputs finish first, but not for longer than this.
LONGEST_GATHERING = 10 * SECOND

_QUEUED = "SELECT r.fact_id, r.priority, r.requested_at, r.request FROM knowledge_recheck r"
# Naming the priorities lets the index skip all that is not yet due.
_WAITING = f"""
    r.checker_id = %s AND r.priority IN {tuple(Recheck.Priority.values)}
    AND r.not_before <= %s AND r.leased_until <= %s
"""


class Queued(NamedTuple):
    id: int
    priority: int
    requested_at: int
    request: int | None


class Claim(NamedTuple):
    """There may be no requests, if what was first in the queue is no longer wanted."""

    checker: Checker
    definition: CheckerType
    lease: str
    started_at: int
    requests: list[list[Job]]

    @property
    def jobs(self) -> list[Job]:
        return [job for request in self.requests for job in request]


def waiting(
    checker: Checker, now: int, limit: int, subjects: list[str] | None = None
) -> list[Queued]:
    whose, params = "", []
    if subjects is not None:
        test, param = sql.among(subjects)
        whose = f"AND EXISTS (SELECT 1 FROM knowledge_fact WHERE id = r.fact_id AND subject {test})"
        params = [param]
    query = f"{_QUEUED} WHERE {_WAITING} {whose} ORDER BY r.priority, r.not_before LIMIT %s"
    return [
        Queued(*each) for each in sql.many_rows(query, [checker.pk, now, now, *params, limit], 4)
    ]


def free_lanes(checker: Checker, now: int) -> int:
    """How many more requests it may have under way, across all workers."""
    if not may_ask(checker, now):
        return 0
    # Otherwise an hour's outage would spend a small budget's whole day on probes.
    if checker.probes and checker.budget and in_hand(checker, checker.budget, now) <= 0:
        return 0
    query = """
        SELECT COUNT(DISTINCT lease) FROM knowledge_recheck
        WHERE checker_id = %s AND leased_until > 0 AND leased_until > %s
    """
    lanes = 1 if checker.probes else checker.settings["concurrency"]
    return int(max(lanes - sql.rows(query, [checker.pk, now])[0][0], 0))


def claim(
    space_id: int, checker_id: int, requests: int = 1, subjects: list[str] | None = None
) -> Claim | None:
    with writing_to(space_id):
        checker = Checker.objects.select_related("space").filter(pk=checker_id).first()
        now = clock.now()
        if checker is None or not (free := free_lanes(checker, now)):
            return None
        definition = definition_of(checker)
        # A budget is spent as jobs are claimed, so none is claimed that might be handed back.
        one_only = checker.probes or definition.checks_per_day
        most = 1 if one_only or requests == 1 else _fair_share(checker, now, requests, free)
        first = _probe(checker, now) or waiting(checker, now, most, subjects)
        if not first:
            return None
        # Someone may be waiting for an urgent one, so the schedule's don't share its claim.
        first = [job for job in first if job.priority == first[0].priority]
        room = int(min(budget_left(checker, now), MOST_IN_ONE_REQUEST))
        alike = sorted(set(_sharing_requests(checker, first, now, room)) - set(first))
        jobs = _ready(checker, first + alike[: room - 1])

        lease = secrets.token_hex(16)
        if jobs:
            test, ids = sql.among([job.row.id for job in jobs])
            sql.execute(
                f"""UPDATE knowledge_recheck
                SET lease = %s, leased_until = %s, awaits_inputs = FALSE
                WHERE fact_id {test} AND leased_until <= %s""",
                [lease, now + parse_duration(definition.timeout) + LEASE_MARGIN, ids, now],
            )
        if definition.checks_per_day:
            checker.turn_to(now)
            checker.budget_spent += len(jobs)
            checker.save(update_fields=["budget_day", "budget_spent", "spent_on_reads"])
        return Claim(checker, definition, lease, now, _by_request(checker, jobs))


def release(lease: str, fact_ids: Collection[int]) -> None:
    """Put claimed jobs back, to be checked anew."""
    if fact_ids:
        test, ids = sql.among(fact_ids)
        sql.execute(
            f"""UPDATE knowledge_recheck SET lease = '', leased_until = 0
            WHERE fact_id {test} AND lease = %s""",
            [ids, lease],
        )


def _fair_share(checker: Checker, now: int, requests: int, free: int) -> int:
    """Twice an even share among the lanes under way, this one and one more."""
    lanes = min(checker.settings["concurrency"] - free + 2, checker.settings["concurrency"])
    query = f"SELECT COUNT(*) FROM (SELECT 1 FROM knowledge_recheck r WHERE {_WAITING} LIMIT %s) w"
    [(count,)] = sql.rows(query, [checker.pk, now, now, requests * lanes // 2])
    return int(min(2 * count // lanes + 1, requests))


def _probe(checker: Checker, now: int) -> list[Queued]:
    """It may be only some jobs that fail. So from the far end of the queue, then each in turn."""
    if not checker.probes:
        return []
    query = f"""
        {_QUEUED} WHERE {_WAITING} ORDER BY r.failures > 0,
            CASE WHEN r.failures = 0 THEN -r.not_before ELSE r.not_before END LIMIT 1
    """
    return [Queued(*each) for each in sql.rows(query, [checker.pk, now, now])]


def _sharing_requests(checker: Checker, first: list[Queued], now: int, limit: int) -> list[Queued]:
    requests = {each.request for each in first if each.request is not None}
    if not requests:
        return []
    test, param = sql.among(requests)
    # One that only waits out its jitter comes along; one that is backing off doesn't.
    query = f"""
        {_QUEUED} WHERE r.request {test} AND r.checker_id + 0 = %s AND r.leased_until <= %s
            AND (r.not_before <= %s OR r.failures = 0) LIMIT %s
    """
    return [Queued(*each) for each in sql.many_rows(query, [param, checker.pk, now, now, limit], 4)]


def _by_request(checker: Checker, jobs: list[Job]) -> list[list[Job]]:
    requests: dict[Hashable, list[Job]] = defaultdict(list)
    for job in jobs:
        parts = checker.shared_by
        requests[job.row.id if parts is None else shared_parts(job.row, parts)].append(job)
    return list(requests.values())


def _ready(checker: Checker, queued: list[Queued]) -> list[Job]:
    """Drop what has been confirmed, pinned or given another checker since it was queued."""
    judge = judge_now(checker.space_id, [each.id for each in queued])
    ready, dropped = [], []
    for job in queued:
        row = judge.nodes[job.id]
        if row.inputs:
            row.note_inputs([judge.nodes[each].digest for each, _ in row.inputs], judge.kinds)
        if row.checker_name(judge.kinds) != checker.name or not _is_due(checker, judge, row, job):
            dropped.append(row)
        elif not (row.inputs and _must_wait(checker, judge, job)):
            ready.append(job.id)
    if dropped:
        Recheck.objects.filter(pk__in=[row.id for row in dropped]).delete()
        rows.update_moments(checker.space_id, dropped, judge.kinds)  # Back to the schedule.
    return jobs_for(judge, ready)


def _must_wait(checker: Checker, judge: Judge[Row], job: Queued) -> bool:
    """An answer is recomputed only from inputs that are in, and only once for a wave of changes."""
    inputs = [judge.nodes[input_id] for input_id, _ in judge.nodes[job.id].inputs]
    waited, recheck = judge.at - job.requested_at, Recheck.objects.filter(pk=job.id)
    if any(not each.held or judge.read(each.id).because for each in inputs):
        wanted = worth_rechecking(judge, job.id)
        # Queueing one that waits as well would wake it, and it in turn all those beneath it.
        asleep = Recheck.objects.filter(pk__in=wanted, awaits_inputs=True)
        for each in (job.id, *asleep.values_list("pk", flat=True)):
            wanted.pop(each, None)
        queue_for_readers(checker.space_id, wanted)
        # Their coming back wakes it, so this pause is only a safety net.
        pause = min(max(waited // 2, SECOND), HOUR)
        recheck.update(not_before=judge.at + pause, awaits_inputs=True, failures=0, error="")
        return True
    beneath = Recheck.objects.filter(pk__in=judge.support(job.id)[1:], failures=0)
    under_way = beneath.filter(not_before__lte=judge.at, checker__paused_until__lte=judge.at)
    if waited < LONGEST_GATHERING and under_way.exists():
        recheck.update(not_before=judge.at + SECOND // 4, awaits_inputs=False)
        return True
    return False


def _is_due(checker: Checker, judge: Judge[Row], row: Row, job: Queued) -> bool:
    check_at, was_scheduled = row.check_at(judge.kinds), job.priority == Recheck.Priority.SCHEDULED
    if was_scheduled and row.held and row.held.retracted_at is not None:
        return False
    was_planned = checker.budget and not row.inputs and was_scheduled
    return (
        (bool(was_planned) and row.held is not None and row.held.checked_at <= job.requested_at)
        or job.priority == Recheck.Priority.ASKED
        or (check_at is not None and check_at <= judge.at)
        or (row.rest_until <= judge.at and row.id in judge.at_fault(row.id))
    )
