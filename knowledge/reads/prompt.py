"""Packing a prompt: pins, and then the facts that bear on a query, within a budget of tokens."""

import math
from itertools import islice
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from knowledge import clock, sql
from knowledge.accounts.actors import Actor
from knowledge.errors import unknown
from knowledge.fields import Note, Strict, Subject
from knowledge.models import Fact, Source
from knowledge.reads.listing import reach_of, read_all, visible_subjects
from knowledge.reads.sieves import by_verdict
from knowledge.rules import packing, prompts
from knowledge.rules.packing import Candidate, Fate
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.tokens import estimate_tokens
from knowledge.search.ranking import Ranking
from knowledge.search.reach import Reach, is_forgotten
from knowledge.store.rows import Row

MAX_BUDGET = 1_000_000
FEWEST_CANDIDATES, MOST_CANDIDATES = 100, 2000

# Twice as many compete as could fit if every line were this short.
_SHORTEST_LINE = 20
_USUAL = packing.Weights()

Weight = Annotated[float, Field(ge=0, le=1000, allow_inf_nan=False)]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(unknown("time zone", name, available_timezones())) from None
    return name


class WeightSettings(Strict):
    relevance: Weight = _USUAL.relevance
    freshness: Weight = _USUAL.freshness
    reliability: Weight = _USUAL.reliability
    tokens: Weight = _USUAL.tokens
    """Taken off for each hundred tokens."""


class PromptQuery(Strict):
    query: Note
    """The question or task. If it is empty, only pins are packed."""
    budget_tokens: int = Field(default=1000, ge=1, le=MAX_BUDGET)
    subject: Subject | None = None
    """This subject's facts as well as the shared ones. Left out, the token's own subject."""
    style: prompts.Style = "text"
    timezone: Annotated[str, Field(max_length=64), AfterValidator(_known_zone)] = "UTC"
    """An IANA name, such as Europe/Berlin."""
    min_freshness: float = Field(default=0, ge=0, le=1)
    weights: WeightSettings = WeightSettings()


class Prompt(NamedTuple):
    text: str
    tokens: int
    over_budget: bool
    items: list[Candidate]  # In the order of the text.
    candidates: list[Candidate]  # All that were weighed, most relevant first.
    judge: Judge[Row] | None

    def with_fate(self, fate: Fate) -> list[Candidate]:
        return [each for each in self.candidates if each.fate == fate]

    @property
    def given(self) -> list[tuple[Judge[Row], Reading]]:
        told = [*self.items, *self.with_fate("refetch")]
        return [(self.judge, each.reading) for each in told if self.judge]


def pack(actor: Actor, query: PromptQuery) -> Prompt:
    subjects = visible_subjects(actor, query.subject, all_subjects=False)
    relevance = _relevant(actor, subjects, query)
    relevance |= {each: 0.0 for each in _pins(actor.space_id, subjects) if each not in relevance}
    found = list(read_all(actor.space_id, list(relevance)))
    rated = Source.objects.filter(
        space_id=actor.space_id, name__in={r.held.source for _, r in found}
    )
    ratings = dict(rated.values_list("name", "reliability"))
    candidates = []
    for _, reading in found:
        if not is_forgotten(reading.node):
            line, trust = (
                prompts.line(query.style, reading),
                packing.reliability(reading.held, ratings),
            )
            cost = estimate_tokens(line, math.inf if reading.held.pinned else query.budget_tokens)
            candidates.append(Candidate(reading, relevance[reading.node.id], trust, line, cost))

    lines = [prompts.opening(query.style, clock.now(), ZoneInfo(query.timezone))]
    room = query.budget_tokens - estimate_tokens(lines[0])
    weights = packing.Weights(**dict(query.weights))
    room = packing.choose(candidates, room, weights, query.min_freshness)
    pins = sorted((c for c in candidates if c.fate == "pinned"), key=lambda c: c.reading.held.since)
    items = pins + packing.arrange(each for each in candidates if each.fate == "packed")
    lines += [each.line for each in items]
    for admission in dict.fromkeys(_admissions(query, candidates)):
        if (cost := estimate_tokens(admission)) <= room:
            lines.append(admission)
            room -= cost
    judge = found[0][0] if found else None
    return Prompt("\n".join(lines), query.budget_tokens - room, room < 0, items, candidates, judge)


def _admissions(query: PromptQuery, candidates: list[Candidate]) -> list[str]:
    """With the room that is left: what a model would otherwise be tempted to guess."""
    unknowns = [each.line for each in candidates if each.fate == "refetch"]
    bearing = any(
        each.relevance and each.fate in ("pinned", "packed", "no room") for each in candidates
    )
    return unknowns or (
        [] if bearing or not query.query.strip() else [prompts.NOTHING_KNOWN[query.style]]
    )


def _relevant(actor: Actor, subjects: list[str] | None, query: PromptQuery) -> dict[int, float]:
    """The most relevant that are in, and that are out. So out facts never crowd the others out."""
    wanted = min(max(2 * query.budget_tokens // _SHORTEST_LINE, FEWEST_CANDIDATES), MOST_CANDIDATES)
    now = clock.now()
    ranking = Ranking(Reach(actor, subjects), query.query)
    usable, out = _split_by_verdict(list(ranking.relevance), now, wanted)
    relevance = {each: ranking.relevance[each] for each in usable + out}
    if len(usable) < wanted and not ranking.is_exhaustive:
        reach = reach_of(actor, subjects, [by_verdict("in", now)])
        further = Ranking(reach, query.query).relevance
        relevance = dict(islice(further.items(), wanted)) | relevance
    return dict(sorted(relevance.items(), key=lambda item: -item[1]))


def _split_by_verdict(ranked: list[int], now: int, wanted: int) -> tuple[list[int], list[int]]:
    """By stored moments. Each is judged afresh before it is used."""
    usable: list[int] = []
    out: list[int] = []
    for start in range(0, len(ranked), 2 * wanted):
        chunk = ranked[start : start + 2 * wanted]
        test, ids = sql.among(chunk)
        query = f"SELECT id FROM knowledge_fact WHERE id {test} AND in_from <= %s AND %s < in_until"
        are_in = {fact_id for (fact_id,) in sql.rows(query, [ids, now, now])}
        for fact_id in chunk:
            (usable if fact_id in are_in else out).append(fact_id)
        if len(usable) >= wanted:
            break
    return usable[:wanted], out[: 2 * packing.REFETCH_LISTED]


def _pins(space_id: int, subjects: list[str] | None) -> list[int]:
    pins = Fact.objects.filter(space_id=space_id, pinned=True, subject__in=subjects or [])
    return list(pins.values_list("id", flat=True))
