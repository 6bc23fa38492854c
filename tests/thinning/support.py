"""Long logs, and thinning them."""

from knowledge import clock
from knowledge.models import Observation
from knowledge.rules.times import SECOND, format_instant, parse_duration
from knowledge.services.thinning import thin_some


def thin():
    """What a worker would do. Returns how many transactions it took."""
    for turns in range(1000):
        if not thin_some(clock.now()):
            return turns
    raise AssertionError("Thinning never comes to rest")


def every_30s(count, since="3d", key="k", value="up", **fields):
    start = clock.now() - parse_duration(since)
    times = (format_instant(start + n * 30 * SECOND) for n in range(count))
    return [{"key": key, "value": value, "observed_at": at, **fields} for at in times]


def rows(key="k", space="default"):
    found = Observation.objects.filter(fact__key=key, fact__space__name=space)
    return found.order_by("observed_at", "sequence")


def run_lengths(key="k"):
    return list(rows(key).exclude(run=None).values_list("run_length", flat=True))
