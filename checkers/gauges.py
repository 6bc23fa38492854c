"""How the background work is keeping up, in numbers. None of these queries reads a fact."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Count

from checkers.models import CheckRun, Webhook
from checkers.status import Status, runs_of, status_of
from knowledge.accounts.models import Space
from knowledge.models import Checker, Event, Mark, Unsettled
from knowledge.reads.upkeep import HEARTBEAT
from knowledge.rules.times import MINUTE, SECOND

RECENTLY = 15 * MINUTE
MOST_CHECKS_COUNTED = 1000
MOST_EVENTS_COUNTED = 10_000

Values = dict[tuple[str, ...], float]


class Gauge(NamedTuple):
    name: str
    meaning: str
    values: Values
    labels: tuple[str, ...] = ()


def of_the_store(now: int) -> Iterator[Gauge]:
    beat = Mark.objects.filter(name=HEARTBEAT).values_list("at", flat=True).first()
    yield Gauge(
        "worker_heartbeat_age_seconds",
        "Since a worker last ran a task, or +Inf if none ever has.",
        {(): float("inf") if beat is None else _age(beat, now)},
    )
    unsettled = dict(Unsettled.objects.values_list("space_id").annotate(Count("pk")))
    yield Gauge(
        "unsettled_rows",
        "Rows that a large change has yet to be carried up from.",
        {(name,): unsettled.get(pk, 0) for pk, name in Space.objects.values_list("pk", "name")},
        ("space",),
    )
    yield from _of_checkers(now)
    yield from _of_webhooks(now)


def _of_checkers(now: int) -> Iterator[Gauge]:
    labels = ("space", "checker")
    statuses: dict[tuple[str, ...], Status] = {
        (checker.space.name, checker.name): status_of(checker, now)
        for checker in Checker.objects.select_related("space")
    }
    jobs: Values = {}
    outcomes: Values = {}
    for which, status in statuses.items():
        jobs[*which, "due"], jobs[*which, "running"] = status.due, status.running
        jobs[*which, "later"] = status.queued - status.due - status.running
        recent = runs_of(status.checker).filter(started_at__gt=now - RECENTLY)
        counts = Counter(recent.values_list("outcome", flat=True)[:MOST_CHECKS_COUNTED])
        outcomes |= {(*which, outcome): counts[outcome] for outcome in CheckRun.Outcome.values}
    yield Gauge("rechecks", "Rechecks in the queue.", jobs, (*labels, "state"))
    yield Gauge(
        "recheck_oldest_wait_seconds",
        "How long the oldest recheck that is due has waited.",
        {which: _age(status.waiting_since, now) for which, status in statuses.items()},
        labels,
    )
    yield Gauge("recent_checks", "How the latest checks ended.", outcomes, (*labels, "outcome"))
    yield Gauge(
        "checker_failures",
        "Requests to its source that have failed in a row.",
        {which: status.checker.failures for which, status in statuses.items()},
        labels,
    )


def _of_webhooks(now: int) -> Iterator[Gauge]:
    backlog: Values = {}
    waits: Values = {}
    failures: Values = {}
    for webhook in Webhook.objects.select_related("space"):
        which = webhook.space.name, webhook.name
        news = Event.objects.filter(space=webhook.space, id__gt=webhook.cursor).order_by("id")
        backlog[which] = news[:MOST_EVENTS_COUNTED].count()
        waits[which] = _age(news.values_list("at", flat=True).first(), now)
        failures[which] = webhook.failures
    labels = ("space", "webhook")
    yield Gauge("webhook_backlog_events", "Events that it has yet to pass.", backlog, labels)
    yield Gauge("webhook_oldest_wait_seconds", "The age of the first of them.", waits, labels)
    yield Gauge("webhook_failures", "Deliveries that have failed in a row.", failures, labels)


def _age(moment: int | None, now: int) -> float:
    return 0 if moment is None else max(now - moment, 0) / SECOND
