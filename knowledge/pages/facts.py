"""The list of facts and answers."""

import re
from typing import Literal

from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.fields import RowId, Strict, Subject, parse
from knowledge.models import Fact, Recheck, Use
from knowledge.pages.overview import Span
from knowledge.pages.shell import filled_in, in_space, keeping_rows, page
from knowledge.reads import overview
from knowledge.reads.listing import Filters, facts_of, list_facts, read_all, subjects_starting
from knowledge.reads.lookup import examine_by_id
from knowledge.reads.sieves import Sieve, expiring
from knowledge.rules.sentences import label
from knowledge.rules.times import parse_duration
from knowledge.store import graph
from knowledge.store.catalog import current_catalog
from knowledge.store.settling import is_settling

ROWS_A_PAGE = 50
SUBJECTS_OFFERED = 12

Condition = Literal["fresh", "stale", "out"]

# In the API's terms.
_CONDITIONS = {
    "fresh": {"state": "fresh", "verdict": "in"},
    "stale": {"state": "stale", "verdict": "in"},
    "out": {"verdict": "out"},
}


class Narrowing(Strict):
    """The list's own filters. Most are where a number on the overview leads."""

    show: Condition | None = None
    met: Condition | None = None
    span: Span = "7d"
    only: Literal["expiring", "due", "failing", "flapping"] | None = None
    rests_on: RowId | None = None
    rows: str = ""


class Typed(Strict):
    subject: Subject = ""


def kept_ids(request: HttpRequest, actor: Actor) -> list[int] | None:
    """The rows that a refresh asks for again, if this is one."""
    if "rows" not in request.GET:
        return None
    ids = [int(each) for each in re.findall(r"[0-9]{1,18}", request.GET["rows"])[:500]]
    ours = set(facts_of(actor.space_id).filter(id__in=ids).values_list("id", flat=True))
    return [each for each in ids if each in ours]


@require_safe
@in_space
def facts_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = filled_in(request.GET)
    own = {name: chosen.pop(name) for name in Narrowing.model_fields if name in chosen}
    narrowing = parse(Narrowing, own)
    show = narrowing.show or ""
    filters = parse(Filters, {"limit": ROWS_A_PAGE, **_CONDITIONS.get(show, {}), **chosen})
    sieves, cursor = {}, None
    if (kept := kept_ids(request, actor)) is not None:
        found = list(read_all(actor.space_id, kept))
    else:
        sieves = _sieves(actor, narrowing)
        found, cursor = list_facts(actor, filters, *sieves.values(), newest_first=True)
    return page(
        request,
        actor,
        "pages/facts.html",
        section="answers" if filters.type == "answer" else "facts",
        readings=[reading for _, reading in found],
        cursor=cursor,
        filters=filters,
        show=show,
        narrowed_to=list(sieves),
        carried={name: text for name, text in own.items() if name not in ("show", "rows")},
        conditions=_CONDITIONS,
        kinds=current_catalog(actor.space_id).kinds,
        settling=is_settling(actor.space_id),
        live_url=keeping_rows(request, [reading.node.id for _, reading in found]),
    )


@require_safe
@in_space
def subjects(request: HttpRequest, actor: Actor) -> HttpResponse:
    typed = parse(Typed, {"subject": request.GET.get("subject", "")})
    found = subjects_starting(actor.space_id, typed.subject, SUBJECTS_OFFERED)
    return render(request, "parts/subject_options.html", {"subjects": found})


def _sieves(actor: Actor, narrowing: Narrowing) -> dict[str, Sieve]:
    """Each under the words that the page shows for it."""
    sieves, now = {}, clock.now()
    if narrowing.met:
        since = overview.window_start(parse_duration(narrowing.span))
        uses = Use.objects.filter(hour__gte=since, met=narrowing.met)
        words = f"Read while {narrowing.met} in the last {narrowing.span}"
        read = uses.filter(space_id=actor.space_id).values_list("fact_id", flat=True)
        sieves[words] = Sieve(Q(Exists(uses.filter(fact=OuterRef("pk")))), [read])
    if narrowing.only:
        jobs = Recheck.objects.filter(checker__space_id=actor.space_id).values_list("pk", flat=True)
        words, sieve = {
            "expiring": ("Expires within 7 days", expiring(now)),
            "due": ("Due for a recheck", Sieve.among(jobs.filter(not_before__lte=now))),
            "failing": ("Its recheck is failing", Sieve.among(jobs.filter(failures__gt=0))),
            "flapping": ("Goes back and forth", Sieve.ordered(flaps=True)),
        }[narrowing.only]
        sieves[words] = sieve
    if narrowing.rests_on:
        _, fact = examine_by_id(actor, narrowing.rests_on)
        above = Fact.objects.filter(id__in=graph.resting_on([fact.node.id]))
        words = f"Rests on {label(fact.node.address)}"
        sieves[words] = Sieve.among(above.values_list("id", flat=True))
    return sieves
