"""A short cut for single writes, by which those that arrive together share one commit.

It uses the route's own token check, parsing, service and view. Whatever would be refused is left to
the route, which has the words for it.
"""

from contextlib import suppress
from typing import NamedTuple

from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse

from knowledge.accounts.actors import Actor
from knowledge.accounts.rate_limits import count_request, take_back
from knowledge.accounts.tokens import authenticate
from knowledge.api.replies import explain
from knowledge.api.writing import saved
from knowledge.bodies import parse_json
from knowledge.errors import RefusedError, TooManyRequestsError
from knowledge.reads.lookup import address_of
from knowledge.requests import FactWrite
from knowledge.rules.addresses import Address
from knowledge.services.outcomes import Attempt, Outcome
from knowledge.services.uses import note_token
from knowledge.services.writes import write_together

PATH = "/api/v1/facts"


class Sent(NamedTuple):
    body: bytes
    idempotency_key: str


def save_all(authorization: str, sent: list[Sent]) -> list[HttpResponse | None]:
    """None for each that was not written, and is left to the route."""
    requests: dict[int, FactWrite] = {}
    try:
        actor = authenticate(authorization)
        note_token(actor)
        with suppress(TooManyRequestsError):
            for place, request in _separate_writes(actor, sent).items():
                count_request(actor)
                requests[place] = request
        writes = [
            (request, Attempt.of(sent[place].idempotency_key, PATH, sent[place].body))
            for place, request in requests.items()
        ]
        outcomes = write_together(actor, writes) if writes else []
    except RefusedError:
        if requests:
            take_back(actor, len(requests))
        return [None] * len(sent)
    except Exception as error:
        failure = _failure(error)
        # If nothing was tried, this thread's connection may just be from before a restart.
        return [failure if requests else None] * len(sent)
    replies = {
        place: _reply(actor, request, outcome)
        for (place, request), outcome in zip(requests.items(), outcomes, strict=True)
    }
    return [replies.get(place) for place in range(len(sent))]


def _separate_writes(actor: Actor, sent: list[Sent]) -> dict[int, FactWrite]:
    """One to an address, so that each has its own time, reply and events."""
    found: dict[Address, tuple[int, FactWrite]] = {}
    for place, (body, _) in enumerate(sent):
        with suppress(ValueError, RefusedError):
            request = FactWrite.model_validate(parse_json(body))
            if not request.replaces:
                found.setdefault(address_of(actor, request), (place, request))
    return dict(found.values())


def _reply(actor: Actor, request: FactWrite, outcome: Outcome) -> HttpResponse:
    try:
        return saved(actor, request, outcome)
    except Exception as error:  # It is written, so the route mustn't write it again.
        return _failure(error)


def _failure(error: Exception) -> HttpResponse:
    close_old_connections()
    return explain(HttpRequest(), error)
