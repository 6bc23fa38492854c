"""A kind's page: how long its facts really stay true, and the thresholds that this suggests."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from knowledge.accounts.actors import Actor
from knowledge.errors import NotFoundError, unknown
from knowledge.fields import Digest, DurationText, Note, Strict, parse
from knowledge.learning.lifetimes import FEWEST_CHANGES, FEWEST_CHECKS
from knowledge.pages.charts import survival_chart
from knowledge.pages.shell import done, filled_in, in_space, page
from knowledge.reads.chances import suggestion_for
from knowledge.requests import KindSettings
from knowledge.rules.values import Value
from knowledge.services import policy
from knowledge.store.catalog import Catalog, current_catalog


class Accepting(Strict):
    """What was on the screen, which the next check may already have moved."""

    fresh_for: DurationText
    expire_after: DurationText
    seen: Digest
    reason: Note = ""


@require_safe
@in_space
def lifetime_page(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    catalog = _with_kind(actor, name)
    kind, stated = catalog.kinds[name], catalog.stated[name]
    suggestion = None if kind.pinned else suggestion_for(actor.space_id, name)
    present = (kind.present.fresh_for, kind.present.expire_after)
    differs = suggestion is not None and (suggestion.fresh_for, suggestion.expire_after) != present
    return page(
        request,
        actor,
        "settings/lifetime.html",
        section="settings",
        name=name,
        kind=kind,
        seen=Value.of(stated).digest,
        suggestion=suggestion,
        differs=differs,
        chart=suggestion and survival_chart(suggestion, kind.present),
        needed=(FEWEST_CHECKS, FEWEST_CHANGES),
        refresh_seconds=0,
    )


@require_http_methods(["GET", "POST"])
@in_space
def accept(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """A GET previews. That is slow for a large kind, so the page doesn't wait for it."""
    form = parse(Accepting, filled_in(request.GET if request.method == "GET" else request.POST))
    thresholds = {"fresh_for": form.fresh_for, "expire_after": form.expire_after}
    settings = parse(KindSettings, _with_kind(actor, name).stated[name] | thresholds)
    if request.method == "GET":
        effects = policy.preview_kind(actor, name, settings)
        return render(request, "parts/suggestion_preview.html", {"effects": effects})
    policy.put_kind(actor, name, settings, form.reason, form.seen)
    return done(request, actor, f"Saved: {name}")


def _with_kind(actor: Actor, name: str) -> Catalog:
    catalog = current_catalog(actor.space_id)
    if name not in catalog.kinds:
        raise NotFoundError(unknown("kind", name, catalog.kinds))
    return catalog
