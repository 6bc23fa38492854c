"""What the facts of one kind have taught together."""

import numpy as np

from knowledge.learning.features import PRIOR_PRECISION, PRIOR_WEIGHTS, WEIGHTS
from knowledge.learning.state import Floats, Records
from knowledge.rules.times import SECOND, YEAR

# Evidence fades by a factor of e over about so many changes in the kind.
MEMORY = 3000

POOL = np.dtype(
    [
        # As they happened, for showing.
        ("checks_seen", "<i8"),
        ("changes_seen", "<i8"),
        ("first_seen_at", "<f8"),
        ("last_seen_at", "<f8"),
        ("guessed_gap", "<f8"),
        # Faded, and with the changes that fell unseen between checks.
        ("checks", "<f8"),
        ("changes", "<f8"),
        ("watched", "<f8"),
        ("weights", "<f4", WEIGHTS),
        ("precision", "<f4", (WEIGHTS, WEIGHTS)),
    ]
)


def new_pool(guessed_gap: float, now: float) -> Records:
    """The guess at the time between changes counts for one check, and is soon outweighed."""
    pool = np.zeros(1, POOL)
    pool["checks"] = pool["changes"] = 1
    pool["watched"] = pool["guessed_gap"] = np.clip(guessed_gap, SECOND, YEAR)
    pool["weights"], pool["precision"] = PRIOR_WEIGHTS, PRIOR_PRECISION
    pool["first_seen_at"] = pool["last_seen_at"] = now
    return pool


def tally(pool: np.void, since: Floats, until: Floats, changes: Floats) -> None:
    pool["checks_seen"] += len(changes)
    pool["changes_seen"] += np.count_nonzero(changes)
    pool["first_seen_at"] = min(pool["first_seen_at"], since.min())
    pool["last_seen_at"] = max(pool["last_seen_at"], until.max())
    kept = np.exp(-np.count_nonzero(changes) / MEMORY)
    pool["checks"] = pool["checks"] * kept + len(changes)
    pool["changes"] = pool["changes"] * kept + changes.sum()
    pool["watched"] = pool["watched"] * kept + (until - since).sum()


def fit(pool: np.void, slopes: Floats, expected: Floats, changes: Floats) -> None:
    """One Newton step on the likelihood of some checks, with all earlier ones as the prior.

    `slopes` is the derivative of the log of `expected` by each weight.
    """
    surprise = changes - expected
    # The surprise damps the step after a change that was thought all but impossible.
    information = (expected**2 / np.expm1(np.minimum(expected, 50)) + surprise**2) / 2
    kept = np.exp(-information.sum() / MEMORY)
    precision = (
        kept * pool["precision"] + (1 - kept) * PRIOR_PRECISION + (slopes * information) @ slopes.T
    )
    pull = (1 - kept) * PRIOR_PRECISION @ (PRIOR_WEIGHTS - pool["weights"])
    pool["weights"] += np.linalg.solve(precision, slopes @ surprise + pull)
    pool["precision"] = precision
