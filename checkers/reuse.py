"""Keeping what is slow to start, such as a child process, for the next check that needs it."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, Protocol, cast

IDLE_SECONDS = 120
MOST_IDLE = 32


class Reusable(Protocol):
    @property
    def alive(self) -> bool: ...

    def close(self) -> None: ...


class _Idle(NamedTuple):
    key: Hashable
    thing: Reusable
    since: float


_lock = threading.Lock()
_idle: list[_Idle] = []  # Oldest first.


@contextmanager
def borrowed[Thing: Reusable](
    key: Hashable, make: Callable[[], Thing], *, new: bool = False
) -> Iterator[Thing]:
    """One check has it at a time. After an exception its state is unknown, so it is closed."""
    thing = cast(Thing, (not new and _take(key)) or make())
    try:
        yield thing
    except BaseException:
        thing.close()
        raise
    with _lock:
        _idle.append(_Idle(key, thing, time.monotonic()))
        _start_sweeping()
    close_idle(IDLE_SECONDS)


def close_idle(for_seconds: float = 0) -> None:
    before, unwanted = time.monotonic() - for_seconds, []
    with _lock:
        while _idle and (len(_idle) > MOST_IDLE or _idle[0].since <= before):
            unwanted.append(_idle.pop(0).thing)
    for thing in unwanted:
        thing.close()


def _take(key: Hashable) -> Reusable | None:
    while True:
        with _lock:
            found = next((each for each in reversed(_idle) if each.key == key), None)
            if found is None:
                return None
            _idle.remove(found)
        if found.thing.alive:
            return found.thing
        found.thing.close()


@cache
def _start_sweeping() -> None:
    threading.Thread(target=_sweep, name="reuse", daemon=True).start()


def _sweep() -> None:
    while True:
        time.sleep(IDLE_SECONDS / 10)
        close_idle(IDLE_SECONDS)
