"""Coordinates for the two charts, in per cent of their width and height."""

from typing import NamedTuple

from knowledge.reads.life import Life
from knowledge.reads.overview import Tally
from knowledge.rules.reading import Reading

_GAP = 0.18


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
