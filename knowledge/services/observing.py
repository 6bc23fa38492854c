"""The steps that writes and actions share: stamping an entry, and deciding whether it waits."""

from knowledge import sql
from knowledge.accounts.actors import Scope
from knowledge.errors import ConflictError
from knowledge.models import Event, Proposal
from knowledge.requests import Action, FactWrite
from knowledge.rules.guards import Guard, alters_pin, revives_rejected
from knowledge.rules.log import Entry, EntryType
from knowledge.rules.values import fingerprint
from knowledge.services.outcomes import Outcome, Proposed
from knowledge.store import events
from knowledge.store.ledger import Ledger
from knowledge.store.timeline import Timeline

_PROPOSE = """
    INSERT INTO knowledge_proposal AS p (space_id, fact_id, fingerprint, guard, type, digest,
        request, proposer, first_at, last_at, repeats, status, closed_until)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, 1, 'open', 0)
    ON CONFLICT (fact_id, fingerprint) DO UPDATE
    SET repeats = p.repeats + 1, last_at = excluded.last_at, request = excluded.request,
        status = CASE WHEN p.closed_until > excluded.last_at THEN p.status ELSE 'open' END
    RETURNING id, status
"""
_ASKED_FOR = {"kind", "ttl", "valid_until", "check", "replaces"}


def moment(ledger: Ledger, stated: int | None, *concerned: Timeline) -> int:
    """Now is never before what is already there, even if a clock has stepped back."""
    now = ledger.now
    for timeline in concerned:
        now = max(now, timeline.newest_at)
    return now if stated is None else min(stated, now)


def new_entry(
    ledger: Ledger, type: EntryType, digest: str, at: int, request: Action | FactWrite
) -> Entry:
    actor = ledger.actor
    # An agent may be passing on something that it learnt long before.
    dated = request.observed_at is not None or actor.role != "agent"
    return Entry(
        type,
        at,
        digest,
        request.source or actor.signature,
        actor.role,
        "source" if dated else "received",
        stated_at=request.observed_at if request.observed_at != at else None,
        note=request.note,
    )


def require_unmoved(timeline: Timeline, digest: str | None, at: int, field: str) -> None:
    if digest is None:
        return
    if any(
        held is None or held.digest != digest for held in (timeline.held_at(at), timeline.held())
    ):
        raise ConflictError(
            f"The value at {timeline.row.address} has moved since it was read, so nothing was "
            "applied. Read it again.",
            field,
        )


def guard(
    ledger: Ledger, timeline: Timeline, entry: Entry, *, alters: bool = False
) -> Guard | None:
    """Why `entry` must wait for an operator, if it must."""
    held = timeline.last_folded
    if held is None:
        return None
    if (
        held.pinned
        and ledger.actor.scope < Scope.PIN
        and (alters or alters_pin(timeline.held_at(entry.observed_at), entry, timeline.kind))
    ):
        return "pinned"
    return "rejected" if revives_rejected(held, entry, timeline.kind, ledger.now) else None


def propose(
    ledger: Ledger, timeline: Timeline, entry: Entry, request: Action | FactWrite, why: Guard
) -> Outcome:
    asked = request.model_dump_json(include=_ASKED_FOR, exclude_none=True)
    identity = fingerprint(f"{why} {entry.type} {entry.digest} {asked}".encode())
    subject = timeline.row.address.subject
    stored = request.model_copy(update={"subject": subject})
    same = Proposal.objects.filter(fact_id=timeline.row.id, fingerprint=identity)
    was_open = same.filter(status=Proposal.Status.OPEN).exists()
    [(proposal_id, status)] = sql.rows(
        _PROPOSE,
        [
            *(ledger.actor.space_id, timeline.row.id, identity, why, entry.type, entry.digest),
            stored.model_dump_json(exclude_defaults=True, exclude={"observed_at"}),
            *(ledger.actor.signature, ledger.now, ledger.now),
        ],
    )
    if status == Proposal.Status.OPEN and not was_open:
        details = {"by": ledger.actor.signature, "proposal": proposal_id, "reason": why}
        news = events.News(Event.Type.PROPOSAL, details, timeline.row.id, subject)
        events.add(ledger.actor.space_id, ledger.now, [news])
    return Outcome(proposed=1, proposal=Proposed(proposal_id, why, status))
