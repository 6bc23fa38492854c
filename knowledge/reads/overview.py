"""A space at a glance, counted from the stored moments and the tallies of reads."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.models import Traffic, Use
from knowledge.reads.listing import MOST_COUNTED, Filters, facts_of, list_facts, read_all
from knowledge.reads.sieves import expiring
from knowledge.rules.reading import Culprit, Node, Reading
from knowledge.rules.times import HOUR
from knowledge.sql import Selected
from knowledge.store import census
from knowledge.store.census import Group

ANSWERS_TRACED = 300


class Tally(NamedTuple):
    """Facts, or reads of them. Each is in one of fresh, stale and out."""

    fresh: int = 0
    stale: int = 0
    out: int = 0

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def parts(self) -> list[tuple[str, int]]:
        return list(zip(self._fields, self, strict=True))


class Cause(NamedTuple):
    culprit: Culprit
    answers: list[Node]


def in_total(tallies: list[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def headcounts(space_id: int, subject: str | None = None) -> Counter[Group]:
    if subject is None:
        return census.count(space_id, clock.now())
    return census.count_subject(space_id, subject, clock.now())


def tally_by_kind(counted: Counter[Group]) -> dict[str, Tally]:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for group, count in sorted(counted.items()):
        kinds[group.kind][group.condition] += count
    return {kind: Tally(**counts) for kind, counts in kinds.items()}


def window_start(span: int) -> int:
    """Reads are tallied by the hour, so a span is whole hours up to the end of this one."""
    now = clock.now()
    return now - now % HOUR + HOUR - span


def reads_over_time(space_id: int, subject: str | None, span: int, step: int) -> dict[int, Tally]:
    start = window_start(span)
    uses: QuerySet[Traffic] | QuerySet[Use] = Traffic.objects.filter(space_id=space_id)
    if subject is not None:
        uses = Use.objects.filter(fact__in=Selected(facts_of(space_id, subject).values("id")))
    uses = uses.filter(hour__gte=start)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for hour, met, count in uses.values_list("hour", "met").annotate(Sum("count")):
        counts[hour - (hour - start) % step][met] += count
    return {at: Tally(**counts[at]) for at in range(start, start + span, step)}


def root_causes(actor: Actor, subject: str | None) -> tuple[list[Cause], int]:
    """What keeps the newest answers out, the widest cause first; and how many were traced."""
    out = Filters(subject=subject, type="answer", verdict="out", limit=ANSWERS_TRACED)
    traced = list_facts(actor, out, newest_first=True).found
    causes: dict[tuple[int, str], Cause] = {}
    for _, reading in traced:
        for culprit in reading.because:
            cause = causes.setdefault((culprit.node.id, culprit.reason), Cause(culprit, []))
            cause.answers.append(reading.node)
    ranked = sorted(causes.values(), key=lambda each: (-len(each.answers), each.culprit.node.id))
    return ranked, len(traced)


def next_to_expire(space_id: int, subject: str | None, limit: int) -> tuple[list[Reading], int]:
    """And how many expire soon, or one more than `MOST_COUNTED`."""
    soon = facts_of(space_id, subject).filter(expiring(clock.now()).test).order_by("in_until")
    found = list(soon.values_list("expires_at", "is_answer", "id")[: MOST_COUNTED + 1])
    # By id, so that a recheck doesn't reshuffle the rows.
    ids = sorted(fact_id for *_, fact_id in sorted(found)[:limit])
    return [reading for _, reading in read_all(space_id, ids)], len(found)
