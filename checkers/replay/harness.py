"""The method of a replay. It is fixed, so that figures compare: see docs/schedule.md."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from checkers.replay.baselines import KindTtl, OneTtl, OnRead
from checkers.replay.learned import Learned
from checkers.replay.policy import Policy
from checkers.replay.trace import Trace
from knowledge.learning.state import Flags
from knowledge.rules.times import DAY

STEPS = 2000
UNSCORED_STEPS = STEPS // 4
READS_A_CHECK = 10
DEMANDS = ("uniform", "zipf")
OURS = "stilltrue"


class Setting(NamedTuple):
    checks_per_day: float
    demand: str = "uniform"
    seed: int = 0


class Score(NamedTuple):
    checks: int
    wrong: float


def baselines(trace: Trace) -> dict[str, Policy]:
    return {"one_ttl": OneTtl(), "kind_ttl": KindTtl(trace.kind_rates()), "on_read": OnRead()}


def compare(trace: Trace, setting: Setting) -> dict[str, Score]:
    policies = baselines(trace) | {OURS: Learned(setting.checks_per_day)}
    return {name: replay(trace, policy, setting) for name, policy in policies.items()}


def best_baseline(scores: dict[str, Score]) -> str:
    return min((name for name in scores if name != OURS), key=lambda name: scores[name].wrong)


def replay(
    trace: Trace,
    policy: Policy,
    setting: Setting,
    watch: Callable[[int, Flags], None] | None = None,
) -> Score:
    """`watch` is shown the time of each scored step, and which facts are then wrong."""
    random = np.random.default_rng(setting.seed)
    popularity = np.ones(len(trace.kinds))
    if setting.demand == "zipf":
        popularity /= 1 + random.permutation(len(popularity))
    budget = setting.checks_per_day * trace.span / DAY / STEPS
    truth, held = np.zeros((2, len(popularity)), np.int64)
    known, checks, shares = 0, 0, []

    for step, (now, rows) in enumerate(_steps(trace)):
        truth[trace.facts[rows]] = trace.values[rows]  # Of a fact's rows, the last stays.
        new = slice(known, max(known, int(trace.facts[rows].max(initial=-1)) + 1))
        if new.stop > known:
            held[new], known = truth[new], new.stop
            policy.meet(trace.kinds[new].copy(), trace.entities[new].copy(), now)
        demand = popularity[:known] / popularity[:known].sum()
        if step >= UNSCORED_STEPS:
            wrong = held[:known] != truth[:known]
            shares.append(demand @ wrong)
            if watch:
                watch(now, wrong)

        policy.hear(random.poisson(READS_A_CHECK * budget * demand), now)
        # Nothing changes within a step, so more checks than facts could show nothing.
        left = min(int(budget * (step + 1)) - int(budget * step), known)
        while left and len(chosen := policy.choose(left, now)):
            if len(chosen) > left:
                raise ValueError("The policy has overspent its budget.")
            policy.learn(chosen, held[chosen] != truth[chosen], now)
            held[chosen] = truth[chosen]
            left, checks = left - len(chosen), checks + len(chosen)
    return Score(checks, float(np.mean(shares)))


def _steps(trace: Trace) -> Iterator[tuple[int, slice]]:
    """The end of each step, and the rows that take effect then."""
    start, span = int(trace.times[0]), trace.span
    ends = [start + span * step // STEPS for step in range(1, STEPS + 1)]
    stops = np.searchsorted(trace.times, ends, side="right")
    return zip(ends, map(slice, [0, *stops], stops, strict=False), strict=False)
