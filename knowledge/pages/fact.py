"""The page of one fact or answer."""

import re
from collections import Counter
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.errors import NotFoundError
from knowledge.fields import Instant, parse
from knowledge.pages.charts import life_chart
from knowledge.pages.outline import outline
from knowledge.pages.shell import filled_in, in_space, page
from knowledge.reads import life
from knowledge.reads.chances import chances
from knowledge.reads.history import history
from knowledge.reads.items import proposals_for
from knowledge.reads.listing import Paging, facts_of
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.relations import dependents
from knowledge.reads.sieves import with_verdict
from knowledge.reads.told import who_was_told
from knowledge.requests import Place
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import DAY, format_instant
from knowledge.store import graph
from knowledge.store.rows import Row

EVENTS_A_PAGE = 12
SHOWN = 6
VALUES_TRACED, ANSWERS_TRACED = 3, 300

_JUMPS = {"A week ago": -7 * DAY, "Yesterday": -DAY, "Tomorrow": DAY, "In a week": 7 * DAY}


class Query(Place):
    at: Instant | None = None
    cursor: str | None = None
    open: str = ""


class Remedy(NamedTuple):
    """The decision that lifts an answer's first culprit, and what it is to be made on."""

    reading: Reading
    action: str
    words: str


@require_safe
@in_space
def fact_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = parse(Query, filled_in(request.GET))
    address, now = address_of(actor, query), clock.now()
    try:
        judge, reading = examine(actor, address, query.at)
        at = query.at
    except NotFoundError:
        judge, reading = examine(actor, address)
        at = None
    fact_id = reading.node.id
    paging = {"limit": EVENTS_A_PAGE, "cursor": query.cursor}
    if at is not None and not query.cursor:
        paging["cursor"] = f"{at + 1}.0"
    clicks = Counter(int(each) for each in re.findall(r"[0-9]{1,18}", query.open))
    above = facts_of(actor.space_id).filter(id__in=graph.resting_on([fact_id]))
    context = {"may_decide": False, "refresh_seconds": 0} if at is not None else {}
    return page(
        request,
        actor,
        "pages/fact.html",
        section="answers" if reading.held.inputs else "facts",
        reading=reading,
        at=at,
        asked_at=query.at,
        is_future=at is not None and at > now,
        jumps={words: format_instant(now + offset) for words, offset in _JUMPS.items()},
        opened=query.open,
        chance=chances(actor.space_id, [(judge, reading)])[0] if at is None else None,
        remedy=_remedy(judge, reading),
        outline=outline(judge, reading, clicks) if reading.held.inputs else None,
        chart=life_chart(life.life(reading, judge.kinds[reading.node.kind]), reading),
        versions=life.versions(reading, SHOWN),
        readers=life.readers(fact_id, SHOWN),
        told=[
            each
            for each in who_was_told(
                actor, judge, reading, VALUES_TRACED, only_wrong=True, answers=ANSWERS_TRACED
            )
            if each.told
        ]
        if at is None
        else [],
        history=history(actor, judge, reading, parse(Paging, paging)),
        dependents=dependents(actor, fact_id, None, Paging(limit=SHOWN)),
        would_fall=above.filter(with_verdict("in", now)).count(),
        proposals=proposals_for(actor.space_id, fact_id, SHOWN),
        **context,
    )


def _remedy(judge: Judge[Row], reading: Reading) -> Remedy | None:
    for culprit in reading.because[:1]:
        if culprit.reason == "changed":
            return Remedy(judge.read(culprit.path[-2].id), "confirm", "Accept with the new inputs")
        if culprit.node is not reading.node:
            fallen = judge.read(culprit.node.id)
            if culprit.reason == "retracted":
                return Remedy(fallen, "restore", "Restore that input")
            if fallen.checker and fallen.held.digest not in fallen.held.rejected:
                return Remedy(fallen, "recheck", "Recheck that input")
            return Remedy(fallen, "confirm", "That input is still true")
    return None
