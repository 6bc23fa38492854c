"""The routes that read."""

from django.http import HttpResponse
from ninja import Query
from pydantic import Field

from knowledge.accounts.actors import Actor, Scope
from knowledge.api import schemas
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.errors import InvalidError
from knowledge.fields import Strict, Subject
from knowledge.reads import relations
from knowledge.reads.chances import chances
from knowledge.reads.history import history
from knowledge.reads.listing import Filters, Paging, visible_subjects
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.told import who_was_told
from knowledge.reads.views import event_view, prompt_view, told_view, tree_node, view
from knowledge.requests import Place
from knowledge.rules.values import Json
from knowledge.services.recall import AsOf, ContextQuery, Lookup, browse, context, recall
from knowledge.services.waiting import Found
from knowledge.store.settling import is_settling


class Showing(Strict):
    last_known: bool = False
    """Include the value even if it is out. A strict kind's expired value stays hidden."""
    chance: bool = False
    """Add the estimated chance that it is still true."""


class LookupQuery(Showing, Lookup):
    pass


class ListQuery(Showing, Filters):
    pass


class HistoryQuery(Paging, Place):
    limit: int = Field(default=20, ge=1, le=500)


class ToldQuery(Place):
    values: int = Field(default=5, ge=1, le=50)
    """How many of its latest values to cover."""


class TreeQuery(AsOf):
    depth: int = Field(default=50, ge=1, le=200)


class DependentsQuery(Paging, Place):
    for_subject: Subject | None = None
    """For a shared fact: include this subject's answers. Left out, the token's own subject."""
    all_subjects: bool = False


@route("GET", "/facts/lookup", Scope.READ, {200: schemas.View})
def look_up(request: AgentRequest, query: Query[LookupQuery]) -> HttpResponse:
    """One fact or answer, with its age, state and verdict. If stale or out, it is rechecked."""
    if query.chance and (query.at is not None or query.known_at is not None):
        raise InvalidError(
            "There is an estimate only for now. Leave out at and known_at.", "chance"
        )
    [shown] = _views(request.auth, [recall(request.auth, query)], query)
    return reply(shown)


@route("GET", "/facts", Scope.READ, {200: schemas.Listing})
def list_facts(request: AgentRequest, query: Query[ListQuery]) -> HttpResponse:
    """A subject's facts and answers, and the shared ones, by age of address or by match."""
    actor = request.auth
    settling = is_settling(actor.space_id)
    page = browse(actor, query)
    return reply(
        {
            "items": _views(actor, page.found, query),
            "next": page.next,
            "space": actor.space,
            "subjects": visible_subjects(actor, query.subject, query.all_subjects),
            "settling": settling,
        }
    )


@route("POST", "/context", Scope.READ, {200: schemas.Context}, retried=False)
def pack_context(request: AgentRequest, body: ContextQuery) -> HttpResponse:
    """Text for a prompt: every pin, and what bears on the query, each with its age."""
    return reply(prompt_view(context(request.auth, body)))


@route("GET", "/facts/told", Scope.ADMIN, {200: schemas.Told})
def list_who_was_told(request: AgentRequest, query: Query[ToldQuery]) -> HttpResponse:
    """Which agents were given each of a fact's latest values, or an answer resting on it."""
    actor = request.auth
    actor.require_whole_space()
    judge, reading = examine(actor, address_of(actor, query))
    found = who_was_told(actor, judge, reading, query.values)
    return reply({"values": [told_view(each) for each in found]})


@route("GET", "/facts/history", Scope.READ, {200: schemas.History})
def read_history(request: AgentRequest, query: Query[HistoryQuery]) -> HttpResponse:
    """The observations of one address, newest first."""
    judge, reading = examine(request.auth, address_of(request.auth, query))
    found = history(request.auth, judge, reading, query)
    return reply({"items": [event_view(event) for event in found.events], "next": found.next})


@route("GET", "/facts/tree", Scope.READ, {200: schemas.Tree})
def read_tree(request: AgentRequest, query: Query[TreeQuery]) -> HttpResponse:
    """An answer and all that it rests on, down to `depth` and up to 2,000 nodes."""
    judge, root = examine(request.auth, address_of(request.auth, query), query.at, query.known_at)
    tree = relations.tree(judge, root, query.depth)
    nodes = [tree_node(judge, each, last_known=query.last_known) for each in tree.readings]
    return reply({"nodes": nodes, "complete": tree.complete})


@route("GET", "/facts/dependents", Scope.READ, {200: schemas.Views})
def list_dependents(request: AgentRequest, query: Query[DependentsQuery]) -> HttpResponse:
    """The answers that rest on a fact, at any depth."""
    actor = request.auth
    _, fact = examine(actor, address_of(actor, query))
    whose = fact.node.address.subject or query.for_subject
    subjects = visible_subjects(actor, None if query.all_subjects else whose, query.all_subjects)
    page = relations.dependents(actor, fact.node.id, subjects, query)
    return reply({"items": [view(reading) for _, reading in page.found], "next": page.next})


@route("GET", "/whoami", Scope.READ, {200: schemas.Identity})
def who_am_i(request: AgentRequest) -> HttpResponse:
    """The space, scope and subject that this token stands for."""
    actor = request.auth
    scope = actor.scope.name.lower()
    return reply(
        {"space": actor.space, "name": actor.name, "scope": scope, "subject": actor.subject}
    )


def _views(actor: Actor, found: Found, showing: Showing) -> list[Json]:
    views = [view(reading, last_known=showing.last_known) for _, reading in found]
    if showing.chance:
        for shown, chance in zip(views, chances(actor.space_id, found), strict=True):
            shown["chance"] = chance and round(chance, 6)
    return views
