"""Taking work from the queue, under a lease that runs out if the worker dies."""

import json
import secrets
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from checkers.interface import CheckerType, Question
from checkers.models import Memo
from checkers.registry import definition_of
from knowledge import clock
from knowledge.models import Checker, Recheck
from knowledge.reads.lookup import judge_now
from knowledge.reads.upkeep import budget_left, is_held_up
from knowledge.rules.reading import Judge
from knowledge.rules.times import DAY, HOUR, SECOND, parse_duration
from knowledge.services.rechecks import queue_for_readers, worth_rechecking
from knowledge.store import rows
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row

LEASE_MARGIN = 15 * SECOND
MOST_IN_ONE_REQUEST = 500
WAITING_FOR_INPUTS = "Waiting for its inputs to be in again."

_COLUMNS = {"subject": "subject", "entity": "entity", "key": "key", "args": "check_args"}


class Job(NamedTuple):
    row: Row
    inputs: list[Row]
    question: Question
    requested_at: int


class Claim(NamedTuple):
    """Jobs that one request settles. There may be none, if what was first is no longer wanted."""

    checker: Checker
    definition: CheckerType
    lease: str
    started_at: int
    jobs: list[Job]


def waiting(checker: Checker, now: int) -> QuerySet[Recheck]:
    # Naming the priorities lets the index skip all that is not yet due.
    jobs = Recheck.objects.filter(checker=checker, priority__in=Recheck.Priority.values)
    return jobs.filter(not_before__lte=now, leased_until__lte=now)


def free_lanes(checker: Checker, now: int) -> int:
    """How many more requests it may have under way, across all workers."""
    if is_held_up(checker, now):
        return 0
    running = Recheck.objects.filter(checker=checker, leased_until__gt=0).filter(
        leased_until__gt=now
    )
    return int(checker.settings["concurrency"]) - running.values("lease").distinct().count()


def claim(space_id: int, checker_id: int) -> Claim | None:
    with writing_to(space_id):
        checker = Checker.objects.select_related("space").get(pk=checker_id)
        now = clock.now()
        first = (
            waiting(checker, now).select_related("fact").order_by("priority", "not_before").first()
        )
        if first is None or free_lanes(checker, now) <= 0:
            return None
        definition = definition_of(checker)
        room = int(min(budget_left(checker, now), MOST_IN_ONE_REQUEST))
        queued = [first, *_sharing_a_request(first, definition, now)[: room - 1]]
        jobs = _ready(checker, queued)

        lease = secrets.token_hex(16)
        Recheck.objects.filter(pk__in=[job.row.id for job in jobs], leased_until__lte=now).update(
            lease=lease, leased_until=now + parse_duration(definition.timeout) + LEASE_MARGIN
        )
        if definition.checks_per_day:
            today = checker.budget_day == now // DAY
            Checker.objects.filter(pk=checker_id).update(
                budget_day=now // DAY, budget_spent=(F("budget_spent") if today else 0) + len(jobs)
            )
        return Claim(checker, definition, lease, now, jobs)


def release(jobs: QuerySet[Recheck]) -> None:
    """Put claimed jobs back, to be checked anew."""
    jobs.update(lease="", leased_until=0, failures=0, error="")


def _sharing_a_request(first: Recheck, definition: CheckerType, now: int) -> QuerySet[Recheck]:
    shared_by = definition.shared_by()
    if shared_by is None:
        return Recheck.objects.none()
    alike = {f"fact__{_COLUMNS[part]}": getattr(first.fact, _COLUMNS[part]) for part in shared_by}
    return (
        Recheck.objects.filter(checker_id=first.checker_id, leased_until__lte=now)
        .filter(fact__space_id=first.fact.space_id, **alike)
        # One that only waits out its jitter comes along; one that is backing off doesn't.
        .filter(Q(not_before__lte=now) | Q(failures=0))
        .exclude(pk=first.pk)
    )


def _ready(checker: Checker, queued: list[Recheck]) -> list[Job]:
    """Drop what has been confirmed, pinned or given another checker since it was queued."""
    ids = [each.pk for each in queued]
    judge, memos = judge_now(checker.space_id, ids), Memo.objects.in_bulk(ids)
    jobs, dropped = [], []
    for recheck in queued:
        row = judge.nodes[recheck.pk]
        inputs = [judge.nodes[input_id] for input_id, _ in row.inputs]
        if row.checker_name(judge.kinds) != checker.name or not _is_due(judge, row, recheck):
            dropped.append(row)
        elif any(not each.held or judge.read(each.id).because for each in inputs):
            _wait_for_inputs(checker, judge, recheck)
        else:
            question = _question(row, inputs, memos.get(row.id))
            jobs.append(Job(row, inputs, question, recheck.requested_at))
    if dropped:
        Recheck.objects.filter(pk__in=[row.id for row in dropped]).delete()
        rows.update_moments(dropped, judge.kinds)  # Hands them back to the schedule.
    return jobs


def _question(row: Row, inputs: list[Row], memo: Memo | None) -> Question:
    return Question(
        row.address,
        json.loads(row.value),
        json.loads(row.check_args),
        {each.address: json.loads(each.value) for each in inputs},
        memo.content if memo and memo.digest == row.digest else {},
    )


def _wait_for_inputs(checker: Checker, judge: Judge[Row], recheck: Recheck) -> None:
    """An answer is recomputed only from inputs that are in, so those are asked for first."""
    wanted = worth_rechecking(judge, recheck.pk)
    wanted.pop(recheck.pk, None)
    queue_for_readers(checker.space_id, wanted)
    waited = judge.at - recheck.requested_at
    recheck.not_before = judge.at + min(max(waited // 10, SECOND), HOUR)
    recheck.error = WAITING_FOR_INPUTS
    recheck.save()


def _is_due(judge: Judge[Row], row: Row, recheck: Recheck) -> bool:
    check_at = row.check_at(judge.kinds)
    return (
        recheck.priority == Recheck.Priority.ASKED
        or (check_at is not None and check_at <= judge.at)
        or row.id in judge.at_fault(row.id)
    )
