"""Previewing an erasure and carrying it out, for every door.

It takes many short transactions. An answer goes no later than its inputs, so none of them leaves a
dangling binding, and what was asked for goes last, so asking again finishes an interrupted one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from knowledge import clock, sql
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.accounts.spaces import DEFAULT_SPACE, ensure_space
from knowledge.erasing import removing, scrubbing, surroundings
from knowledge.erasing.mentions import Mentions
from knowledge.erasing.target import Target
from knowledge.errors import InvalidError, NotFoundError
from knowledge.models import Fact, Operation
from knowledge.reads import feed
from knowledge.rules.addresses import Address
from knowledge.store import events
from knowledge.transfer.pacing import Pacer

FACTS_A_TURN = 200
ANSWERS_NAMED = 20

_COUNTED_AT_ONCE = 5000
_NO_ROOM = "The disk lacks room for two more copies of the SQLite file, so it can't be rewritten."
_BUSY = "The SQLite file is busy, perhaps with an export or a backup."
_UNFINISHED = "It holds traces until `serve` or a worker has finished this, or you run `compact`."
_ON_POSTGRESQL = "PostgreSQL keeps deleted rows on disk until it reuses their space."


class Erasure(NamedTuple):
    """What would go, or what went."""

    counts: dict[str, int]
    answers: list[Address]  # In a preview, the first of those that go because they rest on it.
    notice: str = ""

    @property
    def tallies(self) -> list[str]:
        return [
            f"{count:,} {name if count > 1 else name.removesuffix('s')}".replace("_", " ")
            for name, count in self.counts.items()
            if count
        ]


def preview(actor: Actor, target: Target) -> Erasure:
    """Takes no lock and writes nothing."""
    space, facts = _space_of(actor, target), target.facts(actor.space_id)
    if not _exists(space, target):
        raise _nothing(space, target)
    resting: list[int] = []
    if target.what != "space":
        named = set(facts.values_list("id", flat=True))
        resting = sorted(set(Mentions(space.pk).with_answers(named)) - named)
    observations = _observations(facts) + sum(
        _observations(Fact.objects.filter(pk__in=some))
        for some in batched(resting, _COUNTED_AT_ONCE, strict=False)
    )
    counts = {
        "facts": facts.count(),
        "derived_answers": len(resting),
        "observations": observations,
    }
    first = Fact.objects.filter(pk__in=resting[:ANSWERS_NAMED]).order_by("id")
    answers = [Address(*each) for each in first.values_list(*Address._fields)]
    return Erasure(counts | _count_belongings(space, target), answers, _forecast())


def erase(actor: Actor, target: Target) -> Erasure:
    space = _space_of(actor, target)
    if not _exists(space, target):
        if scrubbing.is_owed():  # It may have been interrupted at its very last step.
            scrubbing.scrub()
        raise _nothing(space, target)
    counts = _Eraser(actor, space, target).run()
    if not sql.on_sqlite():
        return Erasure(counts, [], _ON_POSTGRESQL)
    return Erasure(counts, [], "" if scrubbing.scrub() else why_unfinished())


def why_unfinished() -> str:
    return f"{_BUSY if scrubbing.has_room() else _NO_ROOM} {_UNFINISHED}"


def _forecast() -> str:
    if not sql.on_sqlite():
        return _ON_POSTGRESQL
    if not scrubbing.has_room():
        return _NO_ROOM
    seconds = scrubbing.seconds_to_rewrite()
    wait = f"{seconds:,} seconds" if seconds > 1 else "a second"
    return f"Writers in every space may wait about {wait} while the SQLite file is rewritten."


class _Eraser:
    def __init__(self, actor: Actor, space: Space, target: Target) -> None:
        self._actor, self._space, self._target = actor, space, target
        self._facts = target.facts(space.pk)
        self._pacer, self._mentions = Pacer(actor), Mentions(space.pk)
        self._counts = Counter(facts=0, derived_answers=0, observations=0)
        self._record = Operation(
            space=space,
            at=clock.now(),
            actor=actor.signature,
            action="erase",
            target=target.in_general,
        )

    def run(self) -> dict[str, int]:
        self._clear_surroundings()
        while page := list(self._facts.order_by("id").values_list("id", flat=True)[:FACTS_A_TURN]):
            for portion in batched(self._mentions.with_answers(page), FACTS_A_TURN, strict=False):
                while not self._remove(portion):
                    pass
        if self._target.what == "space":
            self._remove_space()
        else:
            self._clear_surroundings(again=True)
        return dict(self._counts)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """The audit log's counts are committed with what they count."""
        with self._pacer.turn():
            scrubbing.prepare()
            yield
            self._record.after = {name: count for name, count in self._counts.items() if count}
            self._record.save()

    def _clear_surroundings(self, *, again: bool = False) -> None:
        """First, so that nothing goes on writing it. Again, for a check that failed meanwhile."""
        space, target, failing = self._space, self._target, surroundings.alarms(self._space)
        with self._turn():
            surroundings.clear_checker_errors(space, failing)
            if again:
                return
            self._counts.update(_count_belongings(space, target))
            surroundings.clear_imports(space, target)
            if target.what == "subject":
                surroundings.remove_access(space, target)
            elif target.what == "space":
                others = space.token_set.exclude(pk=self._actor.token_id or 0)
                others.update(ends_at=clock.now())

    def _remove(self, portion: Iterable[int]) -> bool:
        with self._turn():
            self._mentions.catch_up()
            ids = self._mentions.with_answers(portion)
            named = self._facts.filter(pk__in=ids).count()
            observations = _observations(Fact.objects.filter(pk__in=ids))
            newest = feed.newest_id(self._space.pk)
            removed = removing.remove_some(self._space.pk, ids, self._mentions)
            if feed.newest_id(self._space.pk) < newest:
                events.add(self._space.pk, clock.now(), [events.News(feed.PLACEHOLDER, {})])
            if removed is None:
                return False
            self._counts.update(
                facts=named, derived_answers=removed - named, observations=observations
            )
        self._mentions.forget(ids)
        return True

    def _remove_space(self) -> None:
        """Its audit log goes with it, so the default space's gets the record."""
        with self._turn():
            created = Operation.objects.filter(action="create space", target=self._space.name)
            created.update(target=removing.ERASED)
            self._space.delete()
            self._record.pk, self._record.space = None, ensure_space(DEFAULT_SPACE)


def _space_of(actor: Actor, target: Target) -> Space:
    actor.require_whole_space()
    if target.space not in (None, actor.space):
        raise InvalidError(f"This is space {actor.space!r}, and reaches no other.", "space")
    return Space.objects.get(pk=actor.space_id)


def _exists(space: Space, target: Target) -> bool:
    owned = _count_belongings(space, target)
    has_access = bool(owned.get("tokens") or owned.get("webhooks"))
    return target.what == "space" or has_access or target.facts(space.pk).exists()


def _nothing(space: Space, target: Target) -> NotFoundError:
    among = "" if target.subject else " in shared knowledge"
    return NotFoundError(
        f"Space {space.name!r} holds no such {target.what}{among}. "
        "Names are exact and case-sensitive."
    )


def _count_belongings(space: Space, target: Target) -> dict[str, int]:
    return {name: rows.count() for name, rows in surroundings.belongings(space, target).items()}


def _observations(facts: QuerySet[Fact]) -> int:
    return int(facts.aggregate(total=Sum("observation_count", default=0))["total"])
