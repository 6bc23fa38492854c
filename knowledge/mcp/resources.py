"""Facts as resources. A client may cache one for as long as it stays fresh."""

from urllib.parse import parse_qsl, quote, urlencode

import msgspec
from mcp import types

from knowledge.accounts.actors import Actor
from knowledge.errors import InvalidError
from knowledge.fields import parse
from knowledge.reads.listing import Filters, list_facts
from knowledge.reads.views import view
from knowledge.requests import Place
from knowledge.rules.addresses import Address
from knowledge.rules.sentences import label
from knowledge.rules.times import DAY, NEVER
from knowledge.services.recall import Lookup, recall

_START = "stilltrue://fact?"
_JSON = "application/json"
# A pin never ages, but an operator may reword it.
_FOR_WHAT_NEVER_AGES = DAY

TEMPLATE = types.ResourceTemplate(
    uri_template="stilltrue://fact{?entity,key,subject}",
    name="fact",
    description="A fact or an answer, with its age, state and verdict.",
    mime_type=_JSON,
)


def list_resources(actor: Actor, cursor: str | None) -> types.ListResourcesResult:
    page = list_facts(actor, parse(Filters, {"cursor": cursor}))
    addresses = [reading.node.address for _, reading in page.found]
    found = [types.Resource(uri=_uri(actor, a), name=label(a), mime_type=_JSON) for a in addresses]
    return types.ListResourcesResult(resources=found, next_cursor=page.next)


def read_resource(actor: Actor, uri: str) -> types.ReadResourceResult:
    if not uri.startswith(_START):
        raise InvalidError(f"A resource's URI is {TEMPLATE.uri_template}.")
    place = parse(Place, dict(parse_qsl(uri.removeprefix(_START), keep_blank_values=True)))
    _, reading = recall(actor, Lookup(**dict(place)))
    left = _FOR_WHAT_NEVER_AGES if reading.stale_at >= NEVER else reading.stale_at - reading.at
    text = msgspec.json.encode(view(reading)).decode()
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, text=text, mime_type=_JSON)],
        ttl_ms=left // 1000 if reading.met == "fresh" else 0,
        cache_scope="private",
    )


def _uri(actor: Actor, address: Address) -> str:
    parts = {"entity": address.entity, "key": address.key}
    whose = {"subject": address.subject} if address.subject or actor.subject else {}
    return _START + urlencode(parts | whose, quote_via=quote)
