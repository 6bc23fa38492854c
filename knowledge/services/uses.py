"""What agents have read, buffered so that a read never waits for a write.

A crash loses the last few seconds of tallies. It loses no recheck for long, since the next read
or the schedule asks again. Through an outage, tallies are held until they can be written.
"""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import islice

from django.db import close_old_connections

from knowledge import clock, outages, sql
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.models import Checker, Traffic, Use
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import DAY, HOUR
from knowledge.services.rechecks import queue_for_readers, worth_rechecking
from knowledge.store.locking import writing
from knowledge.store.pruning import delete_some
from knowledge.store.rows import Row

FLUSH_SECONDS = 3
USES_KEPT = 90 * DAY
MOST_UNHEARD = 100_000
MOST_TALLIES_HELD = 100_000
_SHORTEST_GAP_SECONDS = 0.1

# A fact or a token may have been deleted since the read.
_ADD = """
    INSERT INTO knowledge_use AS u (space_id, fact_id, token_id, hour, digest, met, count)
    SELECT f.space_id, f.id, t.id, %s, %s, %s, %s FROM knowledge_fact f, accounts_token t
    WHERE f.id = %s AND t.id = %s
    ON CONFLICT (fact_id, hour, token_id, digest, met)
    DO UPDATE SET count = u.count + excluded.count
"""
_ADD_TO_TOTAL = """
    INSERT INTO knowledge_traffic AS t (space_id, hour, met, count)
    SELECT id, %s, %s, %s FROM accounts_space WHERE id = %s
    ON CONFLICT (space_id, hour, met) DO UPDATE SET count = t.count + excluded.count
"""
_TELL_THE_SCHEDULE = """
    INSERT INTO knowledge_demand (space_id, fact_id, reads)
    SELECT f.space_id, f.id, %s FROM knowledge_fact f WHERE f.id = %s AND EXISTS (
        SELECT 1 FROM knowledge_checker WHERE space_id = f.space_id AND plan_at IS NOT NULL
    )
"""
# At most so many rows: counting them would read them all.
_UNHEARD = """
    SELECT (SELECT max(id) FROM knowledge_demand) - (SELECT min(id) FROM knowledge_demand) + 1
"""

logger = logging.getLogger(__name__)

# The fact's id, the token's, the hour, the digest, the condition that it met, and the space's id.
Read = tuple[int, int, int, str, str, int]

_lock = threading.Lock()
_flushing = threading.Lock()
_tallies: Counter[Read] = Counter()
_tokens: set[int] = set()
_wanted: defaultdict[int, dict[int, int]] = defaultdict(dict)
_rechecks_waiting = threading.Event()


def note_use(actor: Actor, judge: Judge[Row], reading: Reading) -> None:
    met = reading.met
    if met != "fresh":
        ask_again(actor, judge, reading)
    if actor.token_id:
        hour = reading.at - reading.at % HOUR
        read = reading.node.id, actor.token_id, hour, reading.held.digest, met, actor.space_id
        with _lock:
            _tallies[read] += 1


def note_token(actor: Actor) -> None:
    if actor.token_id:
        with _lock:
            _tokens.add(actor.token_id)


def ask_again(actor: Actor, judge: Judge[Row], reading: Reading) -> dict[int, int]:
    """Ask for what is at fault in a reading to be rechecked, and return it."""
    wanted = worth_rechecking(judge, reading.node.id)
    if wanted:
        with _lock:
            _wanted[actor.space_id].update(wanted)
            _rechecks_waiting.set()
    return wanted


def flush_rechecks() -> None:
    """Once this returns, all that was asked for before it is in the queue."""
    with _flushing:
        with _lock:
            wanted = dict(_wanted)
            _wanted.clear()
            _rechecks_waiting.clear()
        for space_id, seen in wanted.items():
            queue_for_readers(space_id, seen)


def flush() -> None:
    with outages.tolerated():
        flush_rechecks()
    with _lock:
        tallies = dict(_tallies)
        used = _tokens | {key[1] for key in tallies}
        _tallies.clear()
        _tokens.clear()
    if not used:
        return
    try:
        _record(tallies, used)
    except Exception as error:
        if not outages.is_outage(error):
            raise
        outages.report(error)
        with _lock:
            _tokens.update(used)
            _tallies.update(dict(islice(tallies.items(), MOST_TALLIES_HELD)))


def _record(tallies: dict[Read, int], used: set[int]) -> None:
    with writing():
        store(tallies)
        if _schedule_is_listening():
            sql.execute_many(_TELL_THE_SCHEDULE, [(n, key[0]) for key, n in tallies.items()])
        marked = [(clock.now(), token_id) for token_id in sorted(used)]
        sql.execute_many("UPDATE accounts_token SET last_used_at = %s WHERE id = %s", marked)


def store(tallies: Mapping[Read, int]) -> None:
    totals: Counter[tuple[int, str, int]] = Counter()
    for (_, _, hour, _, met, space_id), count in tallies.items():
        totals[hour, met, space_id] += count
    # In one order, so that two processes can't deadlock on each other's rows.
    sql.execute_many(_ADD, [(*key[2:5], tallies[key], *key[:2]) for key in sorted(tallies)])
    sql.execute_many(_ADD_TO_TOTAL, [(*key[:2], totals[key], key[2]) for key in sorted(totals)])


def _schedule_is_listening() -> bool:
    """Not once it is far behind, as with no worker. It then goes by the reads that it has."""
    [(unheard,)] = sql.rows(_UNHEARD)
    return (unheard or 0) < MOST_UNHEARD and Checker.objects.filter(plan_at__isnull=False).exists()


def forget_old_uses(now: int) -> bool:
    old = Use.objects.filter(hour__lt=now - USES_KEPT).order_by("hour")
    spaces = Space.objects.values_list("id", flat=True)
    totals = Traffic.objects.filter(hour__lt=now - USES_KEPT)
    return any(delete_some(each.filter(space_id=n)) for n in spaces for each in (old, totals))


def keep_flushing() -> None:
    """Run in a thread of each process that serves reads."""
    flushed = time.monotonic()
    while True:
        _rechecks_waiting.wait(timeout=1)
        try:
            if time.monotonic() - flushed >= FLUSH_SECONDS:
                flushed = time.monotonic()
                flush()
            else:
                with outages.tolerated():
                    flush_rechecks()
        except Exception:
            logger.exception("Couldn't record recent reads")
        close_old_connections()
        time.sleep(_SHORTEST_GAP_SECONDS)
