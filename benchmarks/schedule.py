"""Prints the Markdown tables of docs/schedule.md."""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from unittest.mock import patch

import numpy as np

from benchmarks import calibration, worlds
from checkers.replay.baselines import OneTtl
from checkers.replay.files import SHIPPED, read_rows
from checkers.replay.harness import Setting, baselines, replay
from checkers.replay.learned import Learned
from checkers.replay.policy import Policy
from checkers.replay.trace import Trace, trace_of
from knowledge.learning import pools
from knowledge.learning.features import OWN, PART_OF, PRIOR_PRECISION
from knowledge.learning.state import Floats, Ints

BUDGETS = {
    "software_releases": 100,
    "us_congress": 20,
    "sp500_companies": 20,
    "parking_muenster": 500,
}
ZIPF_SEEDS = 5

Table = Iterator[list[str]]


class DemandAlone(OneTtl):
    """As often as the square root of its reads a step, as if all facts changed alike."""

    def __init__(self, checks_per_day: float) -> None:
        super().__init__()
        self.reads = self.steps = np.zeros(0)

    def hear(self, reads: Ints, now: int) -> None:
        newcomers = (0, len(reads) - len(self.reads))
        self.reads = np.pad(self.reads, newcomers) + reads
        self.steps = np.pad(self.steps, newcomers) + 1

    def weights(self) -> Floats:
        return np.sqrt((self.reads + 1) / self.steps)


class WithoutDemand(Learned):
    def hear(self, reads: Ints, now: int) -> None:
        pass


class WithoutSiblings(Learned):
    def meet(self, kinds: Ints, entities: Ints, now: int) -> None:
        super().meet(kinds, len(self.due) + np.arange(len(kinds)), now)


@cache
def load(name: str) -> Trace:
    if name in SHIPPED:
        return trace_of(read_rows(SHIPPED[name]))
    return worlds.WORLDS[name](np.random.default_rng(0))


def settings(budget: float, demand: str, seeds: int = ZIPF_SEEDS) -> tuple[Setting, ...]:
    return tuple(Setting(budget, demand, seed) for seed in range(seeds if demand == "zipf" else 1))


@cache
def best_baseline(name: str, runs: tuple[Setting, ...]) -> float:
    trace = load(name)
    wrong = [[replay(trace, each, run).wrong for each in baselines(trace).values()] for run in runs]
    return float(np.mean(wrong, axis=0).min())


def wrong(name: str, runs: tuple[Setting, ...], policy: Callable[[float], Policy]) -> float:
    return float(np.mean([replay(load(name), policy(r.checks_per_day), r).wrong for r in runs]))


@cache
def ours(name: str, runs: tuple[Setting, ...]) -> float:
    return wrong(name, runs, Learned)


def share(name: str, runs: tuple[Setting, ...]) -> str:
    return f"{ours(name, runs) / best_baseline(name, runs):.2f}"


def checks_to_match(name: str, runs: tuple[Setting, ...]) -> float:
    """Wrong answers fall roughly as a power of the budget, so secants in logs close in fast."""
    target = ours(name, runs)

    def excess(log_budget: float) -> float:
        richer = tuple(run._replace(checks_per_day=np.exp(log_budget)) for run in runs)
        return float(np.log(best_baseline(name, richer) / target))

    first, first_excess = np.log(runs[0].checks_per_day), np.log(best_baseline(name, runs) / target)
    guess = first + first_excess
    for _ in range(2):
        guess = first + (guess - first) * first_excess / (first_excess - excess(guess))
    return float(np.exp(guess))


def headline() -> Table:
    yield ["Trace, checks a day", "Reads", "Best baseline", "Stilltrue", "Share", "Checks to match"]
    for name, budget in BUDGETS.items():
        for demand in ("uniform", "zipf"):
            runs = settings(budget, demand)
            figures = [f"{each(name, runs):.2%}" for each in (best_baseline, ours)]
            matching = f"{checks_to_match(name, runs):,.0f}"
            yield [f"{name}, {budget}", demand, *figures, share(name, runs), matching]


def budgets() -> Table:
    yield ["Trace, checks a day", "A third", "As stated", "Three times"]
    for name, budget in (BUDGETS | dict.fromkeys(worlds.WORLDS, worlds.CHECKS_PER_DAY)).items():
        cells = [
            " / ".join(share(name, settings(budget * factor, d, 1)) for d in ("uniform", "zipf"))
            for factor in (1 / 3, 1, 3)
        ]
        yield [f"{name}, {budget}", *cells]


def ingredients() -> Table:
    names = list(BUDGETS)[:3]
    yield ["Schedule", *names]
    # A prior so firm that no curve of a fact's own changes can bend leaves plain Poisson rates.
    straight = {"PRIOR_PRECISION": PRIOR_PRECISION * np.where(PART_OF == OWN, 1e9, 1)}
    variants: list[tuple[str, Callable[[float], Policy], dict[str, Floats]]] = [
        ("Demand alone", DemandAlone, {}),
        ("and Poisson rates", WithoutSiblings, straight),
        ("and the shape of the hazard", WithoutSiblings, {}),
        ("and siblings: all of it", Learned, {}),
        ("All but demand", WithoutDemand, {}),
    ]
    for label, policy, priors in variants:
        with patch.dict(vars(pools), priors):
            yield [label, *(_shares_of(name, policy) for name in names)]


def _shares_of(name: str, policy: Callable[[float], Policy]) -> str:
    both = [settings(BUDGETS[name], demand, 2) for demand in ("uniform", "zipf")]
    return " / ".join(f"{wrong(name, r, policy) / best_baseline(name, r):.2f}" for r in both)


def chances() -> Table:
    observed = [calibration.observe(load(name), Setting(BUDGETS[name])) for name in BUDGETS]
    yield ["", *BUDGETS]
    yield ["Brier score", *(f"{seen.brier:.4f}" for seen, _ in observed)]
    fixed = (f"{seen.brier_of_best_half_lives:.4f}" for seen, _ in observed)
    yield ["The same, of the best half-lives", *fixed]
    bands = zip(*(seen.bands() for seen, _ in observed), strict=True)
    for low, high, band in zip(calibration.BANDS, calibration.BANDS[1:], bands, strict=False):
        cells = (f"{said:.1%} / {right:.1%} ({n:,})" if n else "" for said, right, n in band)
        yield [f"Said {low:.0%} to {high:.0%}", *cells]
    kept = (", ".join(f"{said:.0%} / {right:.0%}" for said, right in each) for _, each in observed)
    yield ["Right at each kind's suggested `fresh_for`", *kept]


TABLES = {table.__name__: table for table in (headline, budgets, ingredients, chances)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    for name in parser.parse_args().tables:
        for number, cells in enumerate(TABLES[name]()):
            print("|", " | ".join(cells), "|", flush=True)
            if not number:
                print("|---|" + "--:|" * (len(cells) - 1))
        print()


if __name__ == "__main__":
    main()
