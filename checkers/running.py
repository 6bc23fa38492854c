"""One worker thread's turn at a checker's queue."""

import threading
import time

from checkers.claiming import Claim, claim, release
from checkers.crowding import a_thread_for
from checkers.lane import PATIENCE_SECONDS, Lane
from knowledge.services.rechecks import queue_scheduled

# A busy checker gives its thread back after this long, so that others get their turn.
TURN_SECONDS = 10
MOST_REQUESTS_IN_A_CLAIM = 500

_claims: dict[str, Claim] = {}
_stopping = threading.Event()


def work_on(space_id: int, checker_id: int, version: str = "") -> None:
    """It claims one request at first, and then as many at a time as fit in a second."""
    turn_ends, requests = time.monotonic() + TURN_SECONDS, 1
    with a_thread_for((checker_id, version)) as granted:
        while granted and time.monotonic() < turn_ends and not _stopping.is_set():
            claimed = claim(space_id, checker_id, requests)
            # What this lane has just changed may have made answers due.
            if claimed is None and requests > 1 and queue_scheduled():
                claimed = claim(space_id, checker_id, requests)
            if claimed is None:
                return
            if claimed.requests:
                lane = _run(claimed)
                would_fit = int(lane.made * PATIENCE_SECONDS / 2 / max(lane.seconds, 1e-6))
                requests = max(min(would_fit, MOST_REQUESTS_IN_A_CLAIM), 1)


def hand_back() -> None:
    """When this process stops, its unfinished jobs needn't wait out their leases."""
    _stopping.set()
    for claimed in _claims.copy().values():
        release(claimed.lease, [job.row.id for job in claimed.jobs])


def _run(claimed: Claim) -> Lane:
    lane, _claims[claimed.lease] = Lane(claimed), claimed
    try:
        lane.run()
    finally:
        del _claims[claimed.lease]
    return lane
