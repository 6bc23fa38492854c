"""The histogram of requests. Call it from the event loop only.

Observing each one as it ends would cost a twentieth of a lookup. In a loop it costs a hundredth.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress

from prometheus_client import Histogram

BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30)
HELD_SECONDS = 0.25

_histogram = Histogram(
    "stilltrue_request_duration_seconds",
    "From a request's arrival to the end of its reply.",
    ["method", "route", "status"],
    buckets=BUCKETS,
)
_held: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)


def add(method: str, route: str, status: int, seconds: float) -> None:
    if not _held:
        asyncio.get_running_loop().call_later(HELD_SECONDS, _publish)
    _held[method, route, status].append(seconds)


def _publish() -> None:
    while _held:
        labels, durations = _held.popitem()
        with suppress(OSError):  # No room for a new series.
            series = _histogram.labels(*labels)
            for seconds in durations:
                series.observe(seconds)
