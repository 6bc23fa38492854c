"""What a fact's chance of having changed may depend on. None of it has a unit of time.

Each feature bends the log of a hazard by a broken line, whose heights each kind learns.
"""

from typing import NamedTuple

import numpy as np

from knowledge.learning.state import Floats, Records, since_change

# Changes of its own; the same while siblings were seen to be quiet; following a sibling's change.
OWN, VOUCHED, FOLLOWING = range(3)


class Curve(NamedTuple):
    part: int
    feature: str
    low: float
    high: float
    knots: int
    # Of the prior on each height. Looser, and one kind-wide burst of changes bends every curve.
    spread: float = 0.2
    prior: tuple[float, float] = (0, 0)  # The heights at either end, before any evidence.
    only: str = "always"


CURVES = (
    Curve(OWN, "always", 1, 2, 1),
    Curve(OWN, "rate", -4, 3, 5),
    Curve(OWN, "silence", -4, 4, 6, only="unchanged"),
    Curve(OWN, "phase", -2, 3, 8, only="uneven"),
    Curve(OWN, "phase", -1.5, 1.5, 11, only="even"),
    Curve(OWN, "last_phase", -1, 1, 7, only="changed"),
    Curve(OWN, "ignored", 0, 2, 4),
    Curve(OWN, "newer_siblings", 0, 2.4, 4),
    Curve(VOUCHED, "always", 1, 2, 1, 0.7, (-0.7, -0.7)),
    Curve(VOUCHED, "loyalty", -1, 1, 3, 0.4),
    Curve(FOLLOWING, "always", 1, 2, 1, 0.7, (-1, -1)),
    Curve(FOLLOWING, "alarm_ratio", -4, 1, 4, 0.4, (-2, 0.5)),
    Curve(FOLLOWING, "alarms", 0, 3, 4, 0.4, (-0.5, 1)),
    Curve(FOLLOWING, "denials", 0, 2, 3, 0.4, (0, -1.5)),
    Curve(FOLLOWING, "loyalty", -1, 1, 3, 0.4, (-1, 1)),
    Curve(FOLLOWING, "ignored", 0, 2, 4, 0.4),
    Curve(FOLLOWING, "newer_siblings", 0, 2.4, 3, 0.4),
)

_CURVE_OF = np.repeat(np.arange(len(CURVES)), [curve.knots for curve in CURVES])
_KNOT = np.concatenate([np.arange(curve.knots, dtype=np.float32) for curve in CURVES])[:, None]
_LOW = np.array([[curve.low] for curve in CURVES])
_LAST_KNOT = np.array([[curve.knots - 1] for curve in CURVES])
_PER_KNOT = _LAST_KNOT / np.array([[curve.high - curve.low] for curve in CURVES])

WEIGHTS = len(_CURVE_OF)
PART_OF = np.array([curve.part for curve in CURVES])[_CURVE_OF]
PRIOR_WEIGHTS = np.concatenate([np.linspace(*curve.prior, curve.knots) for curve in CURVES])
PRIOR_PRECISION = np.diag(np.array([curve.spread**-2 for curve in CURVES])[_CURVE_OF])


def describe(states: Records, rate: Floats, kind_rate: Floats, at: Floats) -> Floats:
    """How much each weight (a row) bears on each fact (a column)."""
    quiet_for = np.maximum(since_change(states, at), 1)
    changed = states["changes"] > 0
    even = changed * np.clip(1.6 - 2 * states["unevenness"], 0, 1)
    features = {
        "always": np.ones(len(states)),
        "changed": changed,
        "unchanged": ~changed,
        "even": even,
        "uneven": changed - even,
        "rate": np.log(rate / kind_rate),
        "silence": np.log(quiet_for * kind_rate),
        "phase": np.log(quiet_for / usual_gap(states)),
        "last_phase": np.log(quiet_for / (states["last_gap"] + 1)),
        "ignored": np.log1p(states["ignored"]),
        "newer_siblings": np.log1p(states["newer_siblings"]),
        "loyalty": np.log((states["followed"] + 1) / (states["expected_to_follow"] + 1)),
        "alarm_ratio": states["alarm_ratio"],
        "alarms": states["alarms"],
        "denials": states["denials"],
    }
    values = np.array([features[curve.feature] for curve in CURVES])
    places = np.clip((values - _LOW) * _PER_KNOT, 0, _LAST_KNOT).astype(np.float32)
    applies = np.array([features[curve.only] for curve in CURVES], np.float32)
    bearing: Floats = np.maximum(1 - np.abs(places[_CURVE_OF] - _KNOT), 0) * applies[_CURVE_OF]
    return bearing


def usual_gap(states: Records) -> Floats:
    gap: Floats = (states["watched"] + 1) / np.maximum(states["changes"], 1)
    return gap
