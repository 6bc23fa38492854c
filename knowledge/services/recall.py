"""An agent's reads: they are counted, and ask for whatever is stale or out to be rechecked."""

import threading
import time

from pydantic import Field

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.fields import Instant
from knowledge.models import Recheck
from knowledge.reads.listing import Filters, Page, list_facts
from knowledge.reads.lookup import address_of, examine
from knowledge.requests import Place
from knowledge.rules.reading import Reading
from knowledge.rules.times import SECOND
from knowledge.services import uses

MAX_WAIT_SECONDS = 30
MAX_WAITING_READS = 16
_POLL_SECONDS = 0.05

# Each waiting read holds a thread. Past this, a read returns at once so that others are served.
_room_to_wait = threading.Semaphore(MAX_WAITING_READS)


class AsOf(Place):
    at: Instant | None = None
    """Judge it as of this time, past or future."""
    known_at: Instant | None = None
    """Use only what the store had heard by this time."""
    last_known: bool = False
    """Include the value even if it is out. A strict kind's expired value stays hidden."""


class Lookup(AsOf):
    wait: float = Field(default=0, ge=0, le=MAX_WAIT_SECONDS)
    """If this read asks for a recheck, wait up to so many seconds for its result."""


def recall(actor: Actor, lookup: Lookup) -> Reading:
    address = address_of(actor, lookup)
    judge, reading = examine(actor, address, lookup.at, lookup.known_at)
    if lookup.at is not None or lookup.known_at is not None:
        return reading
    if lookup.wait and (wanted := uses.ask_again(actor, judge, reading)):
        _wait_for(wanted, lookup.wait)
        judge, reading = examine(actor, address)
    uses.note_use(actor, judge, reading)
    return reading


def browse(actor: Actor, filters: Filters) -> Page:
    page = list_facts(actor, filters)
    for judge, reading in page.found:
        uses.note_use(actor, judge, reading)
    return page


def _wait_for(fact_ids: list[int], seconds: float) -> None:
    if not _room_to_wait.acquire(blocking=False):
        return
    try:
        give_up, latest = time.monotonic() + seconds, clock.now() + int(seconds * SECOND)
        uses.flush_rechecks()
        # One that has just failed, or that backs off past the wait, isn't worth waiting for.
        pending = Recheck.objects.filter(
            fact_id__in=fact_ids, not_before__lte=latest, checker__paused_until__lte=latest
        ).values_list("fact_id", "failures")
        awaited = set(pending)
        while awaited and time.monotonic() < give_up:
            time.sleep(_POLL_SECONDS)
            awaited &= set(pending.all())
    finally:
        _room_to_wait.release()
