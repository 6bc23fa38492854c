"""One worker thread's turn at a checker's queue."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from checkers.claiming import Claim, claim, release
from checkers.lane import PATIENCE_SECONDS, Lane
from knowledge.services.rechecks import queue_scheduled

# A busy checker gives its thread back after this long, so that others get their turn.
TURN_SECONDS = 10
# Once so many are busy, the rest of WORKER_THREADS are kept for checkers that have none.
THREADS_TO_SHARE = 32
MOST_REQUESTS_IN_A_CLAIM = 256

_lock = threading.Lock()
_threads_in_use: Counter[str] = Counter()
_claims: dict[str, Claim] = {}
_stopping = threading.Event()


def work_on(space_id: int, checker_id: int, version: str = "") -> None:
    """It claims one request at first, and then as many at a time as fit in a second.

    Threads are counted by `version`, so those that hang on old settings don't hold up new ones.
    """
    turn_ends, requests = time.monotonic() + TURN_SECONDS, 1
    with _a_thread_for(f"{checker_id} {version}") as granted:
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


@contextmanager
def _a_thread_for(checker: str) -> Iterator[bool]:
    with _lock:
        granted = not _threads_in_use[checker] or _threads_in_use.total() < THREADS_TO_SHARE
        _threads_in_use[checker] += granted
    try:
        yield granted
    finally:
        with _lock:
            _threads_in_use[checker] -= granted


def _run(claimed: Claim) -> Lane:
    lane, _claims[claimed.lease] = Lane(claimed), claimed
    try:
        lane.run()
    finally:
        del _claims[claimed.lease]
    return lane
