"""Whether the checkers can do their work."""

from knowledge import clock
from knowledge.models import Checker, Mark
from knowledge.rules.times import DAY, HOUR, SECOND

HEARTBEAT = "worker seen"
HEARTBEAT_SECONDS = 5
AGENTS_AWAITED = HOUR


def worker_is_running() -> bool:
    recently = clock.now() - 4 * HEARTBEAT_SECONDS * SECOND
    return Mark.objects.filter(name=HEARTBEAT, at__gt=recently).exists()


def budget_left(checker: Checker, now: int) -> float:
    spent = checker.budget_spent if checker.budget_day == now // DAY else 0
    return float("inf") if checker.budget is None else checker.budget - spent


def may_ask(checker: Checker, now: int) -> bool:
    return checker.paused_until <= now and budget_left(checker, now) > 0


def is_attended(checker: Checker, now: int) -> bool:
    """Whether anyone is there to do its checks."""
    return checker.polled_at > now - AGENTS_AWAITED if checker.by_agents else worker_is_running()


def is_working(checker: Checker, now: int) -> bool:
    return may_ask(checker, now) and not checker.probes and is_attended(checker, now)
