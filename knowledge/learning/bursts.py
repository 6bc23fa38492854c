"""Periods in which a whole kind changed more than usual, or less."""

import numpy as np

from knowledge.learning.state import Facts, Floats

# How many periods fit between two checks of a typical fact.
PERIODS_A_WAIT = 6
# A period is taken to be ordinary with the weight of so many changes.
ORDINARY = 0.3


def busy_time(facts: Facts, moments: Floats) -> Floats:
    """The time between successive rows of `moments`, stretched by how busy the kind then was."""
    levels = _levels(facts.pools)
    steps = levels - 1
    steps[:, 1:] = levels[:, 1:] - levels[:, :-1]
    since = np.maximum(moments[:, :, None] - facts.pooled("period_starts"), 0)
    clock = moments - moments[0] + np.einsum("mfp,fp->mf", since, steps[facts.kinds])
    busy: Floats = np.maximum(clock[1:] - clock[:-1], 0)
    return busy


def note(pool: np.void, moments: Floats, rates: Floats, luck: Floats) -> None:
    """Share out the changes that checks found among the periods that they spanned.

    `rates` held between successive rows of `moments`; `luck` is changes found over expected.
    """
    if moments.max() - pool["period_starts"][-1] > (
        pool["watched"] / pool["checks"] / PERIODS_A_WAIT
    ):
        opening = {"period_starts": moments.max(), "period_changes": 0, "period_expected": 0}
        for field, value in opening.items():
            pool[field] = np.append(pool[field][1:], value)
    since = np.maximum(moments[:, :, None] - pool["period_starts"], 0)
    expected = np.einsum("mfp,mf->fp", since[1:] - since[:-1], rates)
    expected[:, :-1] -= expected[:, 1:].copy()
    pool["period_changes"] += luck @ expected * _levels(pool)
    pool["period_expected"] += expected.sum(axis=0)


def _levels(pools: np.void | np.ndarray) -> Floats:
    levels: Floats = (pools["period_changes"] + ORDINARY) / (pools["period_expected"] + ORDINARY)
    return levels
