"""Which items need a person, and in what order.

An item is one root cause: `fact:ID` for a fact or an answer that is stale or out by its own
evidence, `changed:ID` for an input that answers were derived from before it changed, and
`proposal:ID`.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple, cast

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from knowledge import clock, sql
from knowledge.accounts.actors import Actor
from knowledge.fields import Name, Note, Subject
from knowledge.models import Checker, Dependency, Fact, Proposal, Recheck, Snooze
from knowledge.reads.chances import chances_by_id
from knowledge.reads.imported import of_interest
from knowledge.reads.listing import (
    Filters,
    Paging,
    candidates_for,
    in_state,
    may_find,
    read_all,
    with_verdict,
)
from knowledge.reads.upkeep import is_working
from knowledge.rules.log import Held
from knowledge.rules.times import ALWAYS, DAY
from knowledge.rules.values import fingerprint
from knowledge.store import rows
from knowledge.store.catalog import current_catalog

RECENT = 7 * DAY

ItemType = Literal["fact", "changed", "proposal"]
Why = Literal["proposal", "out", "changed", "stale"]
WHYS: tuple[Why, ...] = ("proposal", "out", "changed", "stale")  # Among items read equally often.

_RECENT_READS = """
    WITH RECURSIVE reads AS MATERIALIZED (
        SELECT fact_id, SUM(count) AS n FROM knowledge_use WHERE space_id = %s AND hour >= %s
        GROUP BY fact_id
    ), reach(origin, n, id) AS (
        SELECT fact_id, n, fact_id FROM reads
        UNION
        SELECT origin, n, d.input_id FROM reach
        JOIN knowledge_dependency d ON d.answer_id = reach.id
    )
    SELECT 'fact', id, SUM(n) FROM reach GROUP BY id
    UNION ALL
    SELECT 'changed', input_id, SUM(n) FROM (
        SELECT DISTINCT origin, n, d.input_id FROM reach
        JOIN knowledge_dependency d ON d.answer_id = reach.id
        JOIN knowledge_fact input ON input.id = d.input_id WHERE input.digest <> d.digest
    ) moved GROUP BY input_id
"""


class Key(NamedTuple):
    type: ItemType
    id: int

    def __str__(self) -> str:
        return f"{self.type}:{self.id}"

    @classmethod
    def parse(cls, text: str) -> "Key":
        type, _, number = text.partition(":")
        return cls(cast(ItemType, type), int(number))


KEY_PATTERN = r"(?:fact|changed|proposal):[0-9]{1,18}"


class Entry(NamedTuple):
    key: Key
    fact_id: int
    why: Why


class ReviewFilters(Paging):
    subject: Subject | None = None
    """Only this subject. Left out, all of them."""
    kind: Name | None = None
    q: Note | None = None
    why: Why | Literal["snoozed"] | None = None


def queue(actor: Actor, filters: ReviewFilters) -> tuple[list[Entry], dict[Key, int]]:
    """Every matching item, most harmful first; and how often agents have lately read each."""
    facts = candidates_for(actor, Filters.model_construct(kind=filters.kind, q=filters.q))
    if filters.subject is not None:
        facts = facts.filter(subject=filters.subject)
    asleep = snoozed(actor.space_id)
    entries = [
        entry
        for entry in needing_a_person(actor.space_id, facts)
        if (entry.key in asleep) == (filters.why == "snoozed")
        and filters.why in (None, "snoozed", entry.why)
    ]
    if filters.q and actor.role != "operator":
        readings = read_all(actor.space_id, list({entry.fact_id for entry in entries}))
        found = {each.node.id for _, each in readings if may_find(actor, filters.q, each)}
        entries = [entry for entry in entries if entry.fact_id in found]
    reads = recent_reads(actor.space_id) if entries else {}
    harm = {entry.key: reads.get(_read_as(entry), 0) for entry in entries}
    still_true = chances_by_id(actor.space_id, [e.fact_id for e in entries if e.why == "stale"])

    def urgency(entry: Entry) -> tuple[float, ...]:
        doubt = 1 - still_true.get(entry.fact_id, 0) if entry.why == "stale" else 1
        return -harm[entry.key] * doubt, WHYS.index(entry.why), -doubt, entry.key.id

    entries.sort(key=urgency)
    return entries, harm


def needing_a_person(space_id: int, facts: QuerySet[Fact]) -> list[Entry]:
    now = clock.now()
    ours, out = left_to_people(space_id, now), with_verdict("out", now)
    doubtful = facts.filter(ours, out | in_state("stale", now), doubted_from__lte=now)
    doubtful = doubtful.filter(of_interest(read_since=now - RECENT))
    is_out = Case(When(out, then=1), default=0)
    among_them = Exists(facts.filter(id=OuterRef("fact_id")))
    proposals = Proposal.objects.filter(among_them, space_id=space_id, status="open")
    changed = outdated_edges(space_id, ours, facts)
    return [
        *(
            Entry(Key("proposal", proposal_id), fact_id, "proposal")
            for proposal_id, fact_id in proposals.values_list("id", "fact_id")
        ),
        *(
            Entry(Key("fact", fact_id), fact_id, "out" if gone else "stale")
            for fact_id, gone in doubtful.values_list("id", is_out)
        ),
        *(
            Entry(Key("changed", fact_id), fact_id, "changed")
            for fact_id in changed.values_list("input_id", flat=True).distinct()
        ),
    ]


def left_to_people(space_id: int, now: int) -> Q:
    """Not already decided, and not about to be settled by a checker that is working."""
    checkers = Checker.objects.filter(space_id=space_id)
    healthy = [each.name for each in checkers if is_working(each, now)]
    if not healthy:
        return Q(dismissed=False)
    checked = current_catalog(space_id).facts_checked_by(*healthy)
    failing = Q(id__in=Recheck.objects.filter(checker__in=checkers, failures__gt=0).values("pk"))
    return Q(dismissed=False) & (~checked | failing | Q(pinned=True) | Q(rest_until__gt=now))


def outdated_edges(space_id: int, answers: Q, inputs: QuerySet[Fact]) -> QuerySet[Dependency]:
    out = Fact.objects.filter(answers, space_id=space_id, is_answer=True, in_until=ALWAYS)
    # Not a second IN: SQLite would try every pair of an answer and an input.
    moved = inputs.filter(id=OuterRef("input_id")).exclude(digest=OuterRef("digest"))
    return Dependency.objects.filter(Exists(moved), answer__in=out)


def recent_reads(space_id: int) -> dict[Key, int]:
    """A read of an answer is a read of all that it rests on."""
    found = sql.rows(_RECENT_READS, [space_id, clock.now() - RECENT])
    return {Key(type, fact_id): int(count) for type, fact_id, count in found}


def snoozed(space_id: int, fact_ids: Collection[int] | None = None) -> dict[Key, int]:
    """Each snoozed item, and when it wakes."""
    snoozes = Snooze.objects.filter(space_id=space_id, until__gt=clock.now(), operation__undo=None)
    if fact_ids is not None:
        snoozes = snoozes.filter(fact_id__in=fact_ids)
    found = snoozes.values_list("item", "until", "version", "fact__held")
    return {
        Key.parse(item): until
        for item, until, version, stored in found
        if (held := rows.decode_held(stored)) and version == version_of(held)
    }


def version_of(held: Held) -> str:
    """Moves with a new value, a refutation or a decision, but not with an agent's confirmation."""
    return fingerprint(f"{held.digest} {held.since} {held.refutations} {held.judgements}".encode())


def _read_as(entry: Entry) -> Key:
    return entry.key if entry.key.type == "changed" else Key("fact", entry.fact_id)
