"""Which items need a person, and in what order.

An item is one root cause: `fact:ID` for a fact or an answer that is stale or out by its own
evidence, `changed:ID` for an input that answers were derived from before it changed, and
`proposal:ID`.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple, cast

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.db.models.expressions import RawSQL

from knowledge import clock, sql
from knowledge.accounts.actors import Actor
from knowledge.fields import Name, Note, Subject
from knowledge.models import Checker, Dependency, Fact, Proposal, Recheck, Snooze, Use
from knowledge.reads.chances import chances_by_id
from knowledge.reads.listing import MOST_COUNTED, Filters, Paging, candidates_for
from knowledge.reads.sieves import in_state, with_verdict
from knowledge.reads.upkeep import is_working
from knowledge.rules.log import Held
from knowledge.rules.times import ALWAYS, DAY
from knowledge.rules.values import fingerprint
from knowledge.rules.words import address_terms, query_terms
from knowledge.search.reach import Reach
from knowledge.store import graph, rows
from knowledge.store.catalog import current_catalog

RECENT = 7 * DAY
LET_DOWN_TALLIES, LET_DOWN_FACTS = 10_000, 1000

ItemType = Literal["fact", "changed", "proposal"]
Why = Literal["proposal", "out", "changed", "stale"]
WHYS: tuple[Why, ...] = ("proposal", "out", "changed", "stale")  # Among items read equally often.

_RECENT_READS = """
    WITH RECURSIVE above(changed, root, id) AS (
        SELECT * FROM (
            SELECT FALSE, id, id AS itself FROM knowledge_fact WHERE id {facts}
            UNION ALL
            SELECT TRUE, d.input_id, d.answer_id FROM knowledge_dependency d
            JOIN knowledge_fact input ON input.id = d.input_id
            WHERE d.input_id {changed} AND input.digest <> d.digest
        ) roots
        UNION
        SELECT changed, root, d.answer_id FROM above {upwards}
    )
    SELECT changed, root, SUM(u.count) FROM above {uses} GROUP BY changed, root
"""


class Key(NamedTuple):
    type: ItemType
    id: int

    def __str__(self) -> str:
        return f"{self.type}:{self.id}"

    @classmethod
    def parse(cls, text: str) -> Key:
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


class Queue(NamedTuple):
    entries: list[Entry]
    reads: dict[Key, int]  # How often agents have lately read each.
    total: int  # At most one more than `MOST_COUNTED`.


def queue(actor: Actor, filters: ReviewFilters) -> Queue:
    """The matching items, most harmful first, at least as far as the page that is asked for.

    Of a very long queue, those are ranked that have waited longest or lately let an agent down.
    The rest follow as they came.
    """
    entries = unranked(actor, filters)
    total = min(len(entries), MOST_COUNTED + 1)
    if total > MOST_COUNTED:
        met = unranked(actor, filters, among=_lately_met(actor.space_id))
        entries = list(dict.fromkeys(entries + met))
    ranked, wanted = len(entries), filters.offset() + filters.limit
    if total > MOST_COUNTED and wanted > MOST_COUNTED:
        entries = list(dict.fromkeys(entries + unranked(actor, filters, most=wanted)))
    harm = _recent_reads(entries)
    stale = [each.fact_id for each in entries[:ranked] if each.why == "stale"]
    still_true = chances_by_id(actor.space_id, stale)

    def urgency(entry: Entry) -> tuple[float, ...]:
        doubt = 1 - still_true.get(entry.fact_id, 0) if entry.why == "stale" else 1
        return -harm[entry.key] * doubt, WHYS.index(entry.why), -doubt, entry.key.id

    return Queue(sorted(entries[:ranked], key=urgency) + entries[ranked:], harm, total)


def unranked(
    actor: Actor, filters: ReviewFilters, most: int = MOST_COUNTED, among: Q | None = None
) -> list[Entry]:
    """All the matching items, or else more than `most` of them."""
    facts = candidates_for(actor, Filters.model_construct(kind=filters.kind, q=filters.q))
    if filters.subject is not None:
        facts = facts.filter(subject=filters.subject)
    asleep, why = snoozed(actor.space_id), filters.why
    if why == "snoozed":
        among = Q(id__in=Snooze.objects.filter(space_id=actor.space_id).values("fact_id"))
    # A filter that is applied afterwards may pass over any number of them.
    reach = Reach(actor, None)
    is_guarded = filters.q and reach.may_hide
    entries = needing_a_person(
        actor.space_id,
        facts.filter(among) if among else facts,
        WHYS if why is None or why == "snoozed" else (why,),
        None if among or is_guarded else most + 1 + len(asleep),
    )
    entries = [entry for entry in entries if (entry.key in asleep) == (why == "snoozed")]
    if filters.q and is_guarded:
        # An agent mustn't find out a hidden value by narrowing the list with guesses.
        asked, hidden = query_terms(filters.q), reach.hidden({each.fact_id for each in entries})
        guessed = {id for id, at in hidden.items() if not address_terms(at).issuperset(asked)}
        entries = [entry for entry in entries if entry.fact_id not in guessed]
    return entries


def needing_a_person(
    space_id: int, facts: QuerySet[Fact], whys: Collection[Why] = WHYS, most: int | None = None
) -> list[Entry]:
    """With `most`, no more than that of each sort: those that have waited longest."""
    now, entries = clock.now(), []
    ours = left_to_people(space_id, now)
    if "proposal" in whys:
        among_them = Exists(facts.filter(id=OuterRef("fact_id")))
        proposals = Proposal.objects.filter(among_them, space_id=space_id, status="open")
        entries += [
            Entry(Key("proposal", proposal_id), fact_id, "proposal")
            for proposal_id, fact_id in proposals.order_by("id").values_list("id", "fact_id")[:most]
        ]
    if "changed" in whys:
        edges = outdated_edges(space_id, ours, facts).order_by("input_id")
        inputs = edges.values_list("input_id", flat=True).distinct()
        entries += [Entry(Key("changed", each), each, "changed") for each in inputs[:most]]
    out = with_verdict("out", now)
    tests = [
        t for why, t in [("out", out), ("stale", in_state("stale", now) & ~out)] if why in whys
    ]
    if tests:
        doubted = facts.filter(ours, reduce(or_, tests), doubted_from__lte=now)
        for some in _of_interest(space_id, doubted, now):
            in_order = some.order_by("doubted_from", "id") if most else some
            found = in_order.values_list("id", Case(When(out, then=1), default=0))[:most]
            entries += [
                Entry(Key("fact", id), id, "out" if gone else "stale") for id, gone in found
            ]
    return entries


def _of_interest(space_id: int, doubted: QuerySet[Fact], now: int) -> Iterator[QuerySet[Fact]]:
    """What only an import has brought needs nobody, until an agent reads it."""
    yield doubted.filter(only_imported=False)
    if Fact.objects.filter(space_id=space_id, only_imported=True, doubted_from__lte=now).exists():
        read = Use.objects.filter(space_id=space_id, hour__gte=now - RECENT).values("fact_id")
        yield doubted.filter(only_imported=True, id__in=sql.Selected(read))


def _lately_met(space_id: int) -> Q:
    """What the newest reads that didn't find fresh knowledge were of, and all that it rests on."""
    uses = Use.objects.filter(~Q(met="fresh"), space_id=space_id, hour__gte=clock.now() - RECENT)
    reads: Counter[int] = Counter()
    for fact_id, count in uses.order_by("-hour").values_list("fact_id", "count")[:LET_DOWN_TALLIES]:
        reads[fact_id] += count
    support, ids = rows.support_query([each for each, _ in reads.most_common(LET_DOWN_FACTS)])
    return Q(id__in=RawSQL(support, [ids]))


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
    return Dependency.objects.filter(Exists(moved), answer__in=sql.Selected(out.values("id")))


def _recent_reads(entries: list[Entry]) -> dict[Key, int]:
    """A read of an answer is a read of all that it rests on."""
    (facts, fact_ids), (changed, changed_ids) = (
        sql.among({each.fact_id for each in entries if (each.why == "changed") == wanted})
        for wanted in (False, True)
    )
    query = _RECENT_READS.format(
        facts=facts,
        changed=changed,
        upwards=graph.step_upwards(),
        uses=sql.join_by_index("knowledge_use", "u", "fact_id = above.id AND hour >= %s"),
    )
    found = sql.rows(query, [fact_ids, changed_ids, clock.now() - RECENT])
    reads = {(bool(is_changed), root): int(count) for is_changed, root, count in found}
    return {each.key: reads.get((each.why == "changed", each.fact_id), 0) for each in entries}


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
