"""A space's own log as a trace."""

from collections.abc import Iterator
from operator import itemgetter

from checkers.replay.files import Row
from knowledge.accounts.models import Space
from knowledge.errors import NotFoundError, unknown
from knowledge.models import Observation
from knowledge.store.runs import unthinned

CAVEAT = (
    "A space's history holds only the changes that were seen, dated when they were seen, "
    "so the real shares of wrong answers are higher."
)


def rows_of_space(name: str) -> Iterator[Row]:
    """Sightings of facts that weren't undone. Answers change only because their inputs do."""
    if not Space.objects.filter(name=name).exists():
        raise NotFoundError(unknown("space", name, Space.objects.values_list("name", flat=True)))
    sightings = (
        Observation.objects.filter(
            fact__space__name=name,
            fact__is_answer=False,
            type__in=["value", "confirm"],
            operation__undo=None,
        )
        .exclude(basis="unknown")
        .order_by("fact_id", "observed_at", "sequence")
    )
    fields = ("observed_at", "fact__kind", "fact__subject", "fact__entity", "fact__key", "digest")
    stored = sightings.values(*fields, "fact_id", "sequence", "run").iterator()
    for at, kind, subject, entity, key, digest in map(itemgetter(*fields), unthinned(stored)):
        yield Row(at, kind, f"{subject}\0{entity}", key, digest)
