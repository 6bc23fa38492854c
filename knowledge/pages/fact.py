"""The page of one fact or answer."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from knowledge.accounts.actors import Actor
from knowledge.fields import parse
from knowledge.pages.outline import outline
from knowledge.pages.shell import in_space, page
from knowledge.reads.history import history
from knowledge.reads.listing import Paging
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.proposals import open_proposals
from knowledge.reads.relations import dependents
from knowledge.requests import Place

EVENTS_A_PAGE = 20
DEPENDENTS_SHOWN = 10


@require_safe
@in_space
def fact_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = request.GET.dict()
    paging = parse(Paging, {"limit": EVENTS_A_PAGE, "cursor": query.pop("cursor", None)})
    judge, reading = examine(actor, address_of(actor, parse(Place, query)))
    fact_id = reading.node.id
    return page(
        request,
        actor,
        "pages/fact.html",
        section="answers" if reading.held.inputs else "facts",
        reading=reading,
        outline=outline(judge, reading) if reading.held.inputs else None,
        history=history(actor, judge, reading, paging),
        dependents=dependents(actor, fact_id, None, Paging(limit=DEPENDENTS_SHOWN)),
        proposals=open_proposals(actor.space_id, 10, fact_id),
    )
