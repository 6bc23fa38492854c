"""Which facts to check next, without looking at them all.

Each fact has a due time: when a check of it will be worth the going price. The planner ranks only
the earliest few, and the price follows the worth of the last check that the budget could afford.
It also ranks a few in turn. Without those, a falling price would bring only the facts that it had
just dated back to the front, and it would spend everything on them.
"""

from typing import NamedTuple

import numpy as np

from knowledge.learning.demand import demand, note_reads
from knowledge.learning.forecast import forecast
from knowledge.learning.state import Facts, Floats, Ints, Records
from knowledge.rules.times import DAY

BATCH = 32
EARLIEST = 192
# In laps: the time that the budget would take to check every fact once.
LONGEST_WAIT = 10
LONGEST_UNRANKED = 0.5
# The price moves most of the way to the margin in so many checks.
PRICE_MEMORY = 100
# A due time stands until demand has grown by this factor.
DEMAND_SLACK = 1.3

# What the facts on one budget share.
PACE = np.dtype(
    [
        ("price", "<f8"),
        ("lap", "<f8"),
        ("facts", "<f8"),
        ("reads", "<f8"),
        ("reads_from", "<f8"),
        ("turn", "<i8"),  # The last fact that was ranked in turn. The caller moves it.
    ]
)

_EXPECTED = np.geomspace(1e-6, 30, 400)


class Sizes(NamedTuple):
    """The shortlist is the `earliest` by due time, and the next `in_turn` by number."""

    batch: int
    earliest: int
    in_turn: int


class Plan(NamedTuple):
    chosen: Ints  # Positions in the shortlist, best first.
    due: Floats  # Anew, for the whole shortlist.


class _Outlook(NamedTuple):
    expected: Floats
    rate: Floats  # At which `expected` grows now.
    stake: Floats  # What a check is worth once the fact has surely changed.


def new_pace(now: float) -> Records:
    pace = np.zeros(1, PACE)
    pace["reads_from"] = now
    return pace


def set_budget(pace: Records, facts: int, checks_per_day: float) -> None:
    """Before the pace is first used, and again as either number moves."""
    pace["facts"] = max(facts, 1)
    pace["lap"] = pace["facts"] * DAY / checks_per_day
    if not pace["price"]:
        # Err high: from too low a price all are due at once, and hide those that are in demand.
        pace["price"] = pace["lap"] * _ripeness(np.ones(1))


def sizes(checks: int) -> Sizes:
    """With many to spend, some are held back to follow up what the first ones find."""
    batch = min(checks, max(BATCH, checks // 2))
    return Sizes(batch, max(EARLIEST, 3 * batch), 2 * batch)


def plan(shortlist: Facts, pace: Records, checks: int, now: float) -> Plan:
    """Choose the next batch, of the `checks` that may be spent now, and move the price."""
    outlook = _look(shortlist, pace, now)
    worth = outlook.stake * _ripeness(outlook.expected)
    starved_for = now - _deadline(shortlist, pace)
    checks = min(sizes(checks).batch, len(worth))
    chosen = np.lexsort((-worth, -np.maximum(starved_for, 0)))[:checks]
    if checks and (margin := np.sort(worth)[-checks]) > 0:
        price = pace["price"][0]
        pace["price"] = price * (margin / price) ** -np.expm1(-checks / PRICE_MEMORY)
    return Plan(chosen, _due(shortlist, outlook, pace, now))


def due_times(facts: Facts, pace: Records, now: float) -> Floats:
    """For facts whose states have changed. Notes in each the demand that it assumed."""
    return _due(facts, _look(facts, pace, now), pace, now)


def take_reads(states: Records, counts: Floats, pace: Records, now: float) -> Ints:
    """Returns the positions of those that are now read so much more as to need new due times."""
    note_reads(states, counts, now)
    note_reads(pace, counts.sum(), now)
    return np.flatnonzero(_demand(states, pace, now) > states["dated_for"] * DEMAND_SLACK)


def _look(facts: Facts, pace: Records, now: float) -> _Outlook:
    ahead = forecast(facts, now)
    spans = ahead.moments[1:] - ahead.moments[:-1] + [[0], [1]]
    # Siblings that vouch for it will go on doing so, which makes a check of it last longer.
    lasting_rate = (ahead.rates * spans).sum(axis=0) / spans.sum(axis=0)
    facts.states["dated_for"] = wanted = _demand(facts.states, pace, now)
    return _Outlook(ahead.expected, ahead.rates[-1], wanted / lasting_rate)


def _due(facts: Facts, outlook: _Outlook, pace: Records, now: float) -> Floats:
    needed = np.interp(pace["price"] / outlook.stake, _RIPENESS, _EXPECTED, right=np.inf)
    # Forecasts drift as their kinds learn, so none is trusted for long.
    horizon = LONGEST_UNRANKED * pace["lap"]
    wait = np.clip((needed - outlook.expected) / outlook.rate, -horizon, horizon)
    due: Floats = np.minimum(now + wait, _deadline(facts, pace))
    return due


def _deadline(facts: Facts, pace: Records) -> Floats:
    deadline: Floats = facts.states["waits_from"] + LONGEST_WAIT * pace["lap"]
    return deadline


def _demand(states: Records, pace: Records, now: float) -> Floats:
    rate = pace["reads"][0] / max(now - pace["reads_from"][0], 1)
    return demand(states, rate / pace["facts"][0], now)


def _ripeness(expected: Floats) -> Floats:
    """The chance of two or more Poisson changes, which is what maximises time spent right."""
    ripeness: Floats = -np.expm1(-expected) - expected * np.exp(-expected)
    return ripeness


_RIPENESS = _ripeness(_EXPECTED)
