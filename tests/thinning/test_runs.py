"""A run against the single entries that it stands for, without a database."""

import random

import pytest

from knowledge.rules.kinds import Kind
from knowledge.rules.log import Entry, fold, replay
from knowledge.rules.runs import Confirmation, Run, Voice
from knowledge.rules.times import HOUR, MINUTE, NEVER, YEAR

KIND = Kind(fresh_for="1m", refute_half_life="1h")
HEAD = Entry("value", 0, "a", "", "agent", "source")


def confirmations(dice, start):
    """Most are by one writer and state nothing, so that the odd one out is often in the middle."""
    voices = [
        Voice(
            dice.choice(["value", "confirm"]),
            f"source {n} é",
            dice.choice(["agent", "checker"]),
            "someone",
            dice.choice(["source", "received"]),
            dice.choice([None, None, HOUR, NEVER]),
            dice.choice(["", "a note"]),
        )
        for n in range(3)
    ]
    at, found = start, []
    for sequence in range(100, 100 + dice.choice([1, 2, 21, 40, 41, 150])):
        at += dice.choice([0, 1, dice.randrange(MINUTE)])
        stated_at = at + dice.randrange(HOUR) if dice.random() < 0.02 else None
        ends = (
            dice.choice([at - 1, at + MINUTE, at + YEAR, NEVER]) if dice.random() < 0.02 else None
        )
        [voice] = dice.choices(voices, [100, 1, 1])
        found.append(Confirmation(at, sequence, at + dice.randrange(HOUR), stated_at, ends, voice))
    return found


@pytest.mark.parametrize("start", [-1900 * YEAR, 56 * YEAR])
def test_packing_loses_nothing(start):
    for seed in range(100):
        each = confirmations(random.Random(seed), start)
        assert list(Run.unpack(Run.of(each).pack())) == each


def test_a_run_folds_as_its_entries_do_whatever_came_before():
    types = ["value", "retract", "pin", *["refute"] * 6]
    for seed in range(1500):
        dice = random.Random(seed)
        earlier = [
            Entry(
                dice.choice(types) if n else "value",
                n,
                dice.choice("aaaaaaab"),
                "earlier",
                dice.choice(["agent", "operator"]),
                "source" if n else dice.choice(["source", "unknown"]),
            )
            for n in range(dice.randrange(12))
        ]
        before = replay(None, earlier, KIND)
        run = HEAD.standing_for(Run.of(confirmations(dice, MINUTE)))
        assert fold(before, run, KIND) == replay(before, run.singly(), KIND), seed
