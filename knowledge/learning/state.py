"""What is remembered of each fact and each kind. Both are of a fixed size, to be kept in rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

FACT = np.dtype(
    [
        # Its own history. A change is dated by estimate, since it fell between two checks.
        ("checked_at", "<f8"),
        ("changed_at", "<f8"),  # Its first sighting, until it changes.
        ("checks", "<f8"),
        ("changes", "<f8"),  # These two fade with each change, so that a rate may drift.
        ("watched", "<f8"),  # Up to `changed_at`.
        ("last_gap", "<f8"),
        ("unevenness", "<f8"),  # How far a gap between changes strays from the usual, in logs.
        # What its siblings have shown since it was checked.
        ("open_from", "<f8"),  # Their quiet checks vouch for the time before this.
        ("alarm", "<f8"),  # The chance that one of them has changed,
        ("alarm_from", "<f8"),  # and between which times.
        ("alarm_until", "<f8"),
        ("alarm_ratio", "<f8"),  # The log of its rate over that sibling's.
        ("alarms", "<f8"),
        ("denials", "<f8"),  # Siblings that turned out not to have followed.
        # How it has answered alarms before.
        ("followed", "<f8"),
        ("expected_to_follow", "<f8"),
        ("ignored", "<f8"),  # Since it last changed.
        ("newer_siblings", "<f8"),
        # Demand, and the schedule.
        ("reads", "<f8"),
        ("reads_from", "<f8"),
        ("dated_for", "<f8"),  # The demand that its due time assumed.
        ("waits_from", "<f8"),
    ]
)


class Facts(NamedTuple):
    """Some facts' states, and the pools of their kinds. `kinds` indexes `pools`."""

    states: Records
    kinds: Ints
    pools: Records

    def take(self, rows: Ints) -> Facts:
        """Copies the states, and shares the pools."""
        return Facts(self.states.take(rows), self.kinds[rows], self.pools)

    def pooled(self, field: str) -> Floats:
        values: Floats = self.pools[field][self.kinds]
        return values


def first_sighted(observed_at: ArrayLike, now: float) -> Records:
    times = np.atleast_1d(observed_at)
    states = np.zeros(len(times), FACT)
    for field in ("checked_at", "changed_at", "open_from"):
        states[field] = times
    states["reads_from"] = states["waits_from"] = now
    states["unevenness"] = 1
    return states


def unpack(rows: Iterable[bytes | memoryview], layout: np.dtype[np.void]) -> Records:
    """The inverse of `tobytes()` on each record."""
    return np.frombuffer(bytearray().join(rows), layout)


def since_change(states: Records, at: float | Floats) -> Floats:
    # In steps, since mypy takes minutes over a field of a record inside nested NumPy calls.
    changed_at: Floats = states["changed_at"]
    return at - changed_at
