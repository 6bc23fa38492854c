"""Reading one address, or a set of facts, now or as of another time."""

from collections.abc import Collection

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.errors import NotFoundError
from knowledge.models import Fact
from knowledge.requests import FactWrite, Place
from knowledge.rules.addresses import Address
from knowledge.rules.log import replay
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import NEVER, format_instant
from knowledge.store import log, rows
from knowledge.store.catalog import catalog_at
from knowledge.store.rows import Row


def address_of(actor: Actor, place: Place | FactWrite) -> Address:
    return Address(actor.readable(place.subject), place.entity, place.key)


def missing(actor: Actor, address: Address, at: int | None = None) -> NotFoundError:
    # The space and subject are named, so that a wrong token doesn't look like an empty store.
    when = "" if at is None else f" as of {format_instant(at)}"
    whose = "" if address.subject else " in shared knowledge"
    return NotFoundError(
        f"Space {actor.space!r} holds nothing at {address}{whose}{when}. "
        "Addresses are exact and case-sensitive."
    )


def examine(
    actor: Actor, address: Address, at: int | None = None, known_at: int | None = None
) -> tuple[Judge[Row], Reading]:
    found = {row.id: row for row in rows.at_addresses(actor.space_id, [address])}
    for fact_id in found:
        judge = _judge(actor.space_id, found, at, known_at)
        if fact_id in judge.standings:
            return judge, judge.read(fact_id)
    raise missing(actor, address, known_at if at is None else at)


def examine_by_id(actor: Actor, fact_id: int) -> tuple[Judge[Row], Reading]:
    """For operators, who see every subject."""
    place = Fact.objects.filter(space_id=actor.space_id, pk=fact_id).values_list(*Address._fields)
    for found in place:
        return examine(actor, Address(*found))
    raise NotFoundError("This fact is no longer there.")


def judge_plain_facts(space_id: int, addresses: list[Address]) -> Judge[Row]:
    """Those whose cost is small and fixed: not answers, nor addresses with nothing there."""
    found = rows.at_addresses(space_id, addresses) if addresses else []
    plain = {row.id: row for row in found if row.held and not row.inputs}
    return _judge_rows(space_id, plain, clock.now())


def judge_now(space_id: int, ids: Collection[int]) -> Judge[Row]:
    return _judge_rows(space_id, rows.with_support(ids), clock.now())


def _judge(
    space_id: int, found: dict[int, Row], at: int | None, known_at: int | None
) -> Judge[Row]:
    if any(row.inputs for row in found.values()):
        found = rows.with_support(found)
    if at is None and known_at is None:
        return _judge_rows(space_id, found, clock.now())

    at = clock.now() if at is None else at
    then: dict[int, Row] = {}
    while found:
        _rewind(space_id, found, at, NEVER if known_at is None else known_at)
        then |= found
        # An answer may have rested on other inputs than it does today.
        former = {input_id for row in found.values() for input_id, _ in row.inputs}
        found = rows.by_id([input_id for input_id in former if input_id not in then])
    return _judge_rows(space_id, then, at)


def _judge_rows(space_id: int, found: dict[int, Row], at: int) -> Judge[Row]:
    kinds = catalog_at(space_id, next(reversed(found.values())).revision).kinds if found else {}
    return Judge(found, kinds, at)


def _rewind(space_id: int, found: dict[int, Row], at: int, known_at: int) -> None:
    moved_on = [
        row.id
        for row in found.values()
        if row.recorded_at > known_at or (row.held and row.held.newest_at > at)
    ]
    if not moved_on:
        return
    other_value = []
    for fact_id, past in log.stretches(moved_on, start_by=at, until=at, known_at=known_at).items():
        row = found[fact_id]
        today = row.digest
        row.held = replay(*past, catalog_at(space_id, row.revision).kinds[row.kind])
        if row.held and row.digest != today:
            other_value.append((row.id, row.digest))
    for (fact_id, _), value in log.values(other_value).items():
        found[fact_id].value = value
