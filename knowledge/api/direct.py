"""A short cut past Django and ninja for the one route that agents call most.

It serves only a fact as it stands now, with the route's own token check, query and view.
Anything else is left to the route, which has the words for it.
"""

from urllib.parse import parse_qsl

import msgspec
from django.db import Error as DatabaseError
from django.db import close_old_connections
from django.http import HttpResponse
from pydantic import ValidationError

from knowledge.accounts.rate_limits import count_request
from knowledge.accounts.tokens import authenticate
from knowledge.api.replies import refusal
from knowledge.errors import RefusedError, TooManyRequestsError
from knowledge.reads.lookup import address_of, examine_plain_fact
from knowledge.reads.views import view
from knowledge.services.recall import Lookup
from knowledge.services.uses import note_use

PATH = "/api/v1/facts/lookup"

_PLAIN = {"subject", "entity", "key", "last_known"}


def look_up(authorization: str, query: str) -> bytes | HttpResponse | None:
    """The view, a refusal for too many requests, or None to leave it to the route."""
    pairs = parse_qsl(query, keep_blank_values=True)
    fields = dict(pairs)
    if len(fields) != len(pairs) or not fields.keys() <= _PLAIN or not query.isascii():
        return None
    try:
        lookup = Lookup.model_validate(fields)
        actor = authenticate(authorization)
        found = examine_plain_fact(actor, address_of(actor, lookup))
        if found is None:
            return None
        count_request(actor)  # Only now, since the route counts what is left to it.
    except TooManyRequestsError as error:
        return refusal(error)
    except (ValidationError, RefusedError):
        return None
    except DatabaseError:
        close_old_connections()
        return None
    judge, reading = found
    note_use(actor, judge, reading)
    return msgspec.json.encode(view(reading, last_known=lookup.last_known))
