"""Confirm, refute, retract, restore, pin and unpin."""

from typing import Literal

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError
from knowledge.reads.lookup import missing
from knowledge.requests import Action, Pin
from knowledge.rules.addresses import Address
from knowledge.rules.log import Held
from knowledge.services.observing import guard, moment, new_entry, propose, require_unmoved
from knowledge.services.outcomes import Attempt, Outcome, commit
from knowledge.store.ledger import Ledger
from knowledge.store.timeline import Timeline

ActionType = Literal["confirm", "refute", "retract", "restore", "pin", "unpin"]


def act(actor: Actor, type: ActionType, action: Action, attempt: Attempt | None = None) -> Outcome:
    return commit(actor, lambda ledger: apply_action(ledger, type, action), attempt)


def aim(ledger: Ledger, action: Action) -> tuple[Timeline, Held, int]:
    """The action's fact, what that held at the action's time, and the time."""
    actor = ledger.actor
    address = Address(actor.writable(action.subject), action.entity, action.key)
    timeline = ledger.find(address)
    if timeline is None:
        raise missing(actor, address)
    at = moment(ledger, action.observed_at, timeline)
    held = timeline.held_at(at)
    if held is None:
        raise missing(actor, address, action.observed_at)
    require_unmoved(timeline, action.digest, at, "digest")
    return timeline, held, at


def apply_action(ledger: Ledger, type: ActionType, action: Action) -> Outcome:
    ledger.actor.require(Scope.PIN if type in ("pin", "unpin") else Scope.WRITE)
    timeline, held, at = aim(ledger, action)
    if type == "pin" and held.inputs:
        raise ConflictError("An answer can't be pinned. Pin the facts that it rests on instead.")

    entry = new_entry(ledger, type, held.digest, at, action)
    if type == "confirm":
        entry.inputs = held.inputs
    if isinstance(action, Pin):
        entry.valid_until = action.valid_until

    if type in ("confirm", "refute") and action.observed_at is not None and timeline.repeats(entry):
        return Outcome(written=1)
    if why := guard(ledger, timeline, entry):
        return propose(ledger, timeline, entry, action, why)
    timeline.append(entry)
    return Outcome(written=1)
