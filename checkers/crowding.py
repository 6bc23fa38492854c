"""How many of a checker's lanes one process runs.

Its concurrency is an upper limit. Once a quick source keeps a core busy, more lanes only contend
for the interpreter: sixteen then check a third fewer facts than three do.
"""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

# Once so many are busy, the rest of WORKER_THREADS are kept for checkers that have none.
THREADS_TO_SHARE = 32
FIRST_LANES = 3
BUSY = 0.7  # Of one core.
LOOK_BACK_SECONDS = 0.2

# A checker's id and version, so that lanes which hang on old settings don't hold up new ones.
Key = tuple[int, str]

_lock = threading.Lock()
_lanes: Counter[Key] = Counter()
_work: deque[tuple[float, Key, float]] = deque()


@contextmanager
def a_thread_for(key: Key) -> Iterator[bool]:
    wanted = lanes_wanted(key) > 0
    with _lock:
        granted = not _lanes[key] or (wanted and _lanes.total() < THREADS_TO_SHARE)
        _lanes[key] += granted
    try:
        yield granted
    finally:
        with _lock:
            _lanes[key] -= granted


def note_work(key: Key, processor_seconds: float) -> None:
    now = time.monotonic()
    with _lock:
        _work.append((now, key, processor_seconds))
        while _work[0][0] < now - LOOK_BACK_SECONDS:
            _work.popleft()


def lanes_wanted(key: Key) -> int:
    """How many more it would take to keep a core busy."""
    since = time.monotonic() - LOOK_BACK_SECONDS
    with _lock:
        lanes = _lanes[key]
        worked = sum(seconds for at, whose, seconds in _work if whose == key and at >= since)
    if lanes < FIRST_LANES:
        return FIRST_LANES - lanes
    share = max(worked / LOOK_BACK_SECONDS, 0.01)
    return max(math.ceil(lanes * BUSY / share) - lanes, 0)
