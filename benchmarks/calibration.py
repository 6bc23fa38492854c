"""Whether the chance that a fact is still true, and a suggested lifetime, can be believed."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from checkers.replay.harness import Setting, replay
from checkers.replay.learned import Learned
from checkers.replay.trace import Trace
from knowledge.learning.lifetimes import Suggestion, chance_still_true, suggest
from knowledge.learning.state import Flags, Floats, Ints
from knowledge.rules.times import HOUR, YEAR

BANDS = (0, 0.5, 0.8, 0.9, 0.97, 0.99, 1)
_EVERY = 10  # Steps.
_HALF_LIVES = np.geomspace(HOUR / 10, 300 * YEAR, 120)


class Forecasts(NamedTuple):
    """An item for each fact at each sampled step, once its kind has history."""

    chances: Floats
    right: Flags
    ages: Floats
    kinds: Ints

    @property
    def brier(self) -> float:
        return float(np.mean((self.chances - self.right) ** 2))

    @property
    def brier_of_best_half_lives(self) -> float:
        """Each kind's half-life is chosen in hindsight, on these very outcomes."""
        errors = [
            np.bincount(self.kinds, (0.5 ** (self.ages / half_life) - self.right) ** 2)
            for half_life in _HALF_LIVES
        ]
        return float(np.min(errors, axis=0).sum() / len(self.right))

    def bands(self) -> Iterator[tuple[float, float, int]]:
        """The mean chance, the share that were right, and how many there were."""
        band_of = np.digitize(self.chances, BANDS[1:-1])
        for band in range(len(BANDS) - 1):
            size = int((inside := band_of == band).sum())
            said, right = self.chances[inside].sum(), self.right[inside].sum()
            yield said / max(size, 1), right / max(size, 1), size


def observe(trace: Trace, setting: Setting) -> tuple[Forecasts, list[tuple[float, float]]]:
    """Also each kind's promise halfway through the trace, and the share that then kept it."""
    policy, steps = Learned(setting.checks_per_day), count()
    samples, promises = [], list[tuple[float, float]]()

    def watch(now: int, wrong: Flags) -> None:
        if next(steps) % _EVERY:
            return
        facts = policy.facts
        ages = now - facts.states["checked_at"]
        sample = chance_still_true(facts, now), ~wrong, ages, facts.kinds
        samples.append([column[~np.isnan(sample[0])] for column in sample])
        if not promises and now >= trace.end - trace.span // 2:
            for kind in range(len(facts.pools)):
                rows = np.flatnonzero(facts.kinds == kind)
                if said := suggest(facts.take(rows)):
                    promises.append((said.still_right, _kept(trace, rows, said, now)))

    replay(trace, policy, setting, watch)
    return Forecasts(*map(np.concatenate, zip(*samples, strict=True))), promises


def _kept(trace: Trace, facts: Ints, said: Suggestion, start: int) -> float:
    def values(at: float) -> Ints:
        truth, past = np.zeros(len(trace.kinds), np.int64), trace.times <= at
        truth[trace.facts[past]] = trace.values[past]
        return truth[facts]

    starts = np.linspace(start, max(start, trace.end - said.fresh_for), 200)
    return float(np.mean([values(at) == values(at + said.fresh_for) for at in starts]))
