"""An address's observations, newest first."""

from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery

from knowledge.accounts.actors import Actor
from knowledge.models import Observation, Operation
from knowledge.reads.listing import Paging
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.runs import Run, Voice
from knowledge.rules.times import NEVER
from knowledge.store import log
from knowledge.store.rows import Row

_SIGHTING = Q(type__in=["value", "confirm"], undo_id=None)


class Event(NamedTuple):
    observation: Observation
    value: str | None  # JSON, or None where a strict kind withholds it.
    first: bool
    changed: bool
    undone: bool

    @property
    def voices(self) -> list[tuple[Voice, int]]:
        """Of the run that its row stands for, if any, with how often each confirmed."""
        packed = self.observation.run
        return list(Run.unpack(packed).voices().items()) if packed else []


class History(NamedTuple):
    events: list[Event]
    next: str | None


def history(actor: Actor, judge: Judge[Row], reading: Reading, paging: Paging) -> History:
    fact_id = reading.node.id
    newest_first = _observations(fact_id).order_by("-observed_at", "-sequence")
    if position := paging.position(parts=2):
        at, sequence = position
        newest_first = newest_first.filter(observed_at__lte=at).exclude(
            observed_at=at, sequence__gte=sequence
        )
    found = list(newest_first[: paging.limit + 1])
    page = found[: paging.limit]
    if not page:
        return History([], None)

    sightings = newest_first.filter(_SIGHTING)
    # An undated row counts for nothing once there is a dated sighting before it.
    first_dated = first_dated_at(fact_id)
    sightings = sightings.exclude(basis="unknown", observed_at__gt=first_dated)
    last = page[-1]
    earlier = sightings.filter(observed_at__lte=last.observed_at).exclude(
        observed_at=last.observed_at, sequence__gte=last.sequence
    )
    held = earlier.values_list("digest", flat=True).first()
    digests = not_withheld(actor, judge, reading, {each.digest for each in page})
    values = log.values({(fact_id, digest) for digest in digests})

    events = []
    for each in reversed(page):
        counts = each.type in ("value", "confirm") and each.undo_id is None
        counts &= each.basis != "unknown" or each.observed_at <= first_dated
        changed = counts and held not in (None, each.digest)
        value = values.get((fact_id, each.digest))
        events.append(Event(each, value, counts and not held, changed, each.undo_id is not None))
        held = each.digest if counts else held
    more = len(found) > len(page)
    return History(events[::-1], f"{last.observed_at}.{last.sequence}" if more else None)


def _observations(fact_id: int) -> QuerySet[Any]:
    # Not a join, for which PostgreSQL may read and sort a whole history to give its newest rows.
    undo_id = Subquery(Operation.objects.filter(undoes=OuterRef("operation")).values("id"))
    return Observation.objects.filter(fact_id=fact_id).annotate(undo_id=undo_id)


def first_dated_at(fact_id: int) -> int:
    dated = _observations(fact_id).filter(_SIGHTING).exclude(basis="unknown")
    first = dated.order_by("observed_at").values_list("observed_at", flat=True).first()
    return NEVER if first is None else first


def not_withheld(actor: Actor, judge: Judge[Row], reading: Reading, digests: set[str]) -> set[str]:
    """Under a strict kind an earlier value counts as expired, even if today's is fresh."""
    # An answer's earlier value may have rested on any fact, whatever it rests on today.
    kinds = judge.kinds.values() if reading.held.inputs else [judge.kinds[reading.node.kind]]
    if actor.role == "operator" or not any(kind.strict for kind in kinds):
        return digests
    return set() if reading.hidden else digests & {reading.held.digest}
