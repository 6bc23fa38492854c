"""A space at a glance, counted from the stored moments and the tallies of reads."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from knowledge import clock
from knowledge.models import Fact, Use
from knowledge.reads.listing import in_state, page_of, read_all, with_verdict
from knowledge.rules.reading import Culprit, Node, Reading
from knowledge.rules.times import DAY, HOUR

SOON = 7 * DAY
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


def tally_by_kind(facts: QuerySet[Fact]) -> dict[str, Tally]:
    now = clock.now()
    usable = with_verdict("in", now)
    counted = facts.values_list("kind").annotate(
        total=Count("*"),
        usable=Count("kind", filter=usable),
        fresh=Count("kind", filter=usable & in_state("fresh", now)),
    )
    return {
        kind: Tally(fresh, ok - fresh, total - ok) for kind, total, ok, fresh in sorted(counted)
    }


def window_start(span: int) -> int:
    """Reads are tallied by the hour, so a span is whole hours up to the end of this one."""
    now = clock.now()
    return now - now % HOUR + HOUR - span


def reads_over_time(space_id: int, subject: str | None, span: int, step: int) -> dict[int, Tally]:
    start = window_start(span)
    uses = Use.objects.filter(space_id=space_id, hour__gte=start)
    if subject is not None:
        uses = uses.filter(fact__subject=subject)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for hour, met, count in uses.values_list("hour", "met").annotate(Sum("count")):
        counts[hour - (hour - start) % step][met] += count
    return {at: Tally(**counts[at]) for at in range(start, start + span, step)}


def root_causes(space_id: int, out_answers: QuerySet[Fact]) -> tuple[list[Cause], int]:
    """What keeps the newest of these out, the widest cause first; and how many were traced."""
    ids = list(out_answers.order_by("-id").values_list("id", flat=True)[:ANSWERS_TRACED])
    traced = page_of(read_all(space_id, ids), ANSWERS_TRACED).found
    causes: dict[tuple[int, str], Cause] = {}
    for _, reading in traced:
        for culprit in reading.because:
            cause = causes.setdefault((culprit.node.id, culprit.reason), Cause(culprit, []))
            cause.answers.append(reading.node)
    ranked = sorted(causes.values(), key=lambda each: (-len(each.answers), each.culprit.node.id))
    return ranked, len(traced)


def expiring() -> Q:
    now = clock.now()
    # Whatever expires has turned stale by then, and that deadline has an index.
    return with_verdict("in", now) & Q(expires_at__lte=now + SOON, stale_at__lte=now + SOON)


def next_to_expire(space_id: int, facts: QuerySet[Fact], limit: int) -> list[Reading]:
    ids = facts.filter(expiring()).order_by("expires_at", "is_answer").values_list("id", flat=True)
    # By id, so that a recheck doesn't reshuffle the rows.
    return [reading for _, reading in read_all(space_id, sorted(ids[:limit]))]
