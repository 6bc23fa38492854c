"""Fact rows, to and from the database."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec

from knowledge import clock, sql
from knowledge.rules.addresses import Address
from knowledge.rules.ageing import (
    NOTHING_HELD,
    Moments,
    doubted_from,
    is_dismissed,
    next_check,
    own_moments,
)
from knowledge.rules.kinds import Kind
from knowledge.rules.log import Held
from knowledge.rules.reading import Node
from knowledge.rules.times import ALWAYS, NEVER
from knowledge.rules.values import Value, fingerprint
from knowledge.rules.words import fact_terms
from knowledge.store import census, postings

decode_held = msgspec.json.Decoder(Held | None).decode


class Row(Node):
    moments: Moments = NOTHING_HELD
    kind_set_by_operator: bool = False
    observation_count: int = 0
    recorded_at: int = 0
    rest_until: int = 0
    tried_inputs: str = ""
    told_out_by: int = 0
    asked_at: int = 0
    only_imported: bool = False
    # The space's, read in the same statement, so that the row's kind is in that catalog.
    revision: int = 0
    needs_repair: bool = False  # Not stored: see `note_inputs`.

    @property
    def check(self) -> tuple[str, str]:
        return self.checker, self.check_args

    def check_at(self, kinds: Mapping[str, Kind]) -> int | None:
        if not (self.held and self.checker_name(kinds)):
            return None
        if self.needs_repair:
            return ALWAYS
        due = next_check(self.held, kinds[self.kind].lifetime(self.held.digest))
        return max(due, self.rest_until) if due < NEVER else None

    def note_inputs(self, digests: list[str], kinds: Mapping[str, Kind]) -> None:
        """An answer is recomputed at once for inputs that its checker hasn't been tried on."""
        if self.held and self.held.retracted_at is None and self.checker_name(kinds):
            moved = self.tried_inputs or digests != [bound for _, bound in self.inputs]
            self.needs_repair = bool(moved) and self.tried_inputs != inputs_digest(digests)

    def turns_at(self, now: int) -> int | None:
        """When the event feed has news of this answer."""
        at = self.moments.verdict_turns(not self.told_out_by, now) if self.inputs else NEVER
        return at if at < NEVER else None

    def has_turned(self, now: int) -> bool:
        return (at := self.turns_at(now)) is not None and at <= now


def inputs_digest(digests: Iterable[str]) -> str:
    return fingerprint(" ".join(digests).encode())


_SELECT = """
    SELECT f.id, f.subject, f.entity, f.key, f.kind, f.held, f.value, f.checker, f.check_args,
        f.stale_at, f.expires_at, f.in_from, f.in_until, f.kind_set_by_operator,
        f.observation_count, f.recorded_at, f.rest_until, f.tried_inputs, f.told_out_by, f.asked_at,
        f.only_imported, (SELECT revision FROM accounts_space WHERE id = f.space_id)
    FROM knowledge_fact f
"""
_SELECTED = 22
_LONG = (6, 8)  # The value and the checker's arguments.
# Fewer gain nothing from coming as one text, and more might make one that is too long.
_A_CLAIMS_WORTH = range(8, 1001)
_MOMENTS = [
    "stale_at",
    "expires_at",
    "in_from",
    "in_until",
    "doubted_from",
    "check_at",
    "turns_at",
    "unlearnt",
]
_STATE = [
    *_MOMENTS,
    *["kind_set_by_operator", "checker", "check_args", "observation_count", "recorded_at"],
    *["rest_until", "held", "digest", "checked_at", "source", "pinned", "dismissed"],
    *["is_answer", "weighed", "flaps", "tried_inputs", "asked_at", "only_imported"],
]
_CONTENT = ["kind", "value", "words", "embedded"]
_IDENTITY = ["id", "space_id", "locator", "subject", "entity", "key", "told_out_by"]


def at_addresses(space_id: int, addresses: Iterable[Address]) -> list[Row]:
    test, locators = sql.among([address.locator(space_id) for address in addresses])
    return _load(f"{_SELECT} WHERE f.locator {test}", locators, at_once=False)


def by_id(ids: Collection[int]) -> dict[int, Row]:
    if not ids:
        return {}
    test, param = sql.among(ids)
    return {
        row.id: row
        for row in _load(f"{_SELECT} WHERE f.id {test}", param, at_once=len(ids) in _A_CLAIMS_WORTH)
    }


def with_support(ids: Collection[int]) -> dict[int, Row]:
    """These and all that they rest on, in one statement and so from one moment."""
    if not ids:
        return {}
    support, param = support_query(ids)
    query = f"{_SELECT} WHERE f.id {sql.among_selected(support)}"
    return {row.id: row for row in _load(query, param, at_once=len(ids) in _A_CLAIMS_WORTH)}


def support_query(ids: Collection[int]) -> tuple[str, Any]:
    """Selects these ids, and those of all that they rest on."""
    test, param = sql.among(ids)
    step = sql.join_by_index("knowledge_dependency", "d", "answer_id = support.id")
    query = f"""
        WITH RECURSIVE support(id) AS (
            SELECT id FROM knowledge_fact WHERE id {test}
            UNION
            SELECT d.input_id FROM support {step}
        )
        SELECT id FROM support
    """
    return query, param


def insert(space_id: int, rows: Collection[Row], kinds: Mapping[str, Kind]) -> None:
    content = _index(space_id, rows, {})
    sql.insert(
        "knowledge_fact",
        ", ".join(_IDENTITY + _CONTENT + _STATE),
        [
            (
                r.id,
                space_id,
                r.address.locator(space_id),
                *r.address,
                r.told_out_by,
                *content[r.id],
                *_state(r, kinds),
            )
            for r in rows
        ],
    )
    census.enter(space_id, [row.id for row in rows])


def update(
    space_id: int, rows: Collection[Row], rewritten: Collection[Row], kinds: Mapping[str, Kind]
) -> None:
    """`rewritten` are those of them with another value or kind."""
    content = _index(space_id, rewritten, postings.stored_words([row.id for row in rewritten]))
    with census.recounting(space_id, [row.id for row in rows]):
        _update(_STATE, [(*_state(row, kinds), row.id) for row in rows])
        _update(_CONTENT, [(*content[row.id], row.id) for row in rewritten])


def update_moments(space_id: int, rows: Collection[Row], kinds: Mapping[str, Kind]) -> None:
    with census.recounting(space_id, [row.id for row in rows]):
        _update(_MOMENTS, [(*_moments(row, kinds), row.id) for row in rows])


def update_told(rows: Iterable[Row], now: int) -> None:
    _update(["told_out_by", "turns_at"], [(r.told_out_by, r.turns_at(now), r.id) for r in rows])


def to_json(data: Any) -> str:
    return msgspec.json.encode(data).decode()


def _load(query: str, param: Any, *, at_once: bool) -> list[Row]:
    found = sql.many_rows(query, [param], _SELECTED, _LONG) if at_once else sql.rows(query, [param])
    return [
        Row(
            f[0],
            Address(*f[1:4]),
            f[4],
            decode_held(f[5]),
            f[6],
            f[7],
            f[8],
            Moments(*f[9:13]),
            *f[13:],
        )
        for f in found
    ]


def _update(columns: list[str], params: list[sql.Row]) -> None:
    sql.update_by_id("knowledge_fact", columns, params)


def _moments(row: Row, kinds: Mapping[str, Kind]) -> sql.Row:
    held, own, turns_at = row.held, row.moments, None
    if held and held.inputs:
        own = own_moments(held, kinds[row.kind].lifetime(held.digest))
        turns_at = row.turns_at(clock.now())
    doubt = doubted_from(own) if held else NEVER
    return *row.moments, doubt, row.check_at(kinds), turns_at, not row.inputs


def _index(space_id: int, rows: Collection[Row], before: dict[int, str]) -> dict[int, sql.Row]:
    """Index their words, and return each one's `_CONTENT`."""
    words = postings.update(space_id, ((r.id, r.address.subject, _terms(r)) for r in rows), before)
    return {r.id: (r.kind, r.value, words[r.id], False) for r in rows}


def _terms(row: Row) -> set[str]:
    return fact_terms(row.address, Value(row.value, row.digest).data) if row.held else set()


def _state(row: Row, kinds: Mapping[str, Kind]) -> sql.Row:
    held = row.held or Held("", 0, 0, "unknown", "", "agent")
    return (
        *_moments(row, kinds),
        row.kind_set_by_operator,
        row.checker,
        row.check_args,
        row.observation_count,
        row.recorded_at,
        row.rest_until,
        to_json(row.held),
        held.digest,
        held.checked_at,
        held.source,
        held.pinned,
        is_dismissed(held),
        bool(held.inputs),
        held.weighed,
        held.flaps,
        row.tried_inputs,
        row.asked_at,
        bool(row.only_imported),
    )
