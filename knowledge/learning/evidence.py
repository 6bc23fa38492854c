"""Learning from checks. The states and pools that are passed in are changed in place."""

import numpy as np

from knowledge.learning import pools, siblings
from knowledge.learning.features import usual_gap
from knowledge.learning.forecast import Forecast, forecast
from knowledge.learning.siblings import Families
from knowledge.learning.state import Facts, Flags, Floats, Ints, Records, since_change

# The share of a fact's history that outlasts each of its changes.
KEPT = 0.8
# One check can't tell many changes from very many.
MOST_UNSEEN = 4.0


def learn(
    facts: Facts,
    families: Families,
    rows: Ints,
    changed: Flags,
    at: float | Floats,
    polled: Flags | bool = True,
) -> Ints:
    """Take in one sighting each of `rows`. Returns every row whose state has changed.

    One that wasn't `polled` may have been reported because of its change, so it hides no others.
    """
    checked = facts.take(rows)
    before = forecast(checked, at)
    expected = np.minimum(before.expected, MOST_UNSEEN)
    # A value that differs has changed at least once, and likely more if many were expected.
    changes: Floats = np.where(polled, expected / -np.expm1(-expected), 1.0) * changed
    told = siblings.tell_of_checks(facts, families, rows, before, changed)

    slopes, (since, _, until) = before.slopes, before.moments
    for kind in np.unique(checked.kinds):
        pool, its = facts.pools[kind], checked.kinds == kind
        pools.fit(pool, slopes[:, its], expected[its], changes[its])
        pools.tally(pool, since[its], until[its], changes[its])

    _note_following(checked.states, before, changed)
    if changed.any():
        starts, ends, shares = siblings.change_windows(checked, before)
        likely_at = starts[0] + (shares * ((starts + ends) / 2 - starts[0])).sum(axis=0)
        checked.states[changed] = _after_change(
            checked.states[changed], changes[changed], likely_at[changed]
        )
    _start_waiting(checked.states, until)
    facts.states[rows] = checked.states
    return np.union1d(rows, told)


def _note_following(states: Records, before: Forecast, changed: Flags) -> None:
    following = before.parts[-1]
    kept = 1 - (1 - KEPT) / 2 * states["alarm"]
    states["followed"] = states["followed"] * kept + changed * following / before.expected
    states["expected_to_follow"] = (
        states["expected_to_follow"] * kept
        - np.expm1(-before.expected) * following / before.expected
    )
    states["ignored"] = ~changed * (states["ignored"] + states["alarm"])


def _after_change(states: Records, changes: Floats, at: Floats) -> Records:
    gap = np.maximum(since_change(states, at), 1)
    strayed = np.where(states["changes"] > 0, np.abs(np.log(gap / usual_gap(states))), 1)
    states["unevenness"] += 0.3 * (np.minimum(strayed, 1.5) - states["unevenness"])
    states["changes"] = states["changes"] * KEPT + changes
    states["watched"] = states["watched"] * KEPT + gap
    states["changed_at"], states["last_gap"] = at, gap
    return states


def _start_waiting(states: Records, at: Floats) -> None:
    states["checks"] += 1
    states["checked_at"] = states["open_from"] = at
    states["waits_from"] = np.maximum(states["waits_from"], at)
    for field in ("alarm", "alarm_ratio", "alarms", "denials"):
        states[field] = 0
