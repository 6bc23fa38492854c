"""The review queue, and deciding many of its items at once."""

import re
from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST, require_safe

from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError
from knowledge.fields import parse
from knowledge.pages.deciding import decision_from
from knowledge.pages.shell import dialog, filled_in, in_space, keeping_rows, page
from knowledge.reads import review
from knowledge.reads.items import facts_behind, items
from knowledge.reads.listing import read_all
from knowledge.reads.review import Key, ReviewFilters
from knowledge.requests import MAX_BATCH
from knowledge.services.review import preview
from knowledge.store.catalog import current_catalog
from knowledge.store.settling import is_settling

ROWS_A_PAGE = 100

_WHYS = {
    "proposal": "Proposals",
    "out": "Out",
    "changed": "Changed",
    "stale": "Stale",
    "snoozed": "Snoozed",
}


@require_safe
@in_space
def review_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, total, cursor = _filters(request), 0, None
    if "rows" in request.GET:
        # Each row's reads come back with it, so that they don't change under the cursor.
        kept = re.findall(rf"({review.KEY_PATTERN})-([0-9]{{1,18}})", request.GET["rows"])
        reads = {Key.parse(key): int(count) for key, count in kept[: filters.limit]}
    else:
        entries, harm, total = review.queue(actor, filters)
        first, cursor = filters.slice(entries)
        reads = {entry.key: harm[entry.key] for entry in first}
    return page(
        request,
        actor,
        "pages/review.html",
        section="review",
        filters=filters,
        whys=_WHYS,
        kinds=current_catalog(actor.space_id).kinds,
        rows=[(item, reads[item.key]) for item in items(actor.space_id, reads)],
        total=total,
        cursor=cursor,
        settling=is_settling(actor.space_id),
        live_url=keeping_rows(request, [f"{key}-{count}" for key, count in reads.items()]),
        refresh_seconds=5,
    )


@require_POST
@in_space
def preview_many(request: HttpRequest, actor: Actor) -> HttpResponse:
    """What is previewed is what will be applied: the dialog carries every target as it is now."""
    fields, beyond = filled_in(request.POST), False
    if fields.pop("all", None):
        entries = review.queue(actor, _filters(request)).entries
        if not entries:
            raise ConflictError("Nothing matches any longer.")
        facts, _ = facts_behind(actor.space_id, [entry.key for entry in entries[:MAX_BATCH]])
        seen = {r.node.id: r.seen for _, r in read_all(actor.space_id, list(set(facts.values())))}
        # For the rows on screen, it is what was on screen that counts.
        shown = (
            {each.item: each.seen for each in decision_from(fields).targets}
            if "targets" in fields
            else {}
        )
        fields["targets"] = " ".join(
            f"{key}={shown.get(str(key), seen[fact_id])}" for key, fact_id in facts.items()
        )
        beyond = len(entries) > MAX_BATCH
    decision = decision_from(fields)
    decided, effects = preview(actor, decision)
    return dialog(
        request,
        actor,
        "bulk",
        action=decision.action,
        verb="Mark as wrong" if decision.action == "refute" else decision.action.capitalize(),
        targets=fields["targets"],
        count=len(decided.applied),
        left=Counter(error.message for error in decided.left.values()).most_common(3),
        beyond=beyond,
        effects=effects,
    )


def _filters(request: HttpRequest) -> ReviewFilters:
    return parse(ReviewFilters, {"limit": ROWS_A_PAGE, **filled_in(request.GET, but="rows")})
