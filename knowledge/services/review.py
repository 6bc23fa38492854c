"""Deciding items of the review queue. One is decided exactly as five thousand are."""

from collections import defaultdict
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, StringConstraints

from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError, NotFoundError, RefusedError
from knowledge.fields import Digest, Duration, Note, Strict
from knowledge.models import Fact, Proposal, Snooze
from knowledge.reads.effects import Effect, effects_of
from knowledge.reads.items import facts_behind
from knowledge.reads.lookup import judge_now
from knowledge.reads.review import KEY_PATTERN, Key, left_to_people, outdated_edges, version_of
from knowledge.requests import MAX_BATCH, Action
from knowledge.rules.reading import Reading
from knowledge.rules.times import DAY, after
from knowledge.services.actions import apply_action
from knowledge.services.decisions import MovedError, carry_out, require_operator
from knowledge.services.observing import moment, new_entry
from knowledge.services.rechecks import ask_first
from knowledge.store.catalog import current_catalog
from knowledge.store.ledger import Ledger, open_ledger

# So that an agent in a loop doesn't put a rejected proposal straight back in the queue.
REJECTION_HOLDS = DAY

Verb = Literal[
    "confirm",
    "refute",
    "retract",
    "restore",
    "pin",
    "unpin",
    "recheck",
    "snooze",
    "accept",
    "reject",
]

_VERBS: dict[str, set[Verb]] = {
    "fact": {"confirm", "refute", "retract", "restore", "pin", "unpin", "recheck", "snooze"},
    # These decide the answers that were derived from the earlier value, not the input.
    "changed": {"confirm", "refute", "retract", "snooze"},
    "proposal": {"accept", "reject", "snooze"},
}


def _not_for_good(duration: int) -> int:
    if duration > 90 * DAY:
        raise ValueError("A snooze lasts at most 90d.")
    return duration


class Target(Strict):
    item: Annotated[str, StringConstraints(pattern=f"^{KEY_PATTERN}$")]
    seen: Digest
    """As the item gave it. If the fact has moved or been decided since, this one is left alone."""


class Decision(Strict):
    action: Verb
    targets: Annotated[list[Target], Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)]
    reason: Note = ""
    snooze_for: Annotated[Duration, AfterValidator(_not_for_good)] = 7 * DAY


class Decided(NamedTuple):
    applied: list[Key]
    left: dict[Key, RefusedError]
    operation_id: int | None = None


class _Case(NamedTuple):
    key: Key
    reading: Reading
    proposal: Proposal | None
    facts: list[int]  # What the verb is done to.


def decide(actor: Actor, decision: Decision) -> Decided:
    """One operation, so one undo. If it applies to no target, the first reason is raised."""
    require_operator(actor)
    with open_ledger(actor) as ledger:
        cases, left = _apply(ledger, decision)
        if not cases:
            raise next(iter(left.values()))
        operation = ledger.record(decision.action, reason=decision.reason, count=len(cases))
        if decision.action == "recheck":
            ask_first(ledger, [case.reading.node.id for case in cases])
        elif decision.action == "snooze":
            _snooze(ledger, cases, after(ledger.now, decision.snooze_for))
        elif decision.action in ("accept", "reject"):
            Proposal.objects.filter(pk__in=[case.key.id for case in cases]).update(
                status=f"{decision.action}ed",
                closed_until=ledger.now + REJECTION_HOLDS if decision.action == "reject" else 0,
                decision=operation,
            )
        if not ledger.touched():
            ledger.mention([case.reading.node.id for case in cases])
        return Decided([case.key for case in cases], left, operation.pk)


def preview(actor: Actor, decision: Decision) -> tuple[Decided, list[Effect]]:
    """The same steps, on a ledger that is never saved."""
    require_operator(actor)
    ledger = Ledger(actor, current_catalog(actor.space_id))
    cases, left = _apply(ledger, decision)
    for timeline in ledger.touched():
        timeline.held()
    changed = {timeline.row.id: timeline.row for timeline in ledger.touched()}
    return Decided([c.key for c in cases], left), effects_of(changed, [], ledger.catalog.kinds)


def _apply(ledger: Ledger, decision: Decision) -> tuple[list[_Case], dict[Key, RefusedError]]:
    """Everything that stays in memory until the ledger is saved."""
    space_id, verb = ledger.actor.space_id, decision.action
    seen = {Key.parse(target.item): target.seen for target in decision.targets}
    facts, proposals = facts_behind(space_id, seen)
    judge = judge_now(space_id, set(facts.values()))
    outdated = _outdated_answers(ledger, [key.id for key in facts if key.type == "changed"])
    ledger.by_id({*facts.values(), *(each for answers in outdated.values() for each in answers)})

    cases: list[_Case] = []
    left: dict[Key, RefusedError] = {}
    for key in seen:
        try:
            if facts.get(key) not in judge.standings:
                raise NotFoundError("This is no longer there.")
            proposal = proposals[key.id] if key.type == "proposal" else None
            done_to = outdated[key.id] if key.type == "changed" else [facts[key]]
            case = _Case(key, judge.read(facts[key]), proposal, done_to)
            _require_applicable(ledger, case, verb, seen[key])
            _do(ledger, case, decision)
            cases.append(case)
        except RefusedError as error:
            left[key] = error
    return cases, left


def _outdated_answers(ledger: Ledger, input_ids: list[int]) -> dict[int, list[int]]:
    answers = defaultdict(list)
    if input_ids:
        space_id = ledger.actor.space_id
        inputs = Fact.objects.filter(id__in=input_ids)
        edges = outdated_edges(space_id, left_to_people(space_id, ledger.now), inputs)
        for input_id, answer_id in edges.values_list("input", "answer"):
            answers[input_id].append(answer_id)
    return answers


def _require_applicable(ledger: Ledger, case: _Case, verb: Verb, seen: str) -> None:
    reading, proposal = case.reading, case.proposal
    if verb not in _VERBS[case.key.type]:
        raise ConflictError(f"This item takes {', '.join(sorted(_VERBS[case.key.type]))}.")
    if proposal and proposal.status != Proposal.Status.OPEN:
        raise ConflictError(f"This proposal has already been {proposal.status}.")
    if verb == "recheck" and not reading.can_be_rechecked:
        raise ConflictError("Nothing rechecks this: it has no checker, or it is pinned.")
    if verb not in ("recheck", "reject") and (reading.seen != seen or not case.facts):
        raise MovedError(reading)
    if verb == "accept" and ledger.by_id(case.facts)[0].touched:
        raise ConflictError("Another proposal for the same fact was accepted with this one.")


def _do(ledger: Ledger, case: _Case, decision: Decision) -> None:
    verb = decision.action
    if verb == "accept":
        assert case.proposal
        carry_out(ledger, case.proposal)
    if verb in ("accept", "reject", "snooze", "recheck"):
        return
    moved = [case.reading.node] if case.key.type == "changed" else case.reading.inputs_changed
    accepted = {node.id: node.digest for node in moved if node.held}
    for timeline in ledger.by_id(case.facts):
        action = Action.model_construct(**timeline.row.address._asdict(), note=decision.reason)
        if verb == "confirm" and accepted:
            # Only the inputs that were on screen: any other that has changed still counts.
            at = moment(ledger, None, timeline)
            entry = new_entry(ledger, "value", timeline.row.digest, at, action)
            entry.inputs = tuple((dict(timeline.row.inputs) | accepted).items())
            timeline.append(entry)
        else:
            apply_action(ledger, verb, action)


def _snooze(ledger: Ledger, cases: list[_Case], until: int) -> None:
    Snooze.objects.bulk_create(
        Snooze(
            operation=ledger.operation,
            space_id=ledger.actor.space_id,
            fact_id=case.reading.node.id,
            item=str(case.key),
            version=version_of(case.reading.held),
            until=until,
        )
        for case in cases
    )
