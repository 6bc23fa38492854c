"""A short cut past Django and ninja for the one route that agents call most.

It serves only a fact as it stands now, with the route's own token check, query and view.
Anything else is left to the route, which has the words for it.
"""

from typing import NamedTuple
from urllib.parse import parse_qsl

import msgspec
from django.db import Error as DatabaseError
from django.db import close_old_connections
from django.http import HttpResponse
from pydantic import ValidationError

from knowledge.accounts.actors import Actor
from knowledge.accounts.rate_limits import count_request
from knowledge.accounts.tokens import authenticate
from knowledge.api.replies import refusal
from knowledge.errors import RefusedError, TooManyRequestsError
from knowledge.reads.lookup import address_of, judge_plain_facts
from knowledge.reads.views import view
from knowledge.rules.addresses import Address
from knowledge.rules.reading import Judge, Reading
from knowledge.services.recall import Lookup
from knowledge.services.uses import note_use
from knowledge.store.rows import Row

PATH = "/api/v1/facts/lookup"
MOST_TOGETHER = 32

_PLAIN = {"subject", "entity", "key", "last_known"}

# The view, a refusal for too many requests, or None to leave it to the route.
Reply = bytes | HttpResponse | None


class Found(NamedTuple):
    actor: Actor
    judge: Judge[Row]
    reading: Reading
    view: bytes


def look_up(authorization: str, queries: list[str]) -> list[Reply]:
    return [give(each) for each in find(authorization, queries)]


def find(authorization: str, queries: list[str]) -> list[Found | None]:
    """They share one check of the token, and one query. Nothing is counted yet."""
    try:
        actor = authenticate(authorization)
        asked = [_parsed(actor, query) for query in queries]
        judge = judge_plain_facts(actor.space_id, [each[0] for each in asked if each])
        ids = {row.address: row.id for row in judge.nodes.values()}
        return [
            _found(actor, judge, ids[each[0]], each[1]) if each and each[0] in ids else None
            for each in asked
        ]
    except Exception as error:  # The route takes each alone, so only the one at fault fails.
        if isinstance(error, DatabaseError):
            close_old_connections()
        return [None] * len(queries)


def give(found: Found | None) -> Reply:
    """Count it as a request and as a read. This doesn't touch the database."""
    if found is None:
        return None
    try:
        count_request(found.actor)  # Only now, since the route counts what is left to it.
    except TooManyRequestsError as error:
        return refusal(error)
    note_use(found.actor, found.judge, found.reading)
    return found.view


def _parsed(actor: Actor, query: str) -> tuple[Address, Lookup] | None:
    pairs = parse_qsl(query, keep_blank_values=True)
    fields = dict(pairs)
    if len(fields) != len(pairs) or not fields.keys() <= _PLAIN or not query.isascii():
        return None
    try:
        lookup = Lookup.model_validate(fields)
        return address_of(actor, lookup), lookup
    except ValidationError, RefusedError:
        return None


def _found(actor: Actor, judge: Judge[Row], fact_id: int, lookup: Lookup) -> Found:
    reading = judge.read(fact_id)
    shown = msgspec.json.encode(view(reading, last_known=lookup.last_known))
    return Found(actor, judge, reading, shown)
