"""Saving facts and answers, one or many."""

from collections.abc import Iterator, Sequence
from functools import partial

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError, InvalidError, RefusedError
from knowledge.requests import Action, FactWrite, Input
from knowledge.rules.addresses import Address
from knowledge.rules.kinds import ANSWER, GENERAL
from knowledge.rules.log import Entry
from knowledge.rules.times import NEVER
from knowledge.services.actions import ActionType, apply_action
from knowledge.services.binding import bind, find_inputs, referred
from knowledge.services.observing import guard, moment, new_entry, propose
from knowledge.services.outcomes import Attempt, Outcome, commit, once
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.rows import to_json
from knowledge.store.timeline import Timeline


def write(actor: Actor, request: FactWrite, attempt: Attempt | None = None) -> Outcome:
    return write_together(actor, [(request, attempt)])[0]


def write_together(
    actor: Actor, writes: Sequence[tuple[FactWrite, Attempt | None]]
) -> list[Outcome]:
    """Separate requests in one commit. If any is refused, none is written."""
    with open_ledger(actor) as ledger:
        ledger.load(address for request, _ in writes for address in _named(actor, request))
        return [
            once(ledger, partial(apply_write, request=request), attempt)
            for request, attempt in writes
        ]


def write_many(
    actor: Actor, requests: Sequence[FactWrite], attempt: Attempt | None = None
) -> Outcome:
    """In order, and all or none. Proposals are counted apart and the rest is written."""

    def change(ledger: Ledger) -> Outcome:
        ledger.load(address for request in requests for address in _named(actor, request))
        total = Outcome()
        for index, request in enumerate(requests):
            try:
                outcome = apply_write(ledger, request)
            except RefusedError as error:
                error.field = f"writes.{index}.{error.field}".rstrip(".")
                raise
            total.written += outcome.written
            total.proposed += outcome.proposed
            total.notices += [f"writes.{index}: {notice}" for notice in outcome.notices]
        return total

    return commit(actor, change, attempt)


def apply_write(ledger: Ledger, request: FactWrite, *, undated: bool = False) -> Outcome:
    """An undated write is no evidence, and its value is stale until something confirms it."""
    ledger.actor.require(Scope.WRITE)
    address = Address(ledger.actor.writable(request.subject), request.entity, request.key)
    _require_known_names(ledger, request)
    timeline = ledger.find(address) or ledger.create(address, GENERAL)
    inputs = _inputs(request)
    rested_on = find_inputs(ledger, address, inputs) if inputs else []
    entry = sighting(ledger, timeline, request, rested_on)
    if undated:
        entry.basis = "unknown"
    if request.observed_at is not None and timeline.repeats(entry):
        return _replace(ledger, timeline, request) or Outcome(written=1)
    if inputs:
        entry.inputs = bind(inputs, rested_on, entry.observed_at)

    row = timeline.row
    check = (request.check.checker, to_json(request.check.args)) if request.check else None
    other_check = check not in (None, row.check)
    if why := guard(ledger, timeline, entry, alters=other_check):
        return propose(ledger, timeline, entry, request, why)

    outcome = _settle_kind(ledger, timeline, entry, request)
    if check and (entry.observed_at >= timeline.newest_at or not row.checker):
        row.checker, row.check_args = check
    assert request.value
    timeline.values.setdefault(entry.digest, request.value.json)
    timeline.append(entry)
    return _replace(ledger, timeline, request) or outcome


def _inputs(request: FactWrite) -> list[Input]:
    return vars(request).get("inputs") or []


def _named(actor: Actor, request: FactWrite) -> Iterator[Address]:
    subject = actor.subject if request.subject is None else request.subject
    yield Address(subject, request.entity, request.key)
    for reference in _inputs(request):
        yield referred(reference, subject)
    if request.replaces:
        yield referred(request.replaces, subject)


def _require_known_names(ledger: Ledger, request: FactWrite) -> None:
    if request.kind and ledger.catalog.require_kind(request.kind).pinned and _inputs(request):
        raise InvalidError(f"{request.kind} is pinned, and an answer can't be.", "kind")
    if request.check:
        ledger.catalog.require_checker(request.check.checker, "check.checker")


def sighting(
    ledger: Ledger, timeline: Timeline, request: FactWrite, rested_on: list[Timeline]
) -> Entry:
    assert request.value
    address, held = timeline.row.address, timeline.last_folded
    if held and bool(held.inputs) != bool(rested_on):
        holds = "an answer, so give its inputs" if held.inputs else "a fact, so give no inputs"
        raise ConflictError(f"The address {address} holds {holds}, or use another key.")

    at = moment(ledger, request.observed_at, timeline, *rested_on)
    entry = new_entry(ledger, "value", request.value.digest, at, request)
    entry.ttl, entry.valid_until = request.ttl, request.valid_until
    if ledger.actor.role == "operator" and held and held.digest != entry.digest:
        entry.corrects, entry.ttl = held.digest, request.ttl or NEVER
    return entry


def _settle_kind(ledger: Ledger, timeline: Timeline, entry: Entry, request: FactWrite) -> Outcome:
    """Give the fact the kind that the write names, if this writer may."""
    row, held, kinds = timeline.row, timeline.last_folded, ledger.catalog.kinds
    by_operator, may_pin = ledger.actor.role == "operator", ledger.actor.scope >= Scope.PIN
    if held is None:
        default = ANSWER if entry.inputs else GENERAL
        timeline.change_kind(default, kinds[default])
    named = request.kind
    if named is None:
        return Outcome(written=1)

    if named != row.kind:
        # Not once an operator has rejected a value: a shorter life would cut that guard short.
        judged = row.kind_set_by_operator or (held and held.rejected)
        left_open = row.kind == GENERAL and not judged
        if held and not (by_operator or (left_open and (may_pin or not held.pinned))):
            notice = f"The kind stays {row.kind}, not {named}: only an operator changes it."
            return Outcome(written=1, notices=[notice])
        if kinds[named].pinned and not may_pin:
            return propose(ledger, timeline, entry, request, "pin_requested")
        timeline.change_kind(named, kinds[named])
        row.kind_set_by_operator = by_operator
    entry.pins = kinds[named].pinned and may_pin
    return Outcome(written=1)


def _replace(ledger: Ledger, timeline: Timeline, request: FactWrite) -> Outcome | None:
    """Retract what the write replaces. Return the proposal, if that has to wait."""
    address = timeline.row.address
    replaced = referred(request.replaces, address.subject) if request.replaces else address
    if replaced == address:
        return None

    steps: list[tuple[ActionType, Address]] = [("retract", replaced)]
    # Going back to a note that was itself replaced would otherwise leave neither in use.
    if (held := timeline.held()) and held.retracted_at is not None:
        steps.insert(0, ("restore", address))
    for type, place in steps:
        action = Action.model_construct(
            **place._asdict(), observed_at=request.observed_at, source=request.source
        )
        try:
            outcome = apply_action(ledger, type, action)
        except RefusedError as error:
            error.field = "replaces"
            raise
        if outcome.proposal:
            return outcome
    return None
