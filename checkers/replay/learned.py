"""The live queue's schedule, with arrays in place of its tables. It decides nothing itself."""

import numpy as np

from checkers.replay.policy import Policy
from knowledge.learning import schedule
from knowledge.learning.evidence import learn
from knowledge.learning.pools import POOL, new_pool
from knowledge.learning.siblings import Families, tell_of_arrivals
from knowledge.learning.state import FACT, Facts, Flags, Ints, first_sighted


class Learned(Policy):
    def __init__(self, checks_per_day: float) -> None:
        self.checks_per_day = checks_per_day
        self.facts = Facts(np.zeros(0, FACT), np.zeros(0, np.int64), np.zeros(0, POOL))
        self.entities = np.zeros(0, np.int64)
        self.due = np.zeros(0)

    def meet(self, kinds: Ints, entities: Ints, now: int) -> None:
        known = len(self.due)
        if not known:
            self.pace = schedule.new_pace(now)
        schedule.set_budget(self.pace, known + len(kinds), self.checks_per_day)
        states, old_kinds, pools = self.facts
        new_kinds = max(int(kinds.max()) + 1 - len(pools), 0)
        self.facts = Facts(
            np.append(states, first_sighted(np.full(len(kinds), now), now)),
            np.append(old_kinds, kinds),
            np.append(pools, new_pool(self.pace["lap"][0], now).repeat(new_kinds)),
        )
        self.entities = np.append(self.entities, entities)
        self.families = Families(self.entities)
        self.due = np.append(self.due, np.zeros(len(kinds)))
        rows = np.arange(known, len(self.due))
        self._date(np.union1d(rows, tell_of_arrivals(self.facts, self.families, rows, now)), now)

    def hear(self, reads: Ints, now: int) -> None:
        rows = np.flatnonzero(reads)
        states = self.facts.states.take(rows)
        in_demand = schedule.take_reads(states, reads[rows].astype(float), self.pace, now)
        self.facts.states.put(rows, states)
        self._date(rows[in_demand], now)

    def choose(self, checks: int, now: int) -> Ints:
        sizes, known = schedule.sizes(checks), len(self.due)
        earliest = np.argpartition(self.due, min(sizes.earliest, known - 1))[: sizes.earliest]
        in_turn = (self.pace["turn"] + 1 + np.arange(sizes.in_turn)) % known
        self.pace["turn"] = in_turn[-1]
        rows = np.union1d(earliest, in_turn)
        shortlist = self.facts.take(rows)
        chosen, self.due[rows] = schedule.plan(shortlist, self.pace, checks, now)
        self.facts.states.put(rows, shortlist.states)
        return rows[chosen]

    def learn(self, facts: Ints, changed: Flags, now: int) -> None:
        self._date(learn(self.facts, self.families, facts, changed, now), now)

    def _date(self, rows: Ints, now: int) -> None:
        if len(rows):
            some = self.facts.take(rows)
            self.due[rows] = schedule.due_times(some, self.pace, now)
            self.facts.states.put(rows, some.states)
