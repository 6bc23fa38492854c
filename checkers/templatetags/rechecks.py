"""What the dashboard shows of rechecks. Tags, so that `knowledge` needn't import this package."""

from typing import Any

from django import template
from django.db.models import Count, Min, Q

from checkers.claiming import WAITING_FOR_INPUTS
from checkers.demo.space import is_recording
from checkers.models import CheckRun
from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.models import Checker, Recheck
from knowledge.reads.upkeep import budget_left, worker_is_running
from knowledge.rules.addresses import Address
from knowledge.rules.times import MINUTE, span_in_words
from knowledge.store.rows import Row

RUNS_SHOWN = 6

register = template.Library()


@register.inclusion_tag("parts/banners.html")
def recheck_banners(actor: Actor) -> dict[str, Any]:
    has_checkers = Checker.objects.filter(space_id=actor.space_id).exists()
    return {
        "recording": has_checkers and is_recording(actor.space_id),
        "no_worker": has_checkers and not worker_is_running(),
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
def fact_checks(row: Row, checker: str) -> dict[str, Any]:
    job, now = Recheck.objects.filter(pk=row.id).select_related("checker").first(), clock.now()
    status = _why_it_waits(job, now) if job else ""
    if not job and row.rest_until > now:
        wait = span_in_words(row.rest_until - now)
        status = f"The last check didn't make it fresh, so the next is in {wait}."
    runs = CheckRun.objects.filter(fact_id=row.id).order_by("-started_at")[:5]
    return {"checker": checker, "status": status, "runs": runs}


def _why_it_waits(job: Recheck, now: int) -> str:
    if job.leased_until > now:
        return "Being checked now."
    if not worker_is_running():
        return "Waiting: no worker is running."
    if job.checker.paused_until > now:
        return f"Waiting {span_in_words(job.checker.paused_until - now)}, as the source asked."
    if budget_left(job.checker, now) <= 0:
        return "Waiting: today's budget of checks is spent."
    if job.error == WAITING_FOR_INPUTS:
        return job.error
    if job.not_before > now:
        return (
            f"{'Trying again' if job.failures else 'Due'} in {span_in_words(job.not_before - now)}."
        )
    return "Queued."
