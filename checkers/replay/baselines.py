"""What people do without a learned schedule."""

import numpy as np

from checkers.replay.policy import Policy
from knowledge.learning.state import Flags, Floats, Ints


class OneTtl(Policy):
    """Oldest first."""

    def __init__(self) -> None:
        self.checked_at = np.zeros(0)
        self.kinds = np.zeros(0, np.int64)
        self.reads_since = np.zeros(0, np.int64)

    def meet(self, kinds: Ints, entities: Ints, now: int) -> None:
        self.checked_at = np.append(self.checked_at, np.full(len(kinds), now))
        self.kinds = np.append(self.kinds, kinds)
        self.reads_since = np.append(self.reads_since, np.zeros_like(kinds))

    def hear(self, reads: Ints, now: int) -> None:
        self.reads_since += reads

    def choose(self, checks: int, now: int) -> Ints:
        weights = self.weights()
        wanted = np.flatnonzero(weights)
        urgency = (now - self.checked_at[wanted]) * weights[wanted]
        return wanted[np.argsort(-urgency, kind="stable")[:checks]]

    def learn(self, facts: Ints, changed: Flags, now: int) -> None:
        self.checked_at[facts], self.reads_since[facts] = now, 0

    def weights(self) -> Floats:
        return np.ones(len(self.kinds))


class KindTtl(OneTtl):
    """Each kind as often as the square root of its true rate, which it alone is told."""

    def __init__(self, kind_rates: Floats) -> None:
        super().__init__()
        self.frequencies = np.sqrt(kind_rates)

    def weights(self) -> Floats:
        return self.frequencies[self.kinds]


class OnRead(OneTtl):
    """Oldest first, among those read since their last check."""

    def weights(self) -> Floats:
        return (self.reads_since > 0).astype(float)
