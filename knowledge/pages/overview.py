"""The overview: can the agents be trusted right now?"""

from typing import Literal

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from knowledge.accounts.actors import Actor
from knowledge.accounts.models import User
from knowledge.accounts.people import spaces_of
from knowledge.accounts.spaces import DEFAULT_SPACE
from knowledge.fields import Strict, Subject, parse
from knowledge.pages.charts import columns
from knowledge.pages.shell import filled_in, in_space, origin, page
from knowledge.reads import overview, review
from knowledge.reads.listing import facts_of
from knowledge.rules.times import DAY, HOUR, parse_duration
from knowledge.store.settling import is_settling

CAUSES_SHOWN = 4
EXPIRING_SHOWN = 6

Span = Literal["24h", "7d", "30d"]
_STEPS: dict[Span, int] = {"24h": HOUR, "7d": 6 * HOUR, "30d": DAY}


class Narrowing(Strict):
    subject: Subject | None = None
    span: Span = "7d"


@require_safe
@login_required
def home(request: HttpRequest) -> HttpResponse:
    """The user's own space once it holds something; until then, one that does."""
    assert isinstance(request.user, User)
    spaces = sorted(spaces_of(request.user), key=lambda space: space.name != DEFAULT_SPACE)
    if not spaces:
        message = "You aren't a member of any space yet. Ask whoever runs this server."
        return render(request, "refused.html", {"message": message}, status=403)
    chosen = next((space for space in spaces if facts_of(space.pk).exists()), spaces[0])
    return redirect("overview", chosen.name)


@require_safe
@in_space
def overview_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, space_id = parse(Narrowing, filled_in(request.GET)), actor.space_id
    counted = overview.headcounts(space_id, filters.subject)
    kinds = overview.tally_by_kind(counted)
    total = overview.in_total(list(kinds.values()))
    span = parse_duration(filters.span)
    reads = overview.reads_over_time(space_id, filters.subject, span, _STEPS[filters.span])
    causes, traced = overview.root_causes(actor, filters.subject)
    expiring, expiring_count = overview.next_to_expire(space_id, filters.subject, EXPIRING_SHOWN)
    return page(
        request,
        actor,
        "pages/overview.html",
        section="overview",
        filters=filters,
        spans=_STEPS,
        origin=origin(request),
        total=total,
        kinds=kinds,
        reads=overview.in_total(list(reads.values())),
        columns=columns(reads),
        to_review=len(review.unranked(actor, review.ReviewFilters(subject=filters.subject))),
        out_answers=sum(
            n for each, n in counted.items() if each.is_answer and each.condition == "out"
        ),
        traced=traced,
        causes=causes[:CAUSES_SHOWN],
        expiring=expiring,
        expiring_count=expiring_count,
        settling=is_settling(space_id),
        refresh_seconds=2 + min(total.total // 5000, 3),
    )
