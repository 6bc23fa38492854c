"""An address's observations, newest first."""

from typing import NamedTuple

from django.db.models import F

from knowledge.accounts.actors import Actor
from knowledge.models import Observation
from knowledge.reads.listing import Paging
from knowledge.rules.reading import Reading
from knowledge.store import log


class Event(NamedTuple):
    observation: Observation
    value: str | None  # JSON, or None where a strict kind withholds it.
    first: bool
    changed: bool
    undone: bool


class History(NamedTuple):
    events: list[Event]
    next: str | None


def history(actor: Actor, reading: Reading, paging: Paging) -> History:
    fact_id = reading.node.id
    newest_first = Observation.objects.filter(fact_id=fact_id).order_by("-observed_at", "-sequence")
    if position := paging.position(parts=2):
        at, sequence = position
        newest_first = newest_first.filter(observed_at__lte=at).exclude(
            observed_at=at, sequence__gte=sequence
        )
    found = list(newest_first.annotate(undo_id=F("operation__undo"))[: paging.limit + 1])
    page = found[: paging.limit]
    if not page:
        return History([], None)

    sightings = newest_first.filter(type__in=["value", "confirm"], operation__undo=None)
    last = page[-1]
    earlier = sightings.filter(observed_at__lte=last.observed_at).exclude(
        observed_at=last.observed_at, sequence__gte=last.sequence
    )
    held = earlier.values_list("digest", flat=True).first()
    values = log.values({(fact_id, each.digest) for each in page if _shown(actor, reading, each)})

    events = []
    for each in reversed(page):
        counts = each.type in ("value", "confirm") and each.undo_id is None
        changed = counts and held not in (None, each.digest)
        value = values.get((fact_id, each.digest))
        events.append(Event(each, value, counts and not held, changed, each.undo_id is not None))
        held = each.digest if counts else held
    more = len(found) > len(page)
    return History(events[::-1], f"{last.observed_at}.{last.sequence}" if more else None)


def _shown(actor: Actor, reading: Reading, observation: Observation) -> bool:
    """Under a strict kind an earlier value counts as expired, even if today's is fresh."""
    if actor.role == "operator" or not reading.strict:
        return True
    return not reading.hidden and observation.digest == reading.held.digest
