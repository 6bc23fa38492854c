"""Each token's allowance of requests: a leaky bucket that holds one minute's worth.

Each web process counts for itself, since a shared counter would cost more than a lookup does.
"""

import threading

from django.conf import settings

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.errors import TooManyRequestsError
from knowledge.rules.times import MINUTE

_lock = threading.Lock()
# How full each token's bucket was, and when. A request adds MINUTE, so that it stays an integer.
_buckets: dict[int | None, tuple[int, int]] = {}


def count_request(actor: Actor) -> None:
    """A refused request isn't counted, so waiting as long as it says is always enough."""
    limit = settings.REQUESTS_PER_MINUTE
    with _lock:
        now = clock.now()
        level, at = _buckets.get(actor.token_id, (0, now))
        level = max(0, level - max(0, now - at) * limit)
        overflow = level + MINUTE - limit * MINUTE
        _buckets[actor.token_id] = (level if overflow > 0 else level + MINUTE, now)
    if overflow > 0:
        raise TooManyRequestsError(
            f"A token may make {limit:,} requests a minute (STILLTRUE_REQUESTS_PER_MINUTE).",
            wait=overflow / limit,
        )


def take_back(actor: Actor, requests: int) -> None:
    """For requests that were counted, and then handed to a route that will count them again."""
    with _lock:
        level, at = _buckets[actor.token_id]
        _buckets[actor.token_id] = (max(0, level - requests * MINUTE), at)
