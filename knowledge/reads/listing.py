"""Lists. Stored moments choose the candidates, and every row returned is judged afresh."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from pydantic import Field

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.errors import InvalidError
from knowledge.fields import Name, Note, Part, Strict, Subject
from knowledge.models import Dependency, Fact
from knowledge.reads.lookup import judge_now
from knowledge.reads.sieves import Sieve, by_state, by_verdict, few_ids, first_ids, within
from knowledge.rules.addresses import SHARED
from knowledge.rules.ageing import State, Verdict
from knowledge.rules.reading import Judge, Reading
from knowledge.rules.times import ALWAYS
from knowledge.search.by_words import having_every_word
from knowledge.search.ranking import Ranking
from knowledge.search.reach import Reach, is_forgotten
from knowledge.store.catalog import current_catalog
from knowledge.store.rows import Row

MAX_PAGE_SIZE = 100_000
CHARACTERS_A_STEP = 128  # Of a value, weighed against one step of a path in a page's size.
# Where there is no running total, counting stops past this.
MOST_COUNTED = 5000


class Paging(Strict):
    limit: int = Field(default=100, ge=1, le=500)
    cursor: str | None = Field(default=None, max_length=40)
    """The `next` of the previous page."""

    def position(self, parts: int = 1) -> list[int]:
        try:
            found = [int(part) for part in (self.cursor or "").split(".")]
        except ValueError:
            found = []
        if self.cursor is not None and (len(found) != parts or max(map(abs, found)) >= 2**63):
            raise InvalidError("Pass the `next` of the previous page, unchanged.", "cursor")
        return found

    def offset(self) -> int:
        """For lists that aren't in order of id, whose cursor counts rows."""
        [offset] = self.position() or [0]
        return min(max(offset, 0), 2**31)

    def slice[T](self, rows: Sequence[T] | QuerySet[Any, T]) -> tuple[list[T], str | None]:
        start = self.offset()
        found = list(rows[start : start + self.limit + 1])
        return found[: self.limit], str(start + self.limit) if found[self.limit :] else None


class Filters(Paging):
    subject: Subject | None = None
    """This subject's facts as well as the shared ones. Left out, the token's own subject."""
    all_subjects: bool = False
    """Every subject's facts. Needs the admin scope."""
    entity: Part | None = None
    within: Part | None = None
    """This entity, and those that go on from it with a slash: `a` has `a/b`, but not `ab`."""
    kind: Name | None = None
    state: State | None = None
    verdict: Verdict | None = None
    type: Literal["fact", "answer"] | None = None
    pinned: bool | None = None
    to_recompute: bool = False
    """Only answers with an input that has changed, and no checker to recompute them."""
    q: Note | None = None
    """Words or a plain question. Facts with any of its words are found, the best first."""


class Page(NamedTuple):
    found: list[tuple[Judge[Row], Reading]]
    next: str | None


def facts_of(space_id: int, subject: str | None = None) -> QuerySet[Fact]:
    facts = Fact.objects.filter(space_id=space_id).exclude(digest="")
    return facts if subject is None else facts.filter(subject=subject)


def subjects_starting(space_id: int, prefix: str, limit: int) -> list[str]:
    facts = Fact.objects.filter(space_id=space_id, subject__gte=prefix).exclude(subject=SHARED)
    following = facts.order_by("subject").values_list("subject", flat=True).distinct()[:limit]
    return [subject for subject in following if subject.startswith(prefix)]


def visible_subjects(actor: Actor, subject: str | None, all_subjects: bool) -> list[str] | None:
    """None stands for all of them."""
    if actor.role == "operator":
        return None if subject is None else [subject]
    if not all_subjects:
        return sorted({SHARED, actor.readable(subject)})
    actor.require_whole_space()
    if subject is not None:
        raise InvalidError("Give either subject or all_subjects, not both.", "all_subjects")
    return None


def list_facts(actor: Actor, filters: Filters, *more: Sieve, newest_first: bool = False) -> Page:
    sieves = [*_sieves(actor, filters), *more]
    if filters.q and filters.q.strip():
        return _search(actor, filters, sieves)
    return page_of(_matches(actor, filters, sieves, newest_first), filters.limit)


def page_of(
    readings: Iterable[tuple[Judge[Row], Reading]], limit: int, cursor: Callable[[int], str] = str
) -> Page:
    """Very large answers or values end a page early. `cursor` is given the id of its last fact."""
    found: list[tuple[Judge[Row], Reading]] = []
    size = 0
    for judge, reading in readings:
        if len(found) == limit or size > MAX_PAGE_SIZE:
            return Page(found, cursor(found[-1][1].node.id))
        found.append((judge, reading))
        size += reading.size + len(reading.node.value) // CHARACTERS_A_STEP
    return Page(found, None)


def read_all(space_id: int, ids: list[int]) -> Iterator[tuple[Judge[Row], Reading]]:
    judge = judge_now(space_id, ids)
    return ((judge, judge.read(fact_id)) for fact_id in ids if fact_id in judge.standings)


def _matches(
    actor: Actor, filters: Filters, sieves: list[Sieve], newest_first: bool
) -> Iterator[tuple[Judge[Row], Reading]]:
    subjects = visible_subjects(actor, filters.subject, filters.all_subjects)
    # One index range for each subject, merged here: SQL would sort all their rows first.
    ranges = [Sieve.ordered()] if subjects is None else [Sieve.ordered(subject=s) for s in subjects]
    after, size = next(iter(filters.position()), None), filters.limit + 1
    while True:
        chunks = [
            first_ids(actor.space_id, [*sieves, each], after, size, newest_first=newest_first)
            for each in ranges
        ]
        ids = list(heapq.merge(*chunks, reverse=newest_first))[:size]
        for judge, reading in read_all(actor.space_id, ids):
            if _holds(filters, reading):
                yield judge, reading
        if len(ids) < size:
            return
        after = ids[-1]


def _search(actor: Actor, filters: Filters, sieves: list[Sieve]) -> Page:
    """Its cursor counts places in the ranking."""
    subjects = visible_subjects(actor, filters.subject, filters.all_subjects)
    wants_forgotten = actor.role == "operator" or filters.verdict == "out"
    reach = reach_of(actor, subjects, sieves, with_forgotten=wants_forgotten)
    ranked = islice(enumerate(Ranking(reach, filters.q or ""), 1), filters.offset(), None)
    places: dict[int, int] = {}

    def readings() -> Iterator[tuple[Judge[Row], Reading]]:
        while chunk := {fact_id: place for place, fact_id in islice(ranked, filters.limit + 1)}:
            places.update(chunk)
            for judge, reading in read_all(actor.space_id, list(chunk)):
                if _holds(filters, reading) and (wants_forgotten or not is_forgotten(reading.node)):
                    yield judge, reading

    return page_of(readings(), filters.limit, lambda last: str(places[last]))


def reach_of(
    actor: Actor, subjects: list[str] | None, sieves: list[Sieve], *, with_forgotten: bool = False
) -> Reach:
    among = Fact.objects.filter(*(each.test for each in sieves)) if sieves else None
    few = few_ids(actor.space_id, sieves)
    return Reach(actor, subjects, among, few, with_forgotten=with_forgotten)


def candidates_for(actor: Actor, filters: Filters) -> QuerySet[Fact]:
    """Here `q` narrows a list, so a fact needs all its words."""
    worded = having_every_word(actor.space_id, filters.q or "")
    return facts_of(actor.space_id).filter(*worded, *(s.test for s in _sieves(actor, filters)))


def _sieves(actor: Actor, filters: Filters) -> Iterator[Sieve]:
    if filters.entity is not None:
        yield Sieve.ordered(entity=filters.entity)
    if filters.within is not None:
        yield within(filters.within)
    if filters.pinned is not None:
        pinned = Q(pinned=filters.pinned)
        yield Sieve(pinned, [pinned] if filters.pinned else [])
    if filters.to_recompute:
        kinds = current_catalog(actor.space_id).kinds
        unchecked = Q(checker="", kind__in=[name for name in kinds if not kinds[name].checker])
        edges = Dependency.objects.filter(answer=OuterRef("pk")).exclude(digest=F("input__digest"))
        out = Q(in_until=ALWAYS)
        yield Sieve(Q(out, Exists(edges), unchecked, is_answer=True, dismissed=False), [out])
    if filters.kind:
        current_catalog(actor.space_id).require_kind(filters.kind)
        yield Sieve.ordered(kind=filters.kind)
    if filters.type:
        answers = filters.type == "answer"
        yield Sieve.ordered(is_answer=True) if answers else Sieve(Q(is_answer=False))
    if filters.state:
        yield by_state(filters.state, clock.now())
    if filters.verdict:
        yield by_verdict(filters.verdict, clock.now())


def _holds(filters: Filters, reading: Reading) -> bool:
    return filters.state in (None, reading.state) and filters.verdict in (None, reading.verdict)
