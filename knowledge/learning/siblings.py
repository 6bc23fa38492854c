"""What one key of an entity says of the others."""

import numpy as np

from knowledge.learning.forecast import Forecast, plain_rate
from knowledge.learning.state import Facts, Flags, Floats, Ints

# News reaches so many of an entity's keys on either side, in the order they were first seen.
REACH = 12

_OFFSETS = np.array([each for each in range(-REACH, REACH + 1) if each])


class Families:
    """Finds siblings among facts that are listed in the order they were first seen."""

    def __init__(self, entities: Ints) -> None:
        order = np.argsort(entities, kind="stable")
        self._places = np.argsort(order) + REACH
        self._rows = np.pad(order, REACH)
        self._entities = np.pad(entities[order], REACH, constant_values=-1)

    def pairs(self, rows: Ints) -> tuple[Ints, Ints]:
        """Each pair is a position in `rows`, and the row of one of that fact's siblings."""
        places = self._places[rows, None]
        near = places + _OFFSETS
        related = self._entities[near] == self._entities[places]
        return np.nonzero(related)[0], self._rows[near[related]]


def tell_of_checks(
    facts: Facts, families: Families, rows: Ints, before: Forecast, changed: Flags
) -> Ints:
    """`before` is what was forecast for `rows`. Returns the siblings that were told."""
    tellers, hearers = families.pairs(rows)
    if len(hearers):
        rates = np.log(plain_rate(facts.take(np.append(rows, hearers)), before.moments.max()))
        ratios = rates[len(rows) :] - rates[tellers]
        loud = changed[tellers]
        _vouch(facts, hearers[~loud], before.moments[:, tellers[~loud]], ratios[~loud])
        if loud.any():
            starts, ends, shares = change_windows(facts.take(rows), before)
            which = tellers[loud]
            windows = starts[:, which], ends[:, which], shares[:, which]
            _alarm(facts, hearers[loud], windows, ratios[loud])
    return hearers


def tell_of_arrivals(facts: Facts, families: Families, rows: Ints, now: float) -> Ints:
    """A new key is news of its entity, unless they are all just being loaded."""
    _, siblings = families.pairs(rows)
    hearers: Ints = siblings[facts.states["checks"][siblings] > 0]
    np.add.at(facts.states["newer_siblings"], hearers, 1)
    instant = np.full((1, len(hearers)), float(now))
    _alarm(facts, hearers, (instant - 1, instant, np.ones_like(instant)), None)
    return hearers


def change_windows(facts: Facts, before: Forecast) -> tuple[Floats, Floats, Floats]:
    """The start, end and likelihood of each span in which a change may have fallen."""
    starts = np.vstack([before.moments[:2], facts.states["alarm_from"]])
    ends = np.vstack([before.moments[1:], facts.states["alarm_until"]])
    return starts, ends, before.parts / before.expected


def _vouch(facts: Facts, hearers: Ints, moments: Floats, ratios: Floats) -> None:
    states = facts.states
    since, _, now = moments
    # A key that seldom changes says little for one that often does.
    strength = np.exp(-np.maximum(ratios, 0))
    open_from = states["open_from"][hearers]
    overlap = np.maximum(now - np.maximum(since, open_from), 0)
    np.maximum.at(states["open_from"], hearers, open_from + strength * overlap)
    denies = (states["alarm"][hearers] > 0) & (since < states["alarm_until"][hearers])
    np.add.at(states["denials"], hearers, strength * denies)


def _alarm(
    facts: Facts, hearers: Ints, windows: tuple[Floats, Floats, Floats], ratios: Floats | None
) -> None:
    states = facts.states
    starts, ends, shares = windows
    starts_unseen = np.maximum(starts, states["checked_at"][hearers])
    unseen = shares * np.clip((ends - starts_unseen) / np.maximum(ends - starts, 1), 0, 1)
    chance: Floats = unseen.sum(axis=0)
    # The likeliest news sets the alarm. Of several for one fact, the last assigned stays.
    order: Ints = np.argsort(chance)
    alarms: Floats = states["alarm"][hearers]
    order = order[chance[order] > alarms[order]]
    told, weights = hearers[order], unseen[:, order] / chance[order]
    states["alarm"][told] = np.minimum(chance[order], 1)
    states["alarm_from"][told] = (weights * starts_unseen[:, order]).sum(axis=0)
    states["alarm_until"][told] = (weights * ends[:, order]).sum(axis=0)
    states["denials"][told] = 0
    if ratios is not None:
        states["alarm_ratio"][told] = ratios[order]
        np.add.at(states["alarms"], hearers, chance)
