"""Simulated traces, which the schedule was not designed on. Each lasts 1,000 days."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from checkers.replay.files import Row
from checkers.replay.trace import Trace, trace_of
from knowledge.learning.state import Floats
from knowledge.rules.times import DAY

DAYS = 1000
FACTS = 600
CHECKS_PER_DAY = 30

Random = np.random.Generator


def world(changes: Iterable[Floats], keys_an_entity: int = 1, day: int = DAY) -> Trace:
    """`changes` gives the days on which each fact changes."""
    rows = []
    for fact, days in enumerate(changes):
        entity, key = map(str, divmod(fact, keys_an_entity))
        times = [0, *np.sort(days[days < DAYS])]
        rows += [Row(int(at * day), "kind", entity, key, str(n)) for n, at in enumerate(times)]
    return trace_of(rows)._replace(end=DAYS * day)


def poisson(random: Random, gap: float, start: float = 0, end: float = DAYS) -> Floats:
    return random.uniform(start, end, random.poisson((end - start) / gap))


def alike(random: Random) -> Iterator[Floats]:
    """There is nothing to learn, and oldest first is the best that can be done."""
    return (poisson(random, 100) for _ in range(FACTS))


def mixed(random: Random) -> Iterator[Floats]:
    return (poisson(random, gap) for gap in random.lognormal(np.log(300), 1.5, FACTS))


def drifting(random: Random) -> Iterator[Floats]:
    """Each is busy for a spell of its own, and all but silent otherwise."""
    for start in random.uniform(0, DAYS, FACTS):
        yield np.append(poisson(random, 20, start, start + 250), poisson(random, 2000))


def rhythmic(random: Random) -> Iterator[Floats]:
    for gap in random.uniform(40, 120, FACTS):
        yield np.cumsum(random.normal(gap, gap / 20, 30))


def together(random: Random) -> Iterator[Floats]:
    for _ in range(FACTS // 4):
        shared = poisson(random, 120)
        for _ in range(4):
            yield np.append(shared, poisson(random, 1000))


WORLDS: dict[str, Callable[[Random], Trace]] = {
    "alike": lambda random: world(alike(random)),
    "unrelated siblings": lambda random: world(alike(random), keys_an_entity=4),
    "mixed": lambda random: world(mixed(random)),
    "drifting": lambda random: world(drifting(random)),
    "rhythmic": lambda random: world(rhythmic(random)),
    "together": lambda random: world(together(random), keys_an_entity=4),
}
