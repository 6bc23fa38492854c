"""Filters on facts that know their indexes, and finding the first facts that pass them all.

Any filter may match three facts or a million, at either end of a space, and neither database can
tell which. So each index is tried at ever greater lengths, until one of them has the answer.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from knowledge.models import Fact
from knowledge.rules.ageing import State, Verdict
from knowledge.rules.times import ALWAYS, DAY
from knowledge.sql import Selected

SOON = 7 * DAY
FIRST_STRETCH = 1000
FEW = 5000

# So many ids from an index are sorted in the time that it takes to test one row.
_SORTED_A_ROW = 4

Ids = QuerySet[Any, Any]


class Sieve(NamedTuple):
    test: Q
    # Ranges of the facts' indexes, or ids from another table. Together they hold all that passes.
    nets: Sequence[Q | Ids] = ()
    in_order: bool = False  # Its one range is in order of id.

    @classmethod
    def ordered(cls, **equal_to: Any) -> "Sieve":
        return cls(Q(**equal_to), [Q(**equal_to)], in_order=True)

    @classmethod
    def among(cls, ids: Ids) -> "Sieve":
        return cls(Q(id__in=ids), [ids])

    def catch(self, space_id: int) -> Ids:
        ids = Fact.objects.filter(space_id=space_id).values_list("id", flat=True)
        first, *others = (ids.filter(net) if isinstance(net, Q) else net for net in self.nets)
        return first.union(*others, all=True) if others else first


def first_ids(space_id: int, sieves: list[Sieve], onwards: Q, order: str, size: int) -> list[int]:
    """At least one of `sieves` is in order. Put the likeliest to be narrow first."""
    # Without the space, no index competes with the ids that are given.
    passing = Fact.objects.filter(onwards, *(each.test for each in sieves)).exclude(digest="")
    ids = passing.order_by(order).values_list("id", flat=True)
    indexed = [each for each in sieves if each.nets]
    if len(indexed) == 1:
        return list(ids.filter(space_id=space_id)[:size])
    stretch = FIRST_STRETCH
    while True:
        for sieve in indexed:
            caught = sieve.catch(space_id)
            if sieve.in_order:
                caught = caught.filter(onwards).order_by(order)
                found = list(ids.filter(id__in=Selected(caught[:stretch]))[:size])
                if len(found) == size or not _has_more(caught, stretch):
                    return found
            elif not _has_more(caught, stretch * _SORTED_A_ROW):
                return list(ids.filter(id__in=Selected(caught))[:size])
        stretch *= 4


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
        return Sieve(Q(expires_at__lte=now), [Q(in_until__lte=now)])
    test = Q(stale_at__gt=now) if state == "fresh" else Q(stale_at__lte=now, expires_at__gt=now)
    return Sieve(test, [test])


def by_verdict(verdict: Verdict, now: int) -> Sieve:
    usable = Q(in_from__lte=now, in_until__gt=now)
    if verdict == "in":
        return Sieve(usable, [Q(in_until__gt=now)])
    return Sieve(~usable, [Q(in_until__lte=now), Q(in_from__gt=ALWAYS) & Q(in_from__gt=now)])


def expiring(now: int) -> Sieve:
    ending = Q(in_until__gt=now, in_until__lte=now + SOON)
    return Sieve(ending & Q(in_from__lte=now, expires_at__lte=now + SOON), [ending])


def within(entity: str) -> Sieve:
    """Not by LIKE, which ignores case on SQLite. A zero comes right after a slash."""
    itself, below = Q(entity=entity), Q(entity__gte=entity + "/", entity__lt=entity + "0")
    return Sieve(itself | below, [itself, below])


def _has_more(ids: Ids, than: int) -> bool:
    return bool(ids[than : than + 1])
