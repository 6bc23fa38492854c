"""The page of pins: standing instructions and goals."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import trigger_client_event

from knowledge.accounts.actors import Actor, Scope
from knowledge.fields import Digest, End, Note, parse
from knowledge.pages.deciding import Shown, report
from knowledge.pages.facts import kept_ids
from knowledge.pages.shell import dialog, filled_in, in_space, keeping_rows, page
from knowledge.reads.listing import Filters
from knowledge.reads.lookup import examine_by_id
from knowledge.reads.pins import pins, pins_among
from knowledge.requests import FactWrite
from knowledge.rules.times import NEVER
from knowledge.services import decisions
from knowledge.store.catalog import current_catalog

ROWS_A_PAGE = 50


class Ending(Shown):
    seen: Digest
    ends: End = NEVER
    reason: Note = ""


@require_safe
@in_space
def pins_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = parse(Filters, {"limit": ROWS_A_PAGE, **filled_in(request.GET, but="rows")})
    kept = kept_ids(request, actor)
    found, cursor = (
        pins(actor, filters) if kept is None else (pins_among(actor.space_id, kept), None)
    )
    return page(
        request,
        actor,
        "pages/pins.html",
        section="pins",
        filters=filters,
        pins=found,
        cursor=cursor,
        live_url=keeping_rows(request, [each.reading.node.id for each in found]),
    )


@require_http_methods(["GET", "POST"])
@in_space
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Scope.WRITE)
    if request.method == "GET":
        kinds = [
            name for name, kind in current_catalog(actor.space_id).kinds.items() if kind.pinned
        ]
        return dialog(request, actor, "pin", kinds=kinds, subject=request.GET.get("subject", ""))
    fields = filled_in(request.POST)
    write = parse(FactWrite, fields | {"text": fields.get("text", "").replace("\r\n", "\n")})
    return trigger_client_event(report(request, actor, decisions.add_pin(actor, write)), "added")


@require_http_methods(["GET", "POST"])
@in_space
def end(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Scope.WRITE)
    if request.method == "GET":
        _, reading = examine_by_id(actor, parse(Shown, filled_in(request.GET)).fact)
        return dialog(request, actor, "end", reading=reading)
    typed = parse(Ending, filled_in(request.POST))
    operation = decisions.end_pin(actor, typed.fact, typed.seen, typed.ends, typed.reason)
    return report(request, actor, operation)
