"""Our own export, as `archive` describes it. Checkers and tokens hold secrets, and aren't in it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple

import msgspec
from django.db.models import F, OuterRef, Subquery
from msgspec import Raw

from knowledge import clock, sql
from knowledge.models import Answer, Fact, KindOverride, Observation, Proposal, Source
from knowledge.rules.addresses import SHARED
from knowledge.rules.times import NEVER, format_duration, format_instant
from knowledge.rules.values import Json
from knowledge.store import log, rows, runs
from knowledge.store.rows import Row
from knowledge.transfer import archive
from knowledge.transfer.writers.snapshot import PAGE, id_pages

ENTRIES_A_LINE = 100


_encode = msgspec.json.Encoder().encode_lines
_TIMES = {"observed_at", "recorded_at", "stated_at", "undone_at", "valid_until"}
_TIMES |= {"first_at", "last_at", "closed_until"}
_OPTIONAL = {
    name for name, field in archive.Observed.model_fields.items() if not field.is_required()
}


class _Piece(NamedTuple):
    """As much of one fact's log as goes on a line."""

    row: Row
    entries: list[Json]
    proposals: list[Json]


def write(space_id: int, subject: str | None) -> Iterator[bytes]:
    header = {"type": archive.HEADER, "version": archive.VERSION, "subject": subject}
    yield _encode([header | {"exported_at": format_instant(clock.now())}])
    count = 0
    pieces = chain.from_iterable(map(_pieces, _fact_pages(space_id, subject)))
    for lines in chain([_settings(space_id)], map(_lines, batched(pieces, PAGE, strict=False))):
        count += len(lines)
        yield _encode(lines)
    yield _encode([{"type": archive.END, "lines": count}])


def _settings(space_id: int) -> list[Json]:
    kinds = KindOverride.objects.filter(space_id=space_id).order_by("name")
    sources = Source.objects.filter(space_id=space_id).order_by("name")
    return [
        *({"type": "kind", "name": each.name, "settings": Raw(each.settings)} for each in kinds),
        *({"type": "source", "name": s.name, "reliability": s.reliability} for s in sources),
    ]


def _fact_pages(space_id: int, subject: str | None) -> Iterator[Sequence[int]]:
    """Facts before answers, so that nearly every input comes before what rests on it."""
    facts = Fact.objects.filter(space_id=space_id)
    if subject is not None:
        facts = facts.filter(subject=subject)
    if subject:
        yield from batched(sorted(_shared_support(space_id, subject)), PAGE, strict=False)
    yield from id_pages(facts.filter(is_answer=False))
    yield from id_pages(facts.filter(is_answer=True))


def _shared_support(space_id: int, subject: str) -> set[int]:
    """The shared facts that a subject's answers rest on, or ever did, at any depth."""
    found: set[int] = set()
    pending = list(
        id_pages(Fact.objects.filter(space_id=space_id, subject=subject, is_answer=True))
    )
    while pending:
        bindings = Answer.objects.filter(fact__in=pending.pop()).values_list("bindings", flat=True)
        inputs = {input_id for each in bindings for input_id, _ in json.loads(each)} - found
        for ids in batched(inputs, PAGE, strict=False):
            shared = Fact.objects.filter(id__in=ids, subject=SHARED).values_list("id", flat=True)
            pending.append(list(shared))
            found.update(pending[-1])
    return found


def _pieces(ids: Sequence[int]) -> Iterator[_Piece]:
    facts, proposals = rows.by_id(ids), defaultdict(list)
    asked = Proposal.objects.filter(fact__in=ids).order_by("id")
    for proposal in asked.values("fact_id", *archive.Proposed.model_fields):
        proposals[proposal.pop("fact_id")].append(proposal | {"request": Raw(proposal["request"])})
    derivation = Answer.objects.filter(fact=OuterRef("fact"), derivation=OuterRef("derivation"))
    entries = (
        Observation.objects.filter(fact__in=ids)
        .annotate(
            undone_at=F("operation__undo__at"), inputs=Subquery(derivation.values("bindings"))
        )
        .order_by("fact_id", "observed_at", "sequence")
        .values("fact_id", "inputs", "sequence", "run", *archive.Observed.model_fields)
    )
    piece = None
    for entry in runs.unthinned(entries.iterator(chunk_size=PAGE)):
        del entry["sequence"]
        fact_id = entry.pop("fact_id")
        if piece and (piece.row.id != fact_id or _ends_before(piece, entry["observed_at"])):
            yield piece
            piece = None
        piece = piece or _Piece(facts[fact_id], [], proposals.pop(fact_id, []))
        piece.entries.append(entry)
    if piece:
        yield piece


def _ends_before(piece: _Piece, observed_at: int) -> bool:
    # Never between entries of one moment: they may be alike, and a restore has to count them.
    return len(piece.entries) >= ENTRIES_A_LINE and piece.entries[-1]["observed_at"] != observed_at


def _lines(pieces: Sequence[_Piece]) -> list[Json]:
    seen = [(piece.row, entry) for piece in pieces for entry in piece.entries]
    earlier = log.values({(row.id, e["digest"]) for row, e in seen if e["digest"] != row.digest})
    bindings = {text: json.loads(text) for text in {entry["inputs"] for _, entry in seen} if text}
    inputs = _addresses({input_id for each in bindings.values() for input_id, _ in each})

    def line(row: Row, entries: list[Json], proposals: list[Json]) -> Json:
        check = {"checker": row.checker, "args": Raw(row.check_args)} if row.checker else None
        values = {
            entry["digest"]: Raw(earlier.get((row.id, entry["digest"]), row.value))
            for entry in entries
            if entry["type"] in archive.SIGHTINGS
        }
        derivations = {
            entry["derivation"]: [(*inputs[each], d) for each, d in bindings[text]]
            for entry in entries
            if (text := entry.pop("inputs"))
        }
        if_any = {
            "kind_set_by_operator": bool(row.kind_set_by_operator),
            "check": check,
            "derivations": derivations,
            "proposals": list(map(_readable, proposals)),
        }
        return {
            "type": "fact",
            **row.address._asdict(),
            "kind": row.kind,
            "values": values,
            "log": list(map(_readable, entries)),
            **{name: given for name, given in if_any.items() if given},
        }

    return [line(*piece) for piece in pieces]


def _addresses(ids: set[int]) -> dict[int, sql.Row]:
    if not ids:
        return {}
    test, param = sql.among(ids)
    query = f"SELECT id, subject, entity, key FROM knowledge_fact WHERE id {test}"
    return {found[0]: found[1:] for found in sql.rows(query, [param])}


def _readable(stored: Json) -> Json:
    """With times as text, and without what is at its default."""
    shown = {}
    for name, given in stored.items():
        if name in _OPTIONAL and (given is None or given is False or given == ""):
            continue
        if name in _TIMES:
            given = format_instant(given) if given < NEVER else "never"
        shown[name] = format_duration(given) if name == "ttl" else given
    return shown
