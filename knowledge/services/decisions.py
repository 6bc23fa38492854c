"""What only an operator does: correct a value, decide a proposal, and undo."""

from typing import cast

from django.db.models import Min

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError, ForbiddenError, NotFoundError
from knowledge.models import Observation, Operation, Proposal
from knowledge.requests import Action, Input, Pin, Write
from knowledge.rules.times import DAY
from knowledge.rules.values import Value
from knowledge.services.actions import ActionType, aim, apply_action
from knowledge.services.outcomes import Outcome, commit
from knowledge.services.writes import apply_write
from knowledge.store.ledger import Ledger
from knowledge.store.timeline import Timeline

# So that an agent in a loop doesn't put a rejected proposal straight back in the queue.
REJECTION_HOLDS = DAY


def correct(actor: Actor, action: Action, value: Value | None, kind: str | None = None) -> Outcome:
    """Give a fact this value, or None to keep it. An answer is bound to its inputs of today."""
    _require_operator(actor)

    def change(ledger: Ledger) -> Outcome:
        ledger.record("correct", reason=action.note)
        timeline, held, _ = aim(ledger, action)
        new_kind = kind if kind != timeline.row.kind else None
        if new_kind and value and value.digest == held.digest:
            return _change_kind(ledger, timeline, new_kind, action)
        inputs = ledger.by_id([input_id for input_id, _ in held.inputs])
        request = Write.model_construct(
            **timeline.row.address._asdict(),
            value=value or Value(timeline.row.value, held.digest),
            kind=new_kind,
            note=action.note,
            inputs=[Input.model_construct(**each.row.address._asdict()) for each in inputs],
        )
        return apply_write(ledger, request)

    return commit(actor, change)


def decide(actor: Actor, proposal_id: int, *, accept: bool, seen: str | None = None) -> Outcome:
    """`seen` is the fact's digest as it was shown beside the proposal."""
    _require_operator(actor)

    def change(ledger: Ledger) -> Outcome:
        proposal = Proposal.objects.filter(space_id=actor.space_id, pk=proposal_id).first()
        if proposal is None:
            raise NotFoundError("There is no such proposal in this space.")
        if proposal.status != Proposal.Status.OPEN:
            raise ConflictError(f"This proposal has already been {proposal.status}.")
        proposal.decision = ledger.record("accept" if accept else "reject")
        proposal.status = Proposal.Status.ACCEPTED if accept else Proposal.Status.REJECTED
        proposal.closed_until = 0 if accept else ledger.now + REJECTION_HOLDS
        proposal.save()
        if accept:
            _carry_out(ledger, proposal, seen)
        return Outcome(written=int(accept))

    return commit(actor, change)


def undo(actor: Actor, operation_id: int) -> Outcome:
    """Void an operation's observations. They stay in the log, and in reads with `known_at`."""
    _require_operator(actor)

    def change(ledger: Ledger) -> Outcome:
        operation = Operation.objects.filter(space_id=actor.space_id, pk=operation_id).first()
        if operation is None:
            raise NotFoundError("There is no such decision in this space.")
        if Operation.objects.filter(undoes=operation).exists():
            raise ConflictError("This has already been undone.")
        observed = Observation.objects.filter(operation=operation).values_list("fact_id")
        earliest: dict[int, int] = dict(observed.annotate(Min("observed_at")))
        reopened = operation.proposal_set.update(
            status=Proposal.Status.OPEN, closed_until=0, decision=None
        )
        kinds = (operation.before or {}).get("kinds", {}) if not operation.target else {}
        if not (earliest or reopened or kinds):
            raise ConflictError("This left nothing that can be undone.")
        ledger.record("undo", undoes=operation)
        for timeline in ledger.by_id(earliest):
            timeline.refold_from(earliest[timeline.row.id])
        for fact_id, (kind, by_operator) in kinds.items():
            [timeline] = ledger.by_id([int(fact_id)])
            if timeline.row.kind == (operation.after or {})["kinds"][fact_id]:
                timeline.change_kind(kind, ledger.catalog.kinds[kind])
                timeline.row.kind_set_by_operator = by_operator
        return Outcome(written=len(earliest))

    return commit(actor, change)


def _require_operator(actor: Actor) -> None:
    if actor.role != "operator":
        raise ForbiddenError("Only a signed-in operator can do this.")
    actor.require(Scope.WRITE)


def _change_kind(ledger: Ledger, timeline: Timeline, name: str, action: Action) -> Outcome:
    """This alone says nothing of whether the value is true, so it is no confirmation."""
    kind = ledger.catalog.require_kind(name)
    timeline.change_kind(name, kind)
    timeline.row.kind_set_by_operator = True
    return apply_action(ledger, "pin", action) if kind.pinned else Outcome(written=1)


def _carry_out(ledger: Ledger, proposal: Proposal, seen: str | None) -> None:
    """As the operator's own decision, made now."""
    [timeline] = ledger.by_id([proposal.fact_id])
    place = Action.model_construct(**timeline.row.address._asdict(), digest=seen)
    aim(ledger, place)
    if proposal.type != "value" or proposal.guard == "pin_requested":
        place.digest = proposal.digest
        aim(ledger, place)
    place.digest = None

    if proposal.type == "value":
        apply_write(ledger, Write.model_validate_json(proposal.request))
    else:
        action = Pin.model_validate_json(proposal.request)
        apply_action(ledger, cast(ActionType, proposal.type), action)
    held = timeline.held()
    if proposal.guard == "rejected" and held and held.retracted_at is not None:
        apply_action(ledger, "restore", place)
