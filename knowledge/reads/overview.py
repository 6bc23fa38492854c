"""A space at a glance, counted from the stored moments."""

from typing import NamedTuple

from django.db.models import Count, Q

from knowledge import clock
from knowledge.reads.listing import facts_of, in_state, read_all, with_verdict
from knowledge.rules.reading import Reading
from knowledge.rules.times import NEVER


class Tally(NamedTuple):
    """Each fact is in one of fresh, stale and out."""

    kind: str
    fresh: int
    stale: int
    out: int

    @property
    def total(self) -> int:
        return self.fresh + self.stale + self.out

    @property
    def parts(self) -> list[tuple[str, int]]:
        return [("fresh", self.fresh), ("stale", self.stale), ("out", self.out)]


def tally_by_kind(space_id: int) -> list[Tally]:
    now = clock.now()
    usable = with_verdict("in", now)
    counted = (
        facts_of(space_id)
        .values_list("kind")
        .annotate(
            total=Count("*"),
            usable=Count("kind", filter=usable),
            fresh=Count("kind", filter=usable & in_state("fresh", now)),
        )
        .order_by("kind")
    )
    return [Tally(kind, fresh, ok - fresh, total - ok) for kind, total, ok, fresh in counted]


def in_total(tallies: list[Tally]) -> Tally:
    return Tally("", *(sum(getattr(each, part) for each in tallies) for part in Tally._fields[1:]))


def newest(space_id: int, test: Q, limit: int) -> list[Reading]:
    ids = facts_of(space_id).filter(test).order_by("-id").values_list("id", flat=True)
    return [reading for _, reading in read_all(space_id, list(ids[:limit]))]


def next_to_turn_stale(space_id: int, limit: int) -> list[Reading]:
    now = clock.now()
    fresh = facts_of(space_id).filter(
        in_state("fresh", now), with_verdict("in", now), is_answer=False, stale_at__lt=NEVER
    )
    ids = fresh.order_by("stale_at").values_list("id", flat=True)[:limit]
    # By id, so that a recheck doesn't reshuffle the rows.
    return [reading for _, reading in read_all(space_id, sorted(ids))]
