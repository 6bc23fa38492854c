"""One worker thread's turn at a checker's queue."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from checkers.asking import Asker
from checkers.claiming import Claim, claim, release
from checkers.interface import Result
from checkers.reporting import report
from knowledge.models import Recheck

# A busy checker gives its thread back after this long, so that others get their turn.
TURN_SECONDS = 2
# Once so many are busy, the rest of WORKER_THREADS are kept for checkers that have none.
THREADS_TO_SHARE = 24

logger = logging.getLogger(__name__)

_lock = threading.Lock()
_threads_in_use: Counter[int] = Counter()
_leases: set[str] = set()
_stopping = threading.Event()


def work_on(space_id: int, checker_id: int) -> None:
    turn_ends = time.monotonic() + TURN_SECONDS
    with _a_thread_for(checker_id) as granted:
        while granted and time.monotonic() < turn_ends and not _stopping.is_set():
            claimed = claim(space_id, checker_id)
            if claimed is None:
                return
            if claimed.jobs:
                _leases.add(claimed.lease)
                try:
                    report(claimed, ask(claimed))
                finally:
                    _leases.discard(claimed.lease)


def hand_back() -> None:
    """When this process stops, its unfinished jobs needn't wait out their leases."""
    _stopping.set()
    if _leases:
        release(Recheck.objects.filter(leased_until__gt=0, lease__in=list(_leases)))


@contextmanager
def _a_thread_for(checker_id: int) -> Iterator[bool]:
    with _lock:
        granted = not _threads_in_use[checker_id] or _threads_in_use.total() < THREADS_TO_SHARE
        _threads_in_use[checker_id] += granted
    try:
        yield granted
    finally:
        with _lock:
            _threads_in_use[checker_id] -= granted


def ask(claimed: Claim) -> list[Result]:
    asker = Asker(claimed.checker.space.secret_names)
    return asker.ask(claimed.definition, [job.question for job in claimed.jobs])
