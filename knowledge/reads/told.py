"""Which agents were given a value, or an answer that rested on it, and when."""

import heapq
from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from operator import attrgetter, itemgetter
from typing import NamedTuple

import msgspec
from django.db.models import Sum

from knowledge import sql
from knowledge.accounts.actors import Actor
from knowledge.models import Use
from knowledge.reads.history import not_withheld
from knowledge.rules.addresses import Address
from knowledge.rules.log import Bindings
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import ALWAYS, HOUR, NEVER
from knowledge.store import log
from knowledge.store.rows import Row

ANSWERS_FOLLOWED = 2000
TELLINGS_LISTED = 1000

_OBSERVATIONS_SEARCHED = 2000
_FATES = {"refute": "refuted", "retract": "retracted", "restore": "replaced"}


class Telling(NamedTuple):
    token: str
    prefix: str
    hour: int
    reads: int
    through: Address | None


class Spell(NamedTuple):
    """A time during which the store gave one value out."""

    digest: str
    since: int
    until: int
    fate: str


class ToldValue(NamedTuple):
    spell: Spell
    value: str | None  # JSON, or None where a strict kind withholds it.
    told: list[Telling]
    complete: bool


class _Seen(NamedTuple):
    """They sort in the order of the fold."""

    observed_at: int
    sequence: int
    recorded_at: int
    digest: str
    type: str
    corrects: str
    undone_at: int | None


def who_was_told(
    actor: Actor,
    judge: Judge[Row],
    reading: Reading,
    values: int,
    *,
    only_wrong: bool = False,
    answers: int = ANSWERS_FOLLOWED,
) -> list[ToldValue]:
    fact_id = reading.node.id
    spells = [s for s in _spells(reading) if not only_wrong or s.fate != "current"][:values]
    if not spells:
        return []
    shown = not_withheld(actor, judge, reading, {spell.digest for spell in spells})
    stored = log.values({(fact_id, digest) for digest in shown})
    above = _ever_above(fact_id, answers + 1)
    found = []
    for spell in spells:
        told = _tellings(fact_id, spell, above[:answers])
        complete = len(above) <= answers and len(told) <= TELLINGS_LISTED
        value = stored.get((fact_id, spell.digest))
        found.append(ToldValue(spell, value, told[:TELLINGS_LISTED], complete))
    return found


def _spells(reading: Reading) -> list[Spell]:
    """Newest first, by when the store heard of each value and not by when it was seen."""
    # Any dated sighting beats an undated row.
    query = f"""
        SELECT CASE WHEN o.basis = 'unknown' THEN {ALWAYS} ELSE o.observed_at END,
            o.sequence, o.recorded_at, o.digest, o.type, o.corrects,
            (SELECT undo.at FROM knowledge_operation undo WHERE undo.undoes_id = o.operation_id)
        FROM knowledge_observation o
        WHERE o.fact_id = %s ORDER BY o.observed_at DESC, o.sequence DESC LIMIT %s
    """
    log_end = [_Seen(*row) for row in sql.rows(query, [reading.node.id, _OBSERVATIONS_SEARCHED])]
    spells: list[Spell] = []
    judged = None
    for at, seen, corrects in _turns(log_end):
        last = spells[-1] if spells and spells[-1].until == NEVER else None
        if seen and seen.type in _FATES:
            if last and last.digest == seen.digest:
                spells[-1], judged = last._replace(fate=_FATES[seen.type]), seen
            continue
        if last and seen and last.digest == seen.digest:
            if judged is None or seen > judged:  # One that is dated earlier lifts nothing.
                spells[-1] = last._replace(fate="replaced")
            continue
        if last:
            spells[-1] = last._replace(until=at, fate="corrected" if corrects else last.fate)
        if seen:
            # What was cut off from the start of the log may have held this value too.
            cut_off = not spells and len(log_end) == _OBSERVATIONS_SEARCHED
            spells.append(Spell(seen.digest, 0 if cut_off else at, NEVER, "replaced"))
    if spells:
        doubt = reading.own.reason if reading.own.reason != "expired" else None
        spells[-1] = spells[-1]._replace(fate=doubt or "current")
    return spells[::-1]


def _turns(log_end: list[_Seen]) -> Iterator[tuple[int, _Seen | None, bool]]:
    """When each observation took effect, and whether as a correction.

    An undone value was given out until its undo, which corrects it to what is left, if anything.
    """
    arrived = sorted(log_end, key=attrgetter("sequence"))
    undone = sorted((seen.undone_at, seen, True) for seen in log_end if seen.undone_at is not None)
    standing: list[_Seen] = []
    for at, seen, is_undo in heapq.merge(
        [(seen.recorded_at, seen, False) for seen in arrived], undone, key=itemgetter(0)
    ):
        is_late = bool(standing) and seen < standing[-1]  # So it changes nothing that is given out.
        if seen.type not in ("value", "confirm"):
            if seen.type in _FATES and seen.undone_at is None and not is_late:
                yield at, seen, False
        elif not is_undo:
            insort(standing, seen)
            if not is_late:
                yield at, seen, bool(seen.corrects)
        elif seen in standing:
            standing.remove(seen)
            if not is_late:
                yield at, standing[-1] if standing else None, True


def _ever_above(fact_id: int, limit: int) -> list[int]:
    found: dict[int, None] = {}
    level = [fact_id]
    while level and len(found) < limit:
        test, ids = sql.among(level)
        query = f"""
            SELECT answer_id FROM knowledge_dependency WHERE input_id {test}
            UNION ALL SELECT answer_id FROM knowledge_formerdependency WHERE input_id {test}
            LIMIT %s
        """
        above = {answer_id for (answer_id,) in sql.rows(query, [ids, ids, 10 * limit])}
        level = sorted(above - found.keys() - {fact_id})
        found |= dict.fromkeys(level)
    return list(found)[:limit]


def _tellings(fact_id: int, spell: Spell, above: list[int]) -> list[Telling]:
    uses = Use.objects.filter(
        fact_id__in=[fact_id, *above], hour__gt=spell.since - HOUR, hour__lte=spell.until
    ).exclude(met="out")
    carriers = (
        _resting_on(fact_id, spell, above) if uses.exclude(fact_id=fact_id).exists() else set()
    )
    fields = ("fact_id", "digest", "token__name", "token__prefix", "hour")
    address = ("fact__subject", "fact__entity", "fact__key")
    tallies = (
        uses.values_list(*fields, *address)
        .annotate(reads=Sum("count"))
        .order_by("-hour", "token__name", "fact_id")
    )
    told = (
        Telling(name, prefix, hour, reads, None if read == fact_id else Address(*place))
        for read, digest, name, prefix, hour, *place, reads in tallies.iterator()
        if (read, digest) in carriers or (read, digest) == (fact_id, spell.digest)
    )
    return list(islice(told, TELLINGS_LISTED + 1))


def _resting_on(fact_id: int, spell: Spell, above: Collection[int]) -> set[tuple[int, str]]:
    """Each (answer, digest) that had been derived from this value, at any depth."""
    test, ids = sql.among(above)
    query = f"""
        SELECT v.fact_id, v.digest, a.bindings FROM (
            SELECT DISTINCT fact_id, digest, derivation FROM knowledge_observation
            WHERE fact_id {test} AND type = 'value' AND recorded_at <= %s
        ) v JOIN knowledge_answer a ON a.fact_id = v.fact_id AND a.derivation = v.derivation
    """
    derived = defaultdict(list)
    for answer_id, digest, bindings in sql.rows(query, [ids, spell.until]):
        for binding in msgspec.json.decode(bindings, type=Bindings):
            derived[binding].append((answer_id, digest))
    found: set[tuple[int, str]] = set()
    waiting = [(fact_id, spell.digest)]
    while waiting:
        fresh = set(derived.pop(waiting.pop(), [])) - found
        found |= fresh
        waiting += fresh
    return found
