"""An operator's decisions that bring something of their own: a value, a pin, an end, an undo."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

from django.db.models import Exists, OuterRef, Q, QuerySet

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from knowledge.models import Fact, Observation, Operation, Proposal
from knowledge.models.decisions import IMPORT
from knowledge.reads.audit import UNDOABLE
from knowledge.reads.lookup import examine_by_id
from knowledge.requests import Action, FactWrite, Input, Pin, Write
from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.reading import Reading
from knowledge.rules.sentences import label
from knowledge.rules.times import HOUR
from knowledge.rules.values import Value
from knowledge.services.actions import ActionType, aim, apply_action
from knowledge.services.binding import referred
from knowledge.services.writes import apply_write
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.timeline import Timeline, fetch_short_logs

# How far back "undo" reaches when it isn't told what to undo.
UNDO_REACH = HOUR
UNDONE_AT_ONCE = 500


class MovedError(ConflictError):
    def __init__(self, reading: Reading) -> None:
        super().__init__(
            "This changed, or someone else decided it, while you were looking, so nothing was "
            "applied.",
            "seen",
        )
        self.reading = reading


def require_operator(actor: Actor) -> None:
    if actor.role != "operator":
        raise ForbiddenError("Only an operator can do this.")
    actor.require(Scope.WRITE)


def correct(
    actor: Actor, fact_id: int, seen: str, value: Value, kind: str, reason: str
) -> Operation:
    """An answer is bound to its inputs of today."""
    with _deciding(actor, "correct", fact_id, seen, reason) as (ledger, timeline, operation):
        row = timeline.row
        place, new_kind = row.address._asdict(), kind if kind != row.kind else None
        if new_kind and value.digest == row.digest:
            # This alone says nothing of whether the value is true, so it is no confirmation.
            timeline.change_kind(kind, ledger.catalog.require_kind(kind))
            row.kind_set_by_operator = True
            if timeline.kind.pinned:
                apply_action(ledger, "pin", Action.model_construct(**place, note=reason))
            return operation
        inputs = ledger.by_id([input_id for input_id, _ in row.inputs])
        write = Write.model_construct(
            **place,
            value=value,
            kind=new_kind,
            note=reason,
            inputs=[Input(**each.row.address._asdict()) for each in inputs],
        )
        if row.held and row.held.pinned and row.held.valid_until > ledger.now:
            write.valid_until = row.held.valid_until  # Rewording a pin doesn't make it endless.
        apply_write(ledger, write)
        return operation


def add_pin(actor: Actor, write: FactWrite) -> Operation:
    require_operator(actor)
    with open_ledger(actor) as ledger:
        _require_ahead(ledger, write.valid_until)
        existing = ledger.find(Address(write.subject or SHARED, write.entity, write.key))
        if existing and existing.held():
            raise ConflictError("Something is stored under this name. Edit that, or use another.")
        apply_write(ledger, write)
        if not (write.kind and ledger.catalog.kinds[write.kind].pinned):
            raise InvalidError("Choose a kind that pins, such as instruction.", "kind")
        return ledger.record("pin", reason=write.note, count=1)


def end_pin(actor: Actor, fact_id: int, seen: str, ends: int, reason: str) -> Operation:
    with _deciding(actor, "set end", fact_id, seen, reason) as (ledger, timeline, operation):
        _require_ahead(ledger, ends)
        pin = Pin.model_construct(**timeline.row.address._asdict(), valid_until=ends, note=reason)
        apply_action(ledger, "pin", pin)
        return operation


def undo(actor: Actor, operation_id: int | None, reason: str = "") -> Operation:
    """Void a decision, or the actor's latest. It stays in the log, and in `known_at` reads."""
    require_operator(actor)
    with open_ledger(actor) as ledger:
        operation = _to_undo(ledger, operation_id)
        _require_nothing_built_on(operation)
        if operation.action == IMPORT:
            _require_nothing_pinned_since(operation)
            # It made these proposals. One that an agent has since made as well stays.
            operation.proposal_set.exclude(repeats__gt=1, last_at__gt=operation.at).delete()
        ledger.record("undo", undoes=operation, count=operation.count, reason=reason)
        operation.proposal_set.update(status=Proposal.Status.OPEN, closed_until=0, decision=None)
        observed = Observation.objects.filter(operation=operation)
        if operation.action == IMPORT:
            # It may be of any size. `transfer.undoing` sees to the rest, a little at a time.
            take_back(ledger, operation, observed.order_by("id")[:UNDONE_AT_ONCE])
        else:
            take_back(ledger, operation, observed, map(int, operation.kinds))
        if not ledger.touched():
            ledger.mention([fact_id for fact_id, *_ in operation.changes])
        return operation


def take_back(
    ledger: Ledger,
    undone: Operation,
    observed: QuerySet[Observation],
    other_facts: Iterable[int] = (),
) -> None:
    """Fold these observations' facts again without them, and give back the kinds that they had."""
    earliest: dict[int, int] = {}
    for fact_id, at in observed.values_list("fact_id", "observed_at"):
        earliest[fact_id] = min(at, earliest.get(fact_id, at))
    timelines = ledger.by_id(list(dict.fromkeys([*earliest, *other_facts])))
    fetch_short_logs(timelines)
    for timeline in timelines:
        row = timeline.row
        if row.id in earliest:
            timeline.refold_from(earliest[row.id])
        was, by_operator, became = undone.kinds.get(str(row.id), ("", False, None))
        if row.kind == became:
            timeline.change_kind(was, ledger.catalog.kinds[was])
            row.kind_set_by_operator = by_operator


def carry_out(ledger: Ledger, proposal: Proposal) -> None:
    """Apply a proposal as the operator's own decision, made now."""
    [timeline] = ledger.by_id([proposal.fact_id])
    place = Action.model_construct(**timeline.row.address._asdict())
    if proposal.type != "value" or proposal.guard == "pin_requested":
        aim(ledger, place.model_copy(update={"digest": proposal.digest}))

    if proposal.type == "value":
        write = Write.model_validate_json(proposal.request)
        if write.replaces:  # Found out first, since one proposal of many can't be half applied.
            replaced = referred(write.replaces, timeline.row.address.subject)
            aim(ledger, Action.model_construct(**replaced._asdict()))
        apply_write(ledger, write)
    else:
        action = Pin.model_validate_json(proposal.request)
        apply_action(ledger, cast(ActionType, proposal.type), action)
    held = timeline.held()
    if proposal.guard == "rejected" and held and held.retracted_at is not None:
        apply_action(ledger, "restore", place)


@contextmanager
def _deciding(
    actor: Actor, action: str, fact_id: int, seen: str, reason: str
) -> Iterator[tuple[Ledger, Timeline, Operation]]:
    require_operator(actor)
    with open_ledger(actor) as ledger:
        _, reading = examine_by_id(actor, fact_id)
        if reading.seen != seen:
            raise MovedError(reading)
        yield ledger, ledger.by_id([fact_id])[0], ledger.record(action, reason=reason, count=1)


def _require_ahead(ledger: Ledger, ends: int | None) -> None:
    if ends is not None and ends <= ledger.now:
        raise InvalidError("The end is in the past. Choose a later one, or leave it empty.")


def _to_undo(ledger: Ledger, operation_id: int | None) -> Operation:
    operations = Operation.objects.filter(space_id=ledger.actor.space_id)
    if operation_id is None:
        own = operations.filter(
            UNDOABLE, actor=ledger.actor.signature, at__gt=ledger.now - UNDO_REACH
        )
        # One key press too many shouldn't take a whole import with it.
        if latest := own.exclude(action=IMPORT).last():
            return latest
        raise ConflictError(
            "You have decided nothing in the last hour. See the audit log for more."
        )
    operation = operations.filter(pk=operation_id).first()
    if operation is None:
        raise NotFoundError("There is no such decision in this space.")
    if operations.filter(undoes=operation).exists():
        raise ConflictError("This has already been undone.")
    if not operations.filter(UNDOABLE, pk=operation.pk).exists():
        raise ConflictError("A setting, a recheck and an undo can't be undone.")
    return operation


def _require_nothing_built_on(operation: Operation) -> None:
    """A later pin would otherwise pass to the old value, which nobody chose to pin."""
    corrections = Observation.objects.filter(operation=operation).exclude(corrects="")
    later = Observation.objects.filter(
        Q(role="operator") | Q(type="pin") | Q(pins=True),
        Exists(corrections.filter(fact=OuterRef("fact"), sequence__lt=OuterRef("sequence"))),
        fact__in=corrections.values("fact"),
        operation__undo=None,
    )
    if decided := later.exclude(operation=operation).select_related("fact").first():
        raise ConflictError(
            f"{decided.actor} has since made a decision ({decided.type}) on the corrected value of "
            f"{label(decided.fact.address)}. Undo that first, or correct it again."
        )


def _require_nothing_pinned_since(imported: Operation) -> None:
    """That pin, too, would pass to whatever else is at the address."""
    brought = Observation.objects.filter(
        operation=imported, fact=OuterRef("fact"), digest=OuterRef("digest")
    )
    pinned = Fact.objects.filter(space_id=imported.space_id, pinned=True)
    pins = Observation.objects.filter(
        Exists(brought.filter(sequence__lt=OuterRef("sequence"))),
        fact__in=pinned,
        type="pin",
        operation__undo=None,
    )
    if pin := pins.exclude(operation=imported).select_related("fact").first():
        raise ConflictError(
            f"{pin.actor} has since pinned {label(pin.fact.address)}, which this import brought. "
            "Unpin it first."
        )
