"""The list of checkers, and the page of one."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST, require_safe

from checkers.models import CheckRun
from checkers.registry import definition_of
from checkers.status import RUNS_RATED, runs_of, status_of, why_it_waits
from knowledge import clock
from knowledge.accounts.actors import Actor, Scope
from knowledge.models import Checker, Fact, Recheck
from knowledge.pages.shell import done, in_space, page
from knowledge.reads.upkeep import budget_left
from knowledge.rules.addresses import Address
from knowledge.services.register import find_checker, retry_checker
from knowledge.store.catalog import current_catalog

SHOWN = 10


@require_safe
@in_space
def checkers_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    now, checkers = clock.now(), Checker.objects.filter(space_id=actor.space_id).order_by("name")
    statuses = [status_of(checker, now) for checker in checkers]
    flapping = Fact.objects.filter(space_id=actor.space_id, flaps=True).count()
    context = {"section": "checkers", "statuses": statuses, "flapping": flapping}
    return page(request, actor, "pages/checkers.html", **context)


@require_safe
@in_space
def checker_page(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    checker, now = find_checker(actor, name), clock.now()
    definition = definition_of(checker)
    jobs = Recheck.objects.filter(checker=checker).select_related("checker", "fact")
    running = jobs.filter(leased_until__gt=0).filter(leased_until__gt=now)[: SHOWN // 2]
    waiting = jobs.filter(leased_until__lte=now).order_by("priority", "not_before")[:SHOWN]
    return page(
        request,
        actor,
        "pages/checker.html",
        section="checkers",
        checker=checker,
        status=status_of(checker, now),
        settings=definition.shown() if actor.scope >= Scope.ADMIN else {},
        from_policy_file=definition.policy_file_only(checker.settings),
        budget_left=budget_left(checker, now) if definition.checks_per_day else None,
        kinds=current_catalog(actor.space_id).kinds_checked_by(name),
        jobs=[(job.fact.address, why_it_waits(job, now)) for job in [*running, *waiting]],
        errors=_last_errors(checker),
        runs=[(run.fact.address, run) for run in runs_of(checker).select_related("fact")[:SHOWN]],
    )


@require_POST
@in_space
def retry(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    retry_checker(actor, name)
    return done(request, actor, f"Trying again now: {name}")


def _last_errors(checker: Checker) -> list[dict[str, Any]]:
    """Each message once, with its latest time and fact."""
    failed = runs_of(checker).filter(outcome=CheckRun.Outcome.FAILED)
    fields = ("error", "started_at", "fact__subject", "fact__entity", "fact__key")
    found = list(failed.values_list(*fields)[:RUNS_RATED])
    latest = {error: (at, Address(*place)) for error, at, *place in reversed(found)}
    return [
        {"words": error, "count": count, "at": latest[error][0], "address": latest[error][1]}
        for error, count in list(Counter(each[0] for each in found).items())[: SHOWN // 2]
    ]
