"""Tests of facts' stored moments against the clock."""

from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from knowledge.models import Fact
from knowledge.rules.ageing import State, Verdict
from knowledge.rules.times import ALWAYS, DAY

SOON = 7 * DAY


class Timed(NamedTuple):
    test: Q
    ranges: list[Q]  # Each is one range of an index. Together they hold all that passes the test.

    def net(self, space_id: int) -> QuerySet[Fact, Any]:
        ids = Fact.objects.filter(space_id=space_id).values_list("id", flat=True)
        first, *others = (ids.filter(each) for each in self.ranges)
        return first.union(*others, all=True) if others else first


def in_state(state: State, now: int) -> Q:
    return by_state(state, now).test


def with_verdict(verdict: Verdict, now: int) -> Q:
    return by_verdict(verdict, now).test


def by_state(state: State, now: int) -> Timed:
    if state == "fresh":
        return Timed(Q(stale_at__gt=now), [Q(stale_at__gt=now)])
    if state == "stale":
        test = Q(stale_at__lte=now, expires_at__gt=now)
        return Timed(test, [test])
    return Timed(Q(expires_at__lte=now), [Q(in_until__lte=now)])


def by_verdict(verdict: Verdict, now: int) -> Timed:
    usable = Q(in_from__lte=now, in_until__gt=now)
    if verdict == "in":
        return Timed(usable, [Q(in_until__gt=now)])
    return Timed(~usable, [Q(in_until__lte=now), Q(in_from__gt=ALWAYS) & Q(in_from__gt=now)])


def expiring(now: int) -> Timed:
    ending = Q(in_until__gt=now, in_until__lte=now + SOON)
    return Timed(ending & Q(in_from__lte=now, expires_at__lte=now + SOON), [ending])
