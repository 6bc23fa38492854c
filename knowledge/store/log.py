"""The log, its values and its checkpoints, to and from the database."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import msgspec

from knowledge import sql
from knowledge.models.decisions import IMPORT
from knowledge.rules.log import Bindings, Entry, Held
from knowledge.rules.runs import Run
from knowledge.rules.times import ALWAYS, DAY, NEVER
from knowledge.rules.values import fingerprint
from knowledge.store import runs
from knowledge.store.rows import decode_held, to_json

THIN_AFTER = DAY

_decode_bindings = msgspec.json.Decoder(Bindings).decode
_KEEP_FIRST = "ON CONFLICT DO NOTHING"
_ENTRIES = """
    SELECT s.fact_id, NULL, a.bindings, o.run, o.type, o.observed_at, o.digest, o.source, o.role,
        o.basis, o.sequence, o.ttl, o.valid_until, o.pins, o.corrects, o.stated_at
    FROM start s {}
    LEFT JOIN knowledge_answer a ON a.fact_id = o.fact_id AND a.derivation = o.derivation
    LEFT JOIN knowledge_operation undo ON undo.undoes_id = o.operation_id AND undo.at <= %s
    WHERE o.recorded_at <= %s AND undo.id IS NULL
"""


class Stretch(NamedTuple):
    """Part of one address's log: a checkpoint, if there is one, and the entries after it."""

    start: Held | None
    entries: list[Entry]


class Restored(Entry, gc=False):
    """An entry out of an export, which keeps its own writer and time of arrival."""

    actor: str = ""
    recorded_at: int = 0


class Identity(NamedTuple):
    """What makes two dated observations one."""

    confirms: bool
    digest: str
    at: int
    source: str


def identity(entry: Entry) -> Identity:
    at = entry.observed_at if entry.stated_at is None else entry.stated_at
    return Identity(entry.is_sighting, entry.digest, at, entry.source)


def are_imported(entries: Iterable[Entry], actor: str) -> bool:
    for entry in entries:
        writer = entry.actor if isinstance(entry, Restored) else actor
        if writer != IMPORT or entry.role != "agent":
            return False
    return True


def clamped_from(fact_id: int, stated_at: int) -> list[Identity]:
    query = """
        SELECT type, digest, source FROM knowledge_observation
        WHERE fact_id = %s AND stated_at = %s AND type IN ('value', 'confirm', 'refute')
    """
    found = sql.rows(query, [fact_id, stated_at])
    found += [("value", digest, voice.source) for digest, voice in runs.stating(fact_id, stated_at)]
    return [Identity(type != "refute", digest, stated_at, source) for type, digest, source in found]


def stretches(
    fact_ids: Collection[int], *, start_by: int, until: int = NEVER, known_at: int = NEVER
) -> dict[int, Stretch]:
    """Each log from its last checkpoint no later than `start_by`, without what was undone.

    What was observed at the checkpoint's moment, or at `until`, is never part of a run.
    """
    test, ids = sql.among(fact_ids)
    # One statement, so that a late write can't fall between a checkpoint and its entries.
    found = sql.rows(
        f"""
        WITH start AS MATERIALIZED (
            SELECT f.id AS fact_id, c.held, COALESCE(c.observed_at, {ALWAYS}) AS observed_at,
                COALESCE(c.sequence, 0) AS sequence
            FROM knowledge_fact f LEFT JOIN knowledge_checkpoint c ON c.id = (
                SELECT id FROM knowledge_checkpoint
                WHERE fact_id = f.id AND observed_at <= %s AND recorded_at <= %s
                ORDER BY observed_at DESC, sequence DESC LIMIT 1
            )
            WHERE f.id {test}
        )
        {_entries("o.observed_at BETWEEN s.observed_at AND %s AND o.run_until IS NULL")}
            AND (o.observed_at > s.observed_at OR o.sequence > s.sequence)
        UNION ALL
        {_entries("o.run_until >= s.observed_at AND o.observed_at + 0 <= %s")}
        UNION ALL
        SELECT fact_id, held, NULL, NULL, NULL, observed_at, NULL, NULL, NULL, NULL, sequence,
            NULL, NULL, NULL, NULL, NULL
        FROM start WHERE held IS NOT NULL
        """,
        [start_by, known_at, ids, *[until, known_at, known_at] * 2],
    )
    starts: dict[int, Held | None] = {}
    after: dict[int, tuple[int, int]] = {}
    entries: dict[int, list[Entry]] = {fact_id: [] for fact_id in fact_ids}
    thinned = []
    for fact_id, held, bindings, packed, *fields in found:
        entry = Entry(*fields)
        if held:
            starts[fact_id], after[fact_id] = decode_held(held), entry.position
            continue
        entry.pins = bool(entry.pins)
        entry.inputs = _decode_bindings(bindings) if bindings else ()
        if packed:
            thinned.append((fact_id, entry, packed))
        else:
            entries[fact_id].append(entry)
    for fact_id, entry, packed in thinned:
        start = after.get(fact_id, (ALWAYS, 0))
        if run := Run.unpack(packed).within(start, until, known_at):
            for part in entry.standing_for(run).opened_at(start[0]):
                entries[fact_id] += part.opened_at(until)
    return {
        fact_id: Stretch(starts.get(fact_id), _in_order(log)) for fact_id, log in entries.items()
    }


def _entries(within: str) -> str:
    condition = f"o.fact_id = s.fact_id AND {within}"
    return _ENTRIES.format(sql.join_by_index("knowledge_observation", "o", condition))


def _in_order(entries: list[Entry]) -> list[Entry]:
    """A run may span what was undone, and the past as it was known then has both."""
    while True:
        entries.sort(key=attrgetter("position"))
        spanning = {
            entry.sequence
            for entry, following in pairwise(entries)
            if entry.run and entry.last_position > following.position
        }
        if not spanning:
            return entries
        entries = [one for e in entries for one in (e.singly() if e.sequence in spanning else [e])]


def values(wanted: Collection[tuple[int, str]]) -> dict[tuple[int, str], str]:
    """The JSON of each (fact id, digest)."""
    if not wanted:
        return {}
    join = sql.join_by_index(
        "knowledge_version", "v", "fact_id = wanted.id AND digest = wanted.text"
    )
    query = f"SELECT v.fact_id, v.digest, v.value FROM ({sql.id_text_pairs()}) wanted {join}"
    found = sql.rows(query, [to_json(list(wanted))])
    return {(fact_id, digest): value for fact_id, digest, value in found}


def append(
    entries: Iterable[tuple[int, Entry]], actor: str, recorded_at: int, operation_id: int | None
) -> None:
    observations, derivations = [], {}
    for fact_id, entry in entries:
        derivation = ""
        if entry.inputs:
            bindings = to_json(entry.inputs)
            derivation = fingerprint(bindings.encode())
            derivations[fact_id, derivation] = bindings
        arrival = (
            (entry.actor, entry.recorded_at)
            if isinstance(entry, Restored)
            else (actor, recorded_at)
        )
        observations.append(
            (
                *(fact_id, entry.type, entry.observed_at, entry.sequence, entry.digest),
                *(entry.source, entry.role, entry.basis, entry.ttl, entry.valid_until, entry.pins),
                *(entry.corrects, entry.stated_at, entry.note, derivation, *arrival, operation_id),
            )
        )
    sql.insert(
        "knowledge_observation",
        "fact_id, type, observed_at, sequence, digest, source, role, basis, ttl, valid_until, "
        "pins, corrects, stated_at, note, derivation, actor, recorded_at, operation_id",
        observations,
    )
    sql.insert(
        "knowledge_answer",
        "fact_id, derivation, bindings",
        [(*key, bindings) for key, bindings in derivations.items()],
        _KEEP_FIRST,
    )


def add_values(found: list[tuple[int, str, str]]) -> None:
    sql.insert("knowledge_version", "fact_id, digest, value", found, _KEEP_FIRST)


def drop_checkpoints(outdated_from: list[tuple[int, int]]) -> None:
    sql.execute_many(
        "DELETE FROM knowledge_checkpoint WHERE fact_id = %s AND observed_at >= %s", outdated_from
    )


def add_checkpoints(found: Iterable[tuple[int, Entry, Held]], recorded_at: int) -> None:
    sql.insert(
        "knowledge_checkpoint",
        "fact_id, observed_at, sequence, recorded_at, held, thin_at",
        [
            (fact_id, *entry.last_position, recorded_at, to_json(held), held.newest_at + THIN_AFTER)
            for fact_id, entry, held in found
        ],
    )
