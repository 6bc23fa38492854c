"""One fact's past: its versions, how fresh it has been, and who has read it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Max, Sum

from knowledge import clock, sql
from knowledge.models import Use
from knowledge.reads.history import first_dated_at
from knowledge.reads.review import RECENT
from knowledge.rules.ageing import stand
from knowledge.rules.kinds import Kind
from knowledge.rules.log import Entry, Held, fold
from knowledge.rules.reading import Reading
from knowledge.rules.times import DAY, NEVER, SECOND
from knowledge.store import log, runs

SIGHTINGS_SEARCHED = 2000
ENTRIES_DRAWN = 60
_SAMPLES = 160

_CHANGES = """
    SELECT observed_at, digest, earlier, role, actor FROM (
        SELECT *, LAG(digest) OVER (ORDER BY observed_at, sequence) AS earlier FROM (
            SELECT o.observed_at, o.sequence, o.digest, o.role, o.actor FROM knowledge_observation o
            WHERE o.fact_id = %s AND o.observed_at <= %s AND o.type IN ('value', 'confirm')
                AND (o.basis <> 'unknown' OR o.observed_at <= %s)
                AND (SELECT id FROM knowledge_operation WHERE undoes_id = o.operation_id) IS NULL
            ORDER BY o.observed_at DESC, o.sequence DESC LIMIT %s
        ) newest
    ) compared WHERE digest <> earlier ORDER BY observed_at DESC, sequence DESC LIMIT %s
"""


class Version(NamedTuple):
    since: int
    value: str
    earlier: str
    writer: str


class Reader(NamedTuple):
    name: str
    reads: int
    last_hour: int


class Life(NamedTuple):
    """Its own freshness from `start` to `end`, supposing that nothing more is observed."""

    start: int
    end: int
    curve: list[tuple[int, float]]
    marks: list[tuple[int, str]]


def versions(reading: Reading, limit: int) -> list[Version]:
    fact_id = reading.node.id
    bounds = reading.at, first_dated_at(fact_id), SIGHTINGS_SEARCHED, limit
    found = sql.rows(_CHANGES, [fact_id, *bounds])
    values = log.values({(fact_id, digest) for change in found for digest in change[1:3]})
    return [
        Version(at, values[fact_id, digest], values[fact_id, earlier], f"{role} {actor}")
        for at, digest, earlier, role, actor in found
    ]


def readers(fact_id: int, limit: int) -> list[Reader]:
    recent = Use.objects.filter(fact_id=fact_id, hour__gte=clock.now() - RECENT)
    by_token = recent.values_list("token__name").annotate(reads=Sum("count"), last=Max("hour"))
    return [Reader(*found) for found in by_token.order_by("-reads")[:limit]]


def life(reading: Reading, kind: Kind) -> Life:
    start, end = _window(reading)
    fact_id = reading.node.id
    held, entries = log.stretches([fact_id], start_by=start - 1, until=reading.at)[fact_id]
    spells: list[tuple[int, Held | None]] = [(start, held)]
    marks: list[tuple[int, str]] = []
    for entry in _singly_from(start, entries):
        earlier, held = held, fold(held, entry, kind)
        spells.append((max(entry.observed_at, start), held))
        beaten = entry.is_sighting and held and held.digest != entry.digest
        if entry.observed_at >= start and not beaten:
            changed = entry.is_sighting and earlier and earlier.digest != entry.digest
            type = "changed" if changed else "confirm" if entry.is_sighting else entry.type
            marks.append((entry.observed_at, type))

    step, curve = (end - start) // _SAMPLES, []
    for (opens, held), (closes, _) in pairwise([*spells, (end, None)]):
        if held and closes > start:
            expires = stand(held, kind, opens).moments.expires_at
            drop = [expires - 1, expires] if opens < expires <= closes else []
            for at in sorted([*range(opens, closes, step), closes, *drop]):
                curve.append((at, stand(held, kind, at).freshness))
    return Life(start, end, curve, marks)


def _singly_from(start: int, entries: list[Entry]) -> Iterator[Entry]:
    for entry in entries:
        for part in entry.opened_at(start):
            yield from part.singly() if part.observed_at >= start else [part]


def _window(reading: Reading) -> tuple[int, int]:
    """Far enough ahead for the thresholds, and not so far back that they are squeezed out."""
    at, own = reading.at, reading.own.moments
    history = at - min(runs.newest_times(reading.node.id, at, ENTRIES_DRAWN), default=at)
    deadline = own.expires_at if own.expires_at < NEVER else own.stale_at
    ahead = deadline - at if at < deadline < NEVER else 0
    if not ahead:
        back = min(history, max(4 * reading.age, 365 * DAY if deadline >= NEVER else 0))
    else:
        back = min(history, max(3 * ahead, 2 * reading.age))
    return at - back, at + max(int(ahead * 1.1), back // 5, SECOND if ahead or back else DAY)
