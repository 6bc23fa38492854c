"""What operators are told: how likely a fact is still true, and how long a kind's facts last."""

from typing import NamedTuple

import numpy as np

from knowledge.learning.forecast import forecast, rate_belief
from knowledge.learning.state import Facts, Flags, Floats, Records
from knowledge.rules.times import DAY, HOUR, LONGEST_DURATION, MINUTE, SECOND, span_in_words

FEWEST_CHECKS = 30
# Either of these outweighs the guess that a pool starts from.
FEWEST_CHANGES = 3
FEWEST_GUESSED_GAPS = 10

# The shares that are still right at the suggested `fresh_for` and `expire_after`.
FRESH_WHILE = 0.95
EXPIRED_BELOW = 0.5
# No `fresh_for` is longer than the kind has been watched, and no curve longer than so many times.
LONGEST_REACH = 4


class Survival(NamedTuple):
    ages: Floats
    still_right: Floats


class Suggestion(NamedTuple):
    fresh_for: int
    expire_after: int
    checks: int
    changes: int
    still_right: float  # After `fresh_for`.
    curve: Survival

    @property
    def evidence(self) -> str:
        changed = {0: "never changed", 1: "changed once"}.get(
            self.changes, f"changed {self.changes:,} times"
        )
        return (
            f"checked {self.checks:,} times, {changed}: {int(self.still_right * 100)}% are still "
            f"right after {span_in_words(self.fresh_for)}"
        )


def has_history(pools: Records) -> Flags:
    watched_long = pools["watched"] > FEWEST_GUESSED_GAPS * pools["guessed_gap"]
    enough: Flags = (pools["checks_seen"] >= FEWEST_CHECKS) & (
        (pools["changes_seen"] >= FEWEST_CHANGES) | watched_long
    )
    return enough


def chance_still_true(facts: Facts, now: float) -> Floats:
    """NaN for a fact whose kind has too little history."""
    chance = np.exp(-forecast(facts, now).expected)
    return np.where(has_history(facts.pools)[facts.kinds], chance, np.nan)


def still_right_after(facts: Facts, ages: Floats) -> Floats:
    """The share of these facts that would still be right at each age, if checked now."""
    changes, watched = rate_belief(facts, facts.states["checked_at"])
    # Poisson survival, averaged over what each one's rate may be.
    shares: Floats = np.exp(-changes * np.log1p(ages[:, None] / watched)).mean(axis=1)
    return shares


def suggest(sample: Facts) -> Suggestion | None:
    """From a random sample of one kind's facts; a few hundred are plenty."""
    if not len(sample.kinds) or not has_history(sample.pools)[sample.kinds[0]]:
        return None
    pool = sample.pools[sample.kinds[0]]
    watched_for = max(pool["last_seen_at"] - pool["first_seen_at"], SECOND)
    ages = np.geomspace(SECOND, LONGEST_REACH * watched_for, 400)
    shares = still_right_after(sample, ages)
    fresh, expired = np.interp([-FRESH_WHILE, -EXPIRED_BELOW], -shares, ages)
    fresh_for = _rounded_down(min(fresh, watched_for))
    return Suggestion(
        fresh_for,
        max(_rounded_down(expired), fresh_for),
        int(pool["checks_seen"]),
        int(pool["changes_seen"]),
        float(still_right_after(sample, np.array([fresh_for], float))[0]),
        Survival(ages, shares),
    )


def _rounded_down(duration: float) -> int:
    unit = next((unit for unit in (DAY, HOUR, MINUTE) if duration >= 2 * unit), SECOND)
    return max(int(min(duration, LONGEST_DURATION) // unit), 1) * unit
