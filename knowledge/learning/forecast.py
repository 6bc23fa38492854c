"""How many changes a fact is expected to have had since it was last checked."""

from typing import NamedTuple

import numpy as np

from knowledge.learning.features import FOLLOWING, OWN, PART_OF, VOUCHED, describe
from knowledge.learning.state import Facts, Floats, since_change

# A fact is taken to be like the rest of its kind with the weight of so many changes.
LIKE_ITS_KIND = 1.0

_IN_PART = np.array([part == PART_OF for part in (OWN, VOUCHED, FOLLOWING)], np.float32)
_TINY = 1e-12


class Forecast(NamedTuple):
    """Each has a column for each fact."""

    moments: Floats  # Its last check, the end of what siblings vouch for, and now.
    rates: Floats  # Of change between those moments.
    parts: Floats  # Expected changes in either span, and from following a sibling.
    bearing: Floats

    @property
    def expected(self) -> Floats:
        expected: Floats = self.parts.sum(axis=0) + _TINY
        return expected

    @property
    def slopes(self) -> Floats:
        vouched, unvouched, following = self.parts / self.expected
        slopes: Floats = self.bearing * np.array([vouched + unvouched, vouched, following])[PART_OF]
        return slopes


def forecast(facts: Facts, now: float | Floats) -> Forecast:
    states = facts.states
    until = np.maximum(now, states["open_from"])  # Another machine's clock may run ahead.
    moments = np.array([states["checked_at"], states["open_from"], until])
    midway = (states["checked_at"] + until) / 2
    rate = plain_rate(facts, midway)
    bearing = describe(states, rate, _kind_rate(facts), midway)
    logs = _IN_PART @ (bearing * facts.pooled("weights").T)
    own, vouched, following = np.exp(np.clip(logs, -8, 8))
    rates = np.array([rate * own * np.minimum(vouched, 1), rate * own])
    followed = -np.log1p(states["alarm"] * np.expm1(-np.minimum(following, 5)))
    parts = np.vstack([rates * np.diff(moments, axis=0), followed])
    return Forecast(moments, rates, parts, bearing)


def plain_rate(facts: Facts, at: float | Floats) -> Floats:
    changes, watched = rate_belief(facts, at)
    return changes / watched


def rate_belief(facts: Facts, at: float | Floats) -> tuple[Floats, Floats]:
    """Its own changes and time, with its kind's as the prior: the two parameters of a gamma."""
    states = facts.states
    watched = states["watched"] + np.maximum(since_change(states, at), 0)
    return states["changes"] + LIKE_ITS_KIND, watched + LIKE_ITS_KIND / _kind_rate(facts)


def _kind_rate(facts: Facts) -> Floats:
    return facts.pooled("changes") / facts.pooled("watched")
