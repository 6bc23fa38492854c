"""Reads that wait: for the rechecks that they ask for, or for news."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from django.db.models import Q
from pydantic import Field

from knowledge import clock, outages
from knowledge.accounts.actors import Actor
from knowledge.models import Recheck
from knowledge.reads.upkeep import budget_left
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import SECOND
from knowledge.services import uses
from knowledge.store.rows import Row

MAX_WAIT_SECONDS = 30
MAX_WAITING_READS = 16
_POLL_SECONDS = 0.05

WaitSeconds = Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)]
Found = list[tuple[Judge[Row], Reading]]

# Each waiting read holds a thread. Past this, a read returns at once so that others are served.
_room = threading.Semaphore(MAX_WAITING_READS)


class Patience:
    def __init__(self, seconds: float) -> None:
        self._ends = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._ends - time.monotonic(), 0)

    def pause(self) -> bool:
        """Whether there was any time left to pause in."""
        if left := self.left:
            time.sleep(min(_POLL_SECONDS, left))
        return left > 0


@contextmanager
def patience(seconds: float) -> Iterator[Patience]:
    admitted = seconds > 0 and _room.acquire(blocking=False)
    try:
        yield Patience(seconds if admitted else 0)
    finally:
        if admitted:
            _room.release()


def after_rechecks(actor: Actor, read: Callable[[], Found], seconds: float) -> Found:
    """Read, and while that asks for rechecks which get somewhere, wait and read again."""
    found = read()
    asked: dict[int, int] = {}
    with patience(seconds) as time_to_wait:
        while time_to_wait.left:
            earlier, asked = asked, {}
            for judge, reading in found:
                asked |= uses.ask_again(actor, judge, reading)
            if asked in ({}, earlier):
                break
            with outages.tolerated():  # A full disk takes no rechecks, but can still be read.
                _wait_for(list(asked), time_to_wait)
            found = read()
    return found


def _wait_for(fact_ids: list[int], time_to_wait: Patience) -> None:
    latest = clock.now() + int(time_to_wait.left * SECOND)
    uses.flush_rechecks()
    # One that has just failed, or that is held up past the wait, isn't worth waiting for.
    in_time = Q(not_before__lte=latest) | Q(leased_until__gt=0)
    jobs = Recheck.objects.filter(in_time, fact_id__in=fact_ids, awaits_inputs=False)
    pending = jobs.filter(checker__paused_until__lte=latest)
    awaited = {
        (job.pk, job.failures)
        for job in pending.select_related("checker")
        if job.leased_until or budget_left(job.checker, latest) > 0
    }
    while awaited and time_to_wait.pause():
        awaited &= set(pending.values_list("fact_id", "failures"))
