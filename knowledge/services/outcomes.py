"""What came of a change, and making a retried request change nothing."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from knowledge import sql
from knowledge.accounts.actors import Actor
from knowledge.errors import InvalidError
from knowledge.models import Receipt
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.views import view
from knowledge.requests import FactWrite, Place
from knowledge.rules.guards import EXPLANATIONS, Guard
from knowledge.rules.times import DAY
from knowledge.rules.values import Json, fingerprint
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.pruning import delete_some
from knowledge.store.rows import to_json

RECEIPTS_KEPT = 30 * DAY


class Proposed(Struct):
    id: int
    guard: Guard
    status: str


class Outcome(Struct, omit_defaults=True):
    written: int = 0
    proposed: int = 0
    proposal: Proposed | None = None
    notices: list[str] = []


class Attempt(NamedTuple):
    """Fingerprints of an idempotency key, and of the request that it came with."""

    key: str
    request: str

    @classmethod
    def of(cls, key: str | None, path: str, body: bytes) -> Attempt | None:
        return cls(fingerprint(key.encode()), fingerprint(path.encode() + body)) if key else None


def commit(
    actor: Actor, change: Callable[[Ledger], Outcome], attempt: Attempt | None = None
) -> Outcome:
    with open_ledger(actor) as ledger:
        return once(ledger, change, attempt)


def once(ledger: Ledger, change: Callable[[Ledger], Outcome], attempt: Attempt | None) -> Outcome:
    """Make the change, unless an earlier attempt has."""
    token_id = ledger.actor.token_id
    if not (attempt and token_id):
        return change(ledger)
    query = "SELECT request, outcome FROM knowledge_receipt WHERE token_id = %s AND key = %s"
    for request, earlier in sql.rows(query, [token_id, attempt.key]):
        if request != attempt.request:
            raise InvalidError(
                "This key was used for a different request. Make a new one for each request.",
                "Idempotency-Key",
            )
        return msgspec.json.decode(earlier, type=Outcome)
    outcome = change(ledger)
    receipt = (token_id, *attempt, to_json(outcome), ledger.now)
    sql.insert("knowledge_receipt", "token_id, key, request, outcome, at", [receipt])
    return outcome


def saved_view(actor: Actor, place: Place | FactWrite, outcome: Outcome) -> Json:
    """How the address stands after a change, and what its writer should know."""
    _, reading = examine(actor, address_of(actor, place))
    shown = view(reading) | {"notices": outcome.notices}
    if proposal := outcome.proposal:
        shown["proposal"] = {
            "id": proposal.id,
            "reason": proposal.guard,
            "status": proposal.status,
            "detail": EXPLANATIONS[proposal.guard],
        }
    return shown


def forget_old_receipts(now: int) -> bool:
    return delete_some(Receipt.objects.filter(at__lt=now - RECEIPTS_KEPT).order_by("at"))
