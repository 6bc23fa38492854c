"""The overview, the list and the review page."""

import re
from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import User
from knowledge.accounts.people import spaces_of
from knowledge.accounts.spaces import DEFAULT_SPACE
from knowledge.fields import parse
from knowledge.pages.shell import in_space, page
from knowledge.reads import overview
from knowledge.reads.listing import Filters, facts_of, in_state, list_facts, with_verdict
from knowledge.reads.proposals import open_proposals
from knowledge.store.catalog import current_catalog
from knowledge.store.settling import is_settling

ROWS_A_PAGE = 50
ROWS_A_PANEL = 6

# The list's "show" filter, in the API's terms.
_CONDITIONS = {
    "fresh": {"state": "fresh", "verdict": "in"},
    "stale": {"state": "stale", "verdict": "in"},
    "out": {"verdict": "out"},
}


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
    kinds, now = overview.tally_by_kind(actor.space_id), clock.now()
    total = overview.in_total(kinds)
    answers = overview.newest(
        actor.space_id, Q(is_answer=True) & with_verdict("out", now), ROWS_A_PANEL
    )
    if room := ROWS_A_PANEL - len(answers):
        answers += overview.newest(
            actor.space_id, Q(is_answer=True) & with_verdict("in", now), room
        )
    return page(
        request,
        actor,
        "pages/overview.html",
        section="overview",
        total=total,
        kinds=kinds,
        answers=sorted(answers, key=lambda reading: -reading.node.id),
        fading=overview.next_to_turn_stale(actor.space_id, ROWS_A_PANEL),
        settling=is_settling(actor.space_id),
        origin=request.build_absolute_uri("/"),
        # Counting reads every row, so a large space is counted less often.
        refresh_seconds=2 + total.total // 10_000,
    )


@require_safe
@in_space
def facts_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen: dict[str, Any] = {name: text for name, text in request.GET.items() if text}
    kept, show = chosen.pop("rows", None), chosen.pop("show", "")
    filters = parse(Filters, {"limit": ROWS_A_PAGE, **_CONDITIONS.get(show, {}), **chosen})
    if kept is None:
        found = list_facts(actor, filters, newest_first=True)
        readings, cursor = [reading for _, reading in found.found], found.next
    else:
        # A refresh shows the same rows again, so that none moves from under the cursor.
        ids = [int(each) for each in re.findall(r"\d{1,18}", kept)[: filters.limit]]
        readings, cursor = overview.newest(actor.space_id, Q(id__in=ids), len(ids)), None
    query = request.GET.copy()
    query["rows"] = ".".join(str(reading.node.id) for reading in readings)
    return page(
        request,
        actor,
        "pages/facts.html",
        section="pins" if filters.pinned else "answers" if filters.type == "answer" else "facts",
        readings=readings,
        cursor=cursor,
        filters=filters,
        show=show,
        conditions=_CONDITIONS,
        kinds=current_catalog(actor.space_id).kinds,
        settling=is_settling(actor.space_id),
        live_url=f"{request.path}?{query.urlencode()}",
    )


@require_safe
@in_space
def review_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    now = clock.now()
    kinds = current_catalog(actor.space_id).kinds
    unchecked = Q(checker="", kind__in=[name for name, kind in kinds.items() if not kind.checker])
    doubtful = with_verdict("out", now) | in_state("stale", now)
    return page(
        request,
        actor,
        "pages/review.html",
        section="review",
        proposals=open_proposals(actor.space_id, ROWS_A_PAGE),
        readings=overview.newest(
            actor.space_id, unchecked & doubtful & Q(retracted=False), ROWS_A_PAGE
        ),
        refresh_seconds=0,  # Rows leave as they are decided, and never move by themselves.
    )
