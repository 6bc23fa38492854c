"""Corollary, in process and in memory. Its own Python runs this file, which prints JSON."""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

WORDS = "amber birch cedar delta ember fjord grove heath inlet jetty knoll larch".split()  # noqa: SIM905


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def both(first: object, second: object) -> str:
    return f"{first} {second}"


def doubled(value: int) -> int:
    return 2 * value


def measure(size: int) -> dict[str, float]:
    corollary, dice = import_module("corollary"), random.Random(1)
    base, rules = corollary.BeliefBase(), [corollary.rule(each) for each in (both, doubled)]
    believe = base.assert_

    def load() -> None:
        for n in range(size):
            believe(f"e{n}", " ".join(dice.sample(WORDS, 4)), source="tool:bench")
        for n in range(size // 5):
            base.derive(f"a{n}", rules[0], *(f"e{each}" for each in dice.sample(range(size), 2)))
        with tempfile.TemporaryDirectory() as folder:
            base.save(Path(folder, "base.json"))

    def knock_out() -> None:
        believe("hub", 2, source="tool:bench", supersede=True)
        assert base.status("s9999").name == "OUT"

    figures = {"Load them, and a fifth as many answers (s)": seconds(load)}
    packing = seconds(lambda: corollary.Projector().project(base, task="amber birch"))
    figures["Pack 1,000 tokens, common words (ms)"] = 1000 * packing
    believe("hub", 1, source="tool:bench")
    for n in range(10_000):
        base.derive(f"s{n}", rules[1], "hub")
    return figures | {
        "Change a fact under 10,000 answers, read one (ms)": 1000 * seconds(knock_out)
    }


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))
