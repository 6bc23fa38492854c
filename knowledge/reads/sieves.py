"""Filters on facts that know their indexes, and finding the first facts that pass them all.

Any filter may match three facts or a million, at either end of a space, and neither database can
tell which. So each index is tried at ever greater lengths, until one of them has the answer.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, cycle
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from knowledge.models import Fact
from knowledge.rules.ageing import State, Verdict
from knowledge.rules.times import ALWAYS, DAY, NEVER
from knowledge.sql import Selected, on_sqlite

SOON = 7 * DAY
FIRST_STRETCH = 1000
FEW = 5000


Ids = QuerySet[Any, Any]
Attempts = Iterator[list[int] | None]  # None until one succeeds.


class Sieve(NamedTuple):
    test: Q
    # Ranges of the facts' indexes, or ids from another table. Together they hold all that passes.
    nets: Sequence[Q | Ids] = ()
    in_order: bool = False  # Its one range is in order of id.
    on_moments: bool = False  # It tests nothing else, so the space's own index can answer it.

    @classmethod
    def ordered(cls, **equal_to: Any) -> Sieve:
        return cls(Q(**equal_to), [Q(**equal_to)], in_order=True)

    @classmethod
    def among(cls, ids: Ids) -> Sieve:
        return cls(Q(id__in=ids), [ids])

    @classmethod
    def timed(cls, test: Q, *nets: Q) -> Sieve:
        return cls(test, nets, on_moments=True)

    def catch(self, space_id: int) -> Ids:
        ids = Fact.objects.filter(space_id=space_id).values_list("id", flat=True)
        first, *others = (ids.filter(net) if isinstance(net, Q) else net for net in self.nets)
        return first.union(*others, all=True) if others else first


def first_ids(
    space_id: int, sieves: list[Sieve], after: int | None, size: int, *, newest_first: bool
) -> list[int]:
    """At least one of `sieves` is in order. Put the likeliest to be narrow first."""

    def following(ids: Ids, last: int | None) -> Ids:
        order, beyond = ("-id", "id__lt") if newest_first else ("id", "id__gt")
        return (ids if last is None else ids.filter(**{beyond: last})).order_by(order)

    # Without the space, no index competes with the ids that are given.
    passing = Fact.objects.filter(*(each.test for each in sieves)).exclude(digest="")
    passing_ids = following(passing.values_list("id", flat=True), after)

    def walk(caught: Ids, start: int | None = after) -> Attempts:
        found: list[int] = []
        ahead = following(caught, start)
        for stretch in _stretches():
            found += passing_ids.filter(id__in=Selected(ahead[:stretch]))[: size - len(found)]
            last = ahead[stretch - 1 : stretch].first() if len(found) < size else None
            yield found if last is None else None
            ahead = following(caught, last)

    def sort(caught: Ids) -> Attempts:
        for stretch in _stretches():
            # SQLite sorts the ids before it tests any row, which is several times quicker.
            too_many = _has_more(caught, stretch * (8 if on_sqlite() else 2))
            yield None if too_many else list(passing_ids.filter(id__in=Selected(caught))[:size])

    indexed = [each for each in sieves if each.nets]
    if len(indexed) == 1:
        return list(passing_ids.filter(space_id=space_id)[:size])
    ways = [(walk if each.in_order else sort)(each.catch(space_id)) for each in indexed]
    if timed := [each.test for each in sieves if each.on_moments]:
        # One bound on each side makes SQLite take the index of ids, and not a deadline's.
        start, end = (NEVER, Q(id__gt=0)) if newest_first else (0, Q(id__lt=NEVER))
        in_order = Sieve(Q(), [Q(*timed, end)]).catch(space_id)
        ways.append(walk(in_order, start if after is None else after))
    return next(found for way in cycle(ways) if (found := next(way)) is not None)


def few_ids(space_id: int, sieves: Iterable[Sieve]) -> list[int] | None:
    """Some ids that include all that passes, if an index narrows it to few."""
    for sieve in sieves:
        if sieve.nets and not _has_more(caught := sieve.catch(space_id), FEW):
            return list(caught)
    return None


def in_state(state: State, now: int) -> Q:
    return by_state(state, now).test


def with_verdict(verdict: Verdict, now: int) -> Q:
    return by_verdict(verdict, now).test


def by_state(state: State, now: int) -> Sieve:
    if state == "expired":
        return Sieve.timed(Q(expires_at__lte=now), Q(in_until__lte=now))
    test = Q(stale_at__gt=now) if state == "fresh" else Q(stale_at__lte=now, expires_at__gt=now)
    return Sieve.timed(test, test)


def by_verdict(verdict: Verdict, now: int) -> Sieve:
    usable = Q(in_from__lte=now, in_until__gt=now)
    if verdict == "in":
        return Sieve.timed(usable, Q(in_until__gt=now))
    return Sieve.timed(~usable, Q(in_until__lte=now), Q(in_from__gt=ALWAYS) & Q(in_from__gt=now))


def expiring(now: int) -> Sieve:
    ending = Q(in_until__gt=now, in_until__lte=now + SOON)
    return Sieve.timed(ending & Q(in_from__lte=now, expires_at__lte=now + SOON), ending)


def within(entity: str) -> Sieve:
    """Not by LIKE, which ignores case on SQLite. A zero comes right after a slash."""
    itself, below = Q(entity=entity), Q(entity__gte=entity + "/", entity__lt=entity + "0")
    return Sieve(itself | below, [itself, below])


def _stretches() -> Iterator[int]:
    return (FIRST_STRETCH * 2**n for n in count())


def _has_more(ids: Ids, than: int) -> bool:
    return bool(ids[than : than + 1])
