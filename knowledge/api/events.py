"""The routes of the event feed."""

from datetime import datetime

from django.http import HttpResponse
from ninja import Query

from knowledge.accounts.actors import Scope
from knowledge.api import schemas
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import RowId, Strict, Subject
from knowledge.models import Event
from knowledge.reads.feed import Audience, answers_of
from knowledge.reads.listing import Paging, visible_subjects
from knowledge.rules.addresses import Address
from knowledge.rules.ageing import Reason
from knowledge.services.feed import Following, follow


class Blamed(schemas.Address):
    reason: Reason | None = None


class FeedEvent(Strict):
    """Which fields it has besides the first four depends on its type."""

    id: int
    type: Event.Type
    at: datetime
    summary: str
    subject: str = ""
    entity: str = ""
    key: str = ""
    by: str = ""
    flapping: bool = False
    cause: Blamed | None = None
    count: int = 0
    answers: list[schemas.Address] = []
    """The first 20 of `count`."""
    proposal: int = 0
    reason: str = ""
    checker: str = ""
    error: str = ""


class Feed(Strict):
    items: list[FeedEvent]
    next: str
    missed: bool
    """Events after this cursor were older than 30 days, and are gone."""


class Turned(Strict):
    items: list[schemas.Address]
    next: str | None


class TurnedQuery(Paging):
    subject: Subject | None = None
    all_subjects: bool = False


@route("GET", "/events", Scope.READ, {200: Feed})
def list_events(request: AgentRequest, query: Query[Following]) -> HttpResponse:
    """What has happened since the cursor, in order of commit and with nothing skipped."""
    found = follow(request.auth, query)
    return reply({"items": found.items, "next": str(found.next), "missed": found.missed})


@route("GET", "/events/{event_id}/answers", Scope.READ, {200: Turned})
def list_turned(request: AgentRequest, event_id: RowId, query: Query[TurnedQuery]) -> HttpResponse:
    """All the answers of an answer.out or answer.back event."""
    subjects = visible_subjects(request.auth, query.subject, query.all_subjects)
    found, cursor = query.slice(answers_of(Audience(request.auth.space_id, subjects), event_id))
    return reply({"items": [Address(*each)._asdict() for each in found], "next": cursor})
