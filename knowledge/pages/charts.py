"""Coordinates for the charts, in per cent of their width and height."""

import math
from typing import NamedTuple

import numpy as np

from knowledge.learning.lifetimes import Suggestion
from knowledge.reads.life import Life
from knowledge.reads.overview import Tally
from knowledge.rules.kinds import Lifetime
from knowledge.rules.reading import Reading
from knowledge.rules.times import DAY, HOUR, MINUTE, NEVER, SECOND, YEAR

_GAP = 0.18
_AGES = {
    "1 s": SECOND, "10 s": 10 * SECOND, "1 min": MINUTE, "10 min": 10 * MINUTE,
    "1 hour": HOUR, "6 hours": 6 * HOUR, "1 day": DAY, "1 week": 7 * DAY,
    "30 days": 30 * DAY, "1 year": YEAR, "10 years": 10 * YEAR,
}  # fmt: skip


class Block(NamedTuple):
    condition: str
    y: float
    height: float


class Column(NamedTuple):
    at: int
    tally: Tally
    x: float
    width: float
    blocks: list[Block]


class LifeChart(NamedTuple):
    life: Life
    points: str
    now: float
    marks: list[tuple[float, str]]
    thresholds: list[tuple[float, str]]


class Threshold(NamedTuple):
    x: float | None  # None if it never comes.
    still_right: float | None  # None if it lies beyond what has been watched.


class SurvivalChart(NamedTuple):
    points: str
    ticks: list[tuple[float, str]]
    stale: Threshold
    expires: Threshold
    suggested_stale: Threshold
    suggested_expires: Threshold


def survival_chart(suggestion: Suggestion, present: Lifetime) -> SurvivalChart:
    """Age runs on a logarithmic scale."""
    ages, shares = suggestion.curve
    marked = [
        present.fresh_for,
        present.expire_after,
        suggestion.fresh_for,
        suggestion.expire_after,
    ]
    finite = [age for age in marked if age < NEVER]
    low, high = max(min(finite) / 10, SECOND / 10), max(finite) * 4

    def x(age: float) -> float:
        return round(100 * math.log(max(age, low) / low) / math.log(high / low), 2)

    def threshold(age: int) -> Threshold:
        share = float(np.interp(age, ages, shares)) if age <= ages[-1] else None
        return Threshold(x(age) if age < NEVER else None, share)

    shown = (ages >= low) & (ages <= high)
    return SurvivalChart(
        " ".join(
            f"{x(a)},{100 - 100 * s:.1f}" for a, s in zip(ages[shown], shares[shown], strict=True)
        ),
        [(x(age), words) for words, age in _AGES.items() if low <= age <= high],
        *map(threshold, marked),
    )


def columns(reads: dict[int, Tally]) -> list[Column]:
    """Each is full height, since it shows shares."""
    slot, found = 100 / len(reads), []
    for index, (at, tally) in enumerate(reads.items()):
        top, blocks = 100.0, []
        for condition, count in tally.parts:
            if count:
                height = 100 * count / tally.total
                top -= height
                blocks.append(Block(condition, round(abs(top), 2), round(height, 2)))
        x = round(slot * (index + _GAP / 2), 2)
        found.append(Column(at, tally, x, round(slot * (1 - _GAP), 2), blocks))
    return found


def life_chart(life: Life, reading: Reading) -> LifeChart:
    def x(at: int) -> float:
        return round(100 * (at - life.start) / (life.end - life.start), 2)

    own = reading.own.moments
    deadlines = {own.stale_at: "stale", own.expires_at: "expires"}
    return LifeChart(
        life,
        " ".join(f"{x(at)},{100 - 100 * freshness:.1f}" for at, freshness in life.curve),
        x(reading.at),
        list(dict.fromkeys((x(at), type) for at, type in life.marks)),
        [(x(at), name) for at, name in deadlines.items() if life.start <= at <= life.end],
    )
