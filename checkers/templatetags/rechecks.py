"""What the dashboard shows of rechecks. Tags, so that `knowledge` needn't import this package."""

from typing import Any

from django import template
from django.db.models import Count, Min, Q

from checkers.health import FAILURES_TO_ALARM
from checkers.models import CheckRun, Webhook
from checkers.status import Wait, why_it_waits
from knowledge import clock
from knowledge.accounts.actors import Actor, Scope
from knowledge.models import Checker, Recheck
from knowledge.models.policy import AGENT
from knowledge.reads.upkeep import worker_is_running
from knowledge.rules.addresses import Address
from knowledge.rules.times import MINUTE
from knowledge.store.catalog import current_catalog
from knowledge.store.rows import Row

RUNS_SHOWN = 6

register = template.Library()


@register.inclusion_tag("parts/banners.html")
def recheck_banners(actor: Actor) -> dict[str, Any]:
    checkers = Checker.objects.filter(space_id=actor.space_id).values_list(
        "name", "type", "failures"
    )
    webhooks = Webhook.objects.filter(space_id=actor.space_id).values_list("name", "failures")
    needs_worker = webhooks or any(type != AGENT for _, type, _ in checkers)
    return {
        "actor": actor,
        "recording": any(type == "recording" for _, type, _ in checkers),
        "no_worker": needs_worker and not worker_is_running(),
        "failing": [name for name, _, failures in checkers if failures >= FAILURES_TO_ALARM],
        "stuck": [
            name
            for name, failures in webhooks
            if failures >= FAILURES_TO_ALARM and actor.scope >= Scope.ADMIN
        ],
    }


@register.inclusion_tag("parts/recent_checks.html")
def recent_checks(actor: Actor, subject: str | None) -> dict[str, Any]:
    checkers = list(Checker.objects.filter(space_id=actor.space_id))
    whose = Q(checker__in=checkers) & (Q(fact__subject=subject) if subject else Q())
    runs = CheckRun.objects.filter(whose).order_by("-started_at")
    fields = ("id", "outcome", "error", "started_at", "fact__subject", "fact__entity", "fact__key")
    queue = Recheck.objects.filter(whose).aggregate(
        due=Count("pk", filter=Q(not_before__lte=clock.now())),
        oldest=Min("not_before"),
        failing=Count("pk", filter=Q(failures__gt=0)),
    )
    return {
        "actor": actor,
        "subject": subject or "",
        "has_checkers": bool(checkers),
        "runs": [
            (run, Address(*run[4:])) for run in runs.values_list(*fields, named=True)[:RUNS_SHOWN]
        ],
        "behind": queue["due"] and clock.now() - queue["oldest"] > MINUTE,
        **queue,
    }


@register.inclusion_tag("parts/fact_checks.html")
def fact_checks(actor: Actor, row: Row, checker: str) -> dict[str, Any]:
    job, now = Recheck.objects.filter(pk=row.id).select_related("checker").first(), clock.now()
    wait = why_it_waits(job, now) if job else None
    if not job and row.rest_until > now:
        wait = Wait("The last check didn't settle it, so the next is at", row.rest_until)
    elif not job and current_catalog(actor.space_id).budget_for(row):
        wait = Wait("Its checker has a budget, which is spent on whatever is most worth a check")
    runs = CheckRun.objects.filter(fact_id=row.id).order_by("-started_at")[:5]
    return {"checker": checker, "actor": actor, "wait": wait, "runs": runs}
