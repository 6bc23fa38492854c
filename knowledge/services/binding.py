"""Finding an answer's inputs, and binding each to the digest that it had."""

from knowledge.errors import InvalidError
from knowledge.requests import Input, Reference
from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.log import Bindings
from knowledge.rules.times import format_instant
from knowledge.services.observing import require_unmoved
from knowledge.store.ledger import Ledger
from knowledge.store.timeline import Timeline


def referred(reference: Reference, subject: str) -> Address:
    whose = subject if reference.subject is None else reference.subject
    return Address(whose, reference.entity, reference.key)


def find_inputs(ledger: Ledger, answer: Address, inputs: list[Input]) -> list[Timeline]:
    found = []
    for index, reference in enumerate(inputs):
        address, field = referred(reference, answer.subject), f"inputs.{index}"
        ledger.actor.readable(address.subject)
        if address.subject not in (answer.subject, SHARED):
            raise InvalidError(
                "An answer rests only on its own subject's facts and on shared ones.", field
            )
        if address == answer:
            raise InvalidError("An answer can't rest on itself: that is a cycle.", field)
        timeline = ledger.find(address)
        if timeline is None:
            hint = ', or add "subject": "" if it is shared' if address.subject else ""
            raise InvalidError(f"There is no input at {address}. Save it first{hint}.", field)
        found.append(timeline)
    return found


def bind(inputs: list[Input], timelines: list[Timeline], at: int) -> Bindings:
    bound: dict[int, str] = {}
    for index, (reference, timeline) in enumerate(zip(inputs, timelines, strict=True)):
        held = timeline.held_at(at)
        if held is None:
            raise InvalidError(
                f"The input at {timeline.row.address} had no value as of {format_instant(at)}. "
                "An answer can't be older than its inputs.",
                f"inputs.{index}",
            )
        require_unmoved(timeline, reference.digest, at, f"inputs.{index}.digest")
        bound[timeline.row.id] = held.digest
    return tuple(bound.items())
