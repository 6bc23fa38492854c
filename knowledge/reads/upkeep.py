"""Whether the checkers can do their work."""

from knowledge import clock
from knowledge.models import Checker, Mark
from knowledge.rules.times import DAY, SECOND

HEARTBEAT = "worker seen"
HEARTBEAT_SECONDS = 5


def worker_is_running() -> bool:
    recently = clock.now() - 4 * HEARTBEAT_SECONDS * SECOND
    return Mark.objects.filter(name=HEARTBEAT, at__gt=recently).exists()


def budget_left(checker: Checker, now: int) -> float:
    limit: int | None = checker.settings.get("checks_per_day")
    spent = checker.budget_spent if checker.budget_day == now // DAY else 0
    return float("inf") if limit is None else limit - spent


def is_held_up(checker: Checker, now: int) -> bool:
    return checker.paused_until > now or budget_left(checker, now) <= 0
