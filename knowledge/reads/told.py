"""Which agents were given a value, or an answer that rested on it, and when."""

from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from operator import itemgetter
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
from knowledge.rules.times import HOUR, NEVER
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
    query = """
        SELECT o.digest, o.observed_at, o.recorded_at, o.sequence, o.type, o.corrects, o.basis,
            undo.at
        FROM knowledge_observation o
        LEFT JOIN knowledge_operation undo ON undo.undoes_id = o.operation_id
        WHERE o.fact_id = %s ORDER BY o.observed_at DESC, o.sequence DESC LIMIT %s
    """
    log_end = sql.rows(query, [reading.node.id, _OBSERVATIONS_SEARCHED])
    spells: list[Spell] = []
    newest = -NEVER
    for digest, observed_at, recorded_at, _, type, corrects, basis, undone_at in sorted(
        log_end, key=itemgetter(3)
    ):
        last = spells[-1] if spells else None
        if undone_at is not None or observed_at < newest:
            continue  # A late write was never given out.
        if type not in ("value", "confirm"):
            if last and last.digest == digest and type in _FATES:
                spells[-1] = last._replace(fate=_FATES[type])
            continue
        if basis != "unknown":
            newest = observed_at
        elif newest > -NEVER:
            continue  # Nor was an undated row that came after a dated value.
        if last and last.digest == digest:
            spells[-1] = last._replace(fate="replaced")
            continue
        if last:
            spells[-1] = last._replace(
                until=recorded_at, fate="corrected" if corrects else last.fate
            )
        # What was cut off from the start of the log may have held this value too.
        cut_off = not spells and len(log_end) == _OBSERVATIONS_SEARCHED
        spells.append(Spell(digest, 0 if cut_off else recorded_at, NEVER, "replaced"))
    if spells:
        doubt = reading.own.reason if reading.own.reason != "expired" else None
        spells[-1] = spells[-1]._replace(fate=doubt or "current")
    return spells[::-1]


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
