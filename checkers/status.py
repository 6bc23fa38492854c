"""How checkers are doing, and why a recheck waits, in words for people."""

from typing import NamedTuple

from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import Greatest

from checkers.claiming import free_lanes
from checkers.health import FAILURES_TO_ALARM
from checkers.models import CheckRun
from knowledge.models import Checker, Recheck
from knowledge.reads.upkeep import budget_left, is_attended
from knowledge.rules.times import DAY, format_instant

RUNS_RATED = 200


class Wait(NamedTuple):
    words: str
    until: int | None = None
    cause: str = ""

    def __str__(self) -> str:
        when = f" {format_instant(self.until)}" if self.until else ""
        return f"{self.words}{when}. {self.cause}".strip()


class Status(NamedTuple):
    checker: Checker
    queued: int
    due: int
    running: int
    waiting_since: int | None
    runs: int
    errors: int
    held_up: Wait | None

    @property
    def condition(self) -> str:
        if self.checker.probes:
            return "down"
        if self.checker.failures >= FAILURES_TO_ALARM:
            return "failing"
        return "held up" if self.held_up else "working"


def status_of(checker: Checker, now: int) -> Status:
    due = Q(not_before__lte=now, leased_until__lte=now)
    queue = Recheck.objects.filter(checker=checker).aggregate(
        queued=Count("pk"),
        due=Count("pk", filter=due),
        running=Count("pk", filter=Q(leased_until__gt=now)),
        waiting_since=Min(Greatest("requested_at", "not_before"), filter=due),
    )
    outcomes = list(runs_of(checker).values_list("outcome", flat=True)[:RUNS_RATED])
    errors = outcomes.count(CheckRun.Outcome.FAILED)
    return Status(
        checker, **queue, runs=len(outcomes), errors=errors, held_up=held_up(checker, now)
    )


def runs_of(checker: Checker) -> QuerySet[CheckRun]:
    return CheckRun.objects.filter(checker=checker).order_by("-started_at")


def held_up(checker: Checker, now: int) -> Wait | None:
    """What keeps all of its jobs waiting."""
    if not is_attended(checker, now):
        if checker.by_agents:
            return Wait("No agent has asked for its jobs in the last hour")
        return Wait("No worker is running")
    if budget_left(checker, now) <= 0:
        return Wait("Today's budget is spent. It starts again at", (now // DAY + 1) * DAY)
    if checker.probes:
        if checker.paused_until <= now:
            return Wait("The source is down, and is being probed", cause=checker.error)
        return Wait("The source is down. The next probe is at", checker.paused_until, checker.error)
    if checker.paused_until > now:
        return Wait("To spare the source, it pauses until", checker.paused_until)
    return None


def why_it_waits(job: Recheck, now: int) -> Wait:
    checker = job.checker
    if job.leased_until > now:
        who = "An agent has claimed it" if checker.by_agents else "Being checked"
        return Wait(f"{who}. With no result, it is tried again at", job.leased_until)
    if everyone := held_up(checker, now):
        return everyone
    if job.awaits_inputs:
        return Wait("Waiting for its inputs to be in again")
    if job.not_before > now:
        words = "Backing off until" if job.failures else "Scheduled for"
        return Wait(words, job.not_before, job.error)
    if not free_lanes(checker, now):
        return Wait(f"Waiting its turn: all {checker.settings['concurrency']} lanes are busy")
    return Wait("Waiting for an agent to claim it" if checker.by_agents else "Waiting its turn")
