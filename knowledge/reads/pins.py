"""Standing instructions and goals, with who pinned each."""

from typing import NamedTuple

from django.db.models import Max, Q

from knowledge.accounts.actors import Actor
from knowledge.models import Observation
from knowledge.reads.listing import Filters, candidates_for, read_all
from knowledge.rules.reading import Reading


class Pinned(NamedTuple):
    reading: Reading
    pinning: Observation

    @property
    def group(self) -> tuple[str, str]:
        return self.reading.node.address[:2]


def pins(actor: Actor, filters: Filters) -> tuple[list[Pinned], str | None]:
    """By subject and entity. The cursor is an offset."""
    found = candidates_for(actor, filters).filter(pinned=True).order_by("subject", "entity", "id")
    if filters.subject is not None:
        found = found.filter(subject=filters.subject)
    ids, cursor = filters.slice(found.values_list("id", flat=True))
    return pins_among(actor.space_id, ids), cursor


def pins_among(space_id: int, ids: list[int]) -> list[Pinned]:
    pinnings = Observation.objects.filter(
        Q(type="pin") | Q(pins=True), fact__space_id=space_id, fact_id__in=ids, operation__undo=None
    )
    newest = pinnings.values("fact_id").annotate(newest=Max("id")).values("newest")
    by_fact = {each.fact_id: each for each in Observation.objects.filter(id__in=newest)}
    readings = read_all(space_id, [each for each in ids if each in by_fact])
    return [Pinned(reading, by_fact[reading.node.id]) for _, reading in readings]
