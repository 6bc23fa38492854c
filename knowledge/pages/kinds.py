"""Settings: kinds, and the reliability of sources."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe
from pydantic import Field
from pydantic_core import from_json

from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError, InvalidError
from knowledge.fields import Digest, Name, Note, Part, Strict, parse
from knowledge.models import Fact, Source
from knowledge.pages.shell import dialog, done, filled_in, in_space, page
from knowledge.reads import overview
from knowledge.reads.listing import facts_of
from knowledge.requests import KindSettings
from knowledge.rules.packing import DEFAULT_RELIABILITY
from knowledge.rules.values import Value
from knowledge.services import policy
from knowledge.sql import Selected
from knowledge.store.catalog import current_catalog
from knowledge.store.rows import to_json

SOURCES_AMONG = 10_000  # The newest facts.
SOURCES_SHOWN = 200


class KindForm(Strict):
    name: Name
    reason: Note = ""
    seen: Digest | None = None
    is_new: bool = False
    previewed: str = ""  # The settings that the preview on screen is of.


class SourceForm(Strict):
    name: Part
    reliability: float = Field(ge=0, le=100)
    reason: Note = ""


@require_safe
@in_space
def kinds_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    counts = overview.tally_by_kind(overview.headcounts(actor.space_id))
    kinds = current_catalog(actor.space_id).kinds
    rows = [(name, kind, counts.get(name, overview.Tally()).total) for name, kind in kinds.items()]
    return page(
        request, actor, "settings/kinds.html", section="settings", kinds=rows, refresh_seconds=0
    )


@require_http_methods(["GET", "POST"])
@in_space
def edit_kind(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The first press previews. The second saves, if the settings are still those previewed."""
    actor.require_whole_space()
    catalog = current_catalog(actor.space_id)
    if request.method == "GET":
        name = request.GET.get("name", "")
        stated = catalog.stated.get(name, {})
        absent = to_json(stated.get("absent_values", [None]))
        context = {"stated": stated, "absent_values": absent, "checkers": catalog.checkers}
        return dialog(
            request,
            actor,
            "kind",
            name=name if stated else "",
            seen=Value.of(stated).digest,
            **context,
        )

    fields = filled_in(request.POST)
    form = parse(
        KindForm, {name: fields.pop(name) for name in KindForm.model_fields if name in fields}
    )
    if form.is_new and form.name in catalog.kinds:
        raise ConflictError(f"There is a kind called {form.name} already. Edit that one.")
    settings = _settings(fields)
    identity = Value.of([form.name, settings.stated()]).digest
    if form.previewed != identity:
        effects = policy.preview_kind(actor, form.name, settings)
        return render(
            request, "parts/kind_preview.html", {"effects": effects, "previewed": identity}
        )
    policy.put_kind(actor, form.name, settings, form.reason, form.seen)
    return done(request, actor, f"Saved: {form.name}")


@require_safe
@in_space
def sources_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    stated = dict(Source.objects.filter(space_id=actor.space_id).values_list("name", "reliability"))
    ids = facts_of(actor.space_id).order_by("-id").values("id")
    newest = Fact.objects.filter(id__in=Selected(ids[:SOURCES_AMONG]))
    used = newest.values_list("source").annotate(facts=Count("*"))
    counts = dict(used.order_by("-facts")[:SOURCES_SHOWN])
    rows = [
        (name, counts.get(name), round(100 * stated.get(name, DEFAULT_RELIABILITY)), name in stated)
        for name in sorted({*counts, *stated})
    ]
    return page(
        request,
        actor,
        "settings/sources.html",
        section="settings",
        sources=rows,
        among=SOURCES_AMONG if ids[SOURCES_AMONG:].exists() else None,
        refresh_seconds=0,
    )


@require_http_methods(["GET", "POST"])
@in_space
def edit_source(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        return dialog(request, actor, "source", given=request.GET)
    form = parse(SourceForm, filled_in(request.POST))
    policy.put_source(actor, form.name, form.reliability / 100, form.reason)
    return done(request, actor, f"Saved: {form.name}")


def _settings(fields: dict[str, Any]) -> KindSettings:
    try:
        absent = from_json(fields.get("absent_values", "[]"))
    except ValueError:
        raise InvalidError("Give a JSON list, such as [null, false].", "absent_values") from None
    switches = {name: name in fields for name in ("strict", "pinned")}
    bounds = {end: fields.pop(f"learn_{end}") for end in ("min", "max") if f"learn_{end}" in fields}
    return parse(
        KindSettings, fields | switches | {"absent_values": absent, "learn": bounds or None}
    )
