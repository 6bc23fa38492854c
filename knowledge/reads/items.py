"""The review queue's items in full, in a fixed number of queries."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from knowledge import clock, sql
from knowledge.models import Proposal, Recheck
from knowledge.reads.chances import chances
from knowledge.reads.listing import facts_of, read_all
from knowledge.reads.review import Key, Why, needing_a_person, snoozed
from knowledge.rules.addresses import Address
from knowledge.rules.reading import Culprit, Reading
from knowledge.rules.sentences import chance_in_words, what_happened
from knowledge.rules.times import span_in_words
from knowledge.store import graph, log
from knowledge.store.rows import Row, to_json

ANSWERS_NAMED = 2

_AFFECTED = """
    WITH RECURSIVE above(root, id, digest) AS (
        SELECT d.input_id, d.answer_id, d.digest FROM knowledge_dependency d
        JOIN knowledge_fact input ON input.id = d.input_id WHERE d.input_id {among} {only}
        UNION
        SELECT root, d.answer_id, above.digest FROM above {upwards}
    ), ranked AS (
        SELECT root, id, MIN(digest) AS digest, COUNT(*) OVER (PARTITION BY root) AS total,
            ROW_NUMBER() OVER (PARTITION BY root ORDER BY id) AS place
        FROM above GROUP BY root, id
    )
    SELECT root, total, ranked.digest, f.value, f.subject, f.entity, f.key
    FROM ranked JOIN knowledge_fact f ON f.id = ranked.id WHERE place <= %s ORDER BY place
"""
_PROPOSED = {
    "pin_requested": "pin this",
    "rejected": "bring back a value that an operator rejected",
}


class Affected(NamedTuple):
    total: int = 0
    named: tuple[tuple[Address, str], ...] = ()  # The first few, with their values.
    used: str = ""  # The digest that the first of them was derived from.


class Item(NamedTuple):
    key: Key
    reading: Reading
    why: Why | None  # None once it no longer needs anyone.
    explanation: str
    affected: Affected
    snoozed_until: int | None
    proposal: Proposal | None
    # JSON: what a proposal would store, or what answers used before the change.
    other_value: str | None

    @property
    def asked(self) -> dict[str, Any]:
        return json.loads(self.proposal.request) if self.proposal else {}


def facts_behind(
    space_id: int, keys: Collection[Key]
) -> tuple[dict[Key, int], dict[int, Proposal]]:
    """The fact that each key concerns, leaving out any that isn't in this space."""
    wanted = [key.id for key in keys if key.type == "proposal"]
    proposals = Proposal.objects.filter(space_id=space_id).in_bulk(wanted)
    named = [key.id for key in keys if key.type != "proposal"]
    known = {
        "proposal": {each.pk: each.fact_id for each in proposals.values()},
        "fact": dict(facts_of(space_id).filter(id__in=named).values_list("id", "id")),
    }
    known["changed"] = known["fact"]
    return {key: known[key.type][key.id] for key in keys if key.id in known[key.type]}, proposals


def items(space_id: int, keys: Collection[Key]) -> list[Item]:
    facts, proposals = facts_behind(space_id, keys)
    ids = list(set(facts.values()))
    judged = list(read_all(space_id, ids))
    readings = {reading.node.id: reading for _, reading in judged}
    likely = dict(zip(readings, chances(space_id, judged), strict=True))
    among = facts_of(space_id).filter(id__in=ids)
    whys = {entry.key: entry.why for entry in needing_a_person(space_id, among)}
    asleep = snoozed(space_id, ids)
    errors = dict(Recheck.objects.filter(pk__in=ids, failures__gt=0).values_list("pk", "error"))
    resting_on = _affected({fact_id for k, fact_id in facts.items() if k.type != "changed"}, "")
    outdated = _affected(
        [k.id for k in facts if k.type == "changed"], "AND d.digest <> input.digest"
    )
    used = log.values([(fact_id, affected.used) for fact_id, affected in outdated.items()])

    found = []
    for key, fact_id in facts.items():
        if fact_id not in readings:
            continue
        reading, proposal, other = readings[fact_id], None, None
        affected = (outdated if key.type == "changed" else resting_on).get(fact_id, Affected())
        if key.type == "proposal":
            proposal = proposals[key.id]
            explanation = _asks(proposal)
            if proposal.digest != reading.held.digest or proposal.status != "open":
                asked = json.loads(proposal.request)
                other = to_json(asked["value"]) if "value" in asked else None
        elif key.type == "changed":
            changed = what_happened(Culprit("changed", [reading.node]), reading.at)
            explanation = f"It {changed}, after answers were derived from it."
            other = used.get((fact_id, affected.used))
        else:
            trouble = _trouble(reading) + _odds(likely[fact_id])
            explanation = f"{trouble} {_why_no_checker(reading, errors.get(fact_id))}"
        why = whys.get(key)
        found.append(
            Item(key, reading, why, explanation, affected, asleep.get(key), proposal, other)
        )
    return found


def proposals_for(space_id: int, fact_id: int, limit: int) -> list[Item]:
    waiting = Proposal.objects.filter(fact_id=fact_id, status=Proposal.Status.OPEN).order_by("id")
    keys = [Key("proposal", each) for each in waiting.values_list("id", flat=True)[:limit]]
    return items(space_id, keys) if keys else []


def _affected(ids: Collection[int], only: str) -> dict[int, Affected]:
    if not ids:
        return {}
    among, param = sql.among(ids)
    found: dict[int, Affected] = defaultdict(Affected)
    query = _AFFECTED.format(among=among, only=only, upwards=graph.step_upwards())
    for root, total, digest, value, *address in sql.rows(query, [param, ANSWERS_NAMED]):
        earlier = found[root]
        found[root] = Affected(
            total, (*earlier.named, (Address(*address), value)), earlier.used or digest
        )
    return dict(found)


def _asks(proposal: Proposal) -> str:
    verb = "change" if proposal.type == "value" else proposal.type
    wish = _PROPOSED.get(proposal.guard, f"{verb} this pin")
    repeats = f", and has asked {proposal.repeats:,} times" if proposal.repeats > 1 else ""
    return f"{proposal.proposer} wants to {wish}{repeats}."


def _trouble(reading: Reading) -> str:
    if reason := reading.own.reason:
        return f"It {what_happened(Culprit(reason, [reading.node]), reading.at)}."
    return f"Stale for {span_in_words(reading.at - reading.own.moments.stale_at)}."


def _odds(chance: float | None) -> str:
    return "" if chance is None else f" {chance_in_words(chance).capitalize()} likely still true."


def _why_no_checker(reading: Reading, error: str | None) -> str:
    if not reading.checker:
        return "Nothing rechecks it."
    if error:
        return f"Its checker is failing: {error}"
    resting = isinstance(reading.node, Row) and reading.node.rest_until > clock.now()
    return "Its last check didn't settle it." if resting else "Its checker is held up."
