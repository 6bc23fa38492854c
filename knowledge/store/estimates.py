"""Estimates, to and from the database, as the arrays that `knowledge.learning` works on."""

from collections.abc import Collection, Mapping

import numpy as np

from knowledge import sql
from knowledge.learning import schedule
from knowledge.learning.pools import POOL, new_pool
from knowledge.learning.siblings import REACH
from knowledge.learning.state import FACT, Facts, Ints, Records, unpack
from knowledge.models import Checker, Pool
from knowledge.rules.kinds import Kind


class Sheet:
    """Some facts' estimates in order of id, with their kinds' pools."""

    def __init__(
        self, space_id: int, ids: Collection[int], kinds: Mapping[str, Kind], now: int
    ) -> None:
        test, param = sql.among(ids or [0])
        query = f"""
            SELECT fact_id, family, COALESCE(checker_id, 0), due, kind, state
            FROM knowledge_estimate WHERE fact_id {test} ORDER BY fact_id
        """
        found = sql.rows(query, [param])
        numbers = np.array([each[:4] for each in found], np.int64).reshape(-1, 4)
        self.ids, self.families, self.checkers, self.due = numbers.T.copy()
        self.space_id, self.now = space_id, now
        self._names = sorted({each[4] for each in found})
        named = Pool.objects.filter(space_id=space_id, name__in=self._names)
        stored = dict(named.values_list("name", "state"))
        pools = (
            stored.get(name) or new_pool(kinds[name].present.fresh_for, now).tobytes()
            for name in self._names
        )
        places = {name: place for place, name in enumerate(self._names)}
        self.facts = Facts(
            unpack((each[5] for each in found), FACT),
            np.array([places[each[4]] for each in found], np.int64),
            unpack(pools, POOL),
        )

    def rows_of(self, ids: Collection[int]) -> Ints:
        return np.searchsorted(self.ids, np.fromiter(ids, np.int64))

    def date(self, rows: Ints, paces: Paces) -> None:
        """Work out anew when each of these will be worth a check."""
        for checker_id in set(self.checkers[rows].tolist()) - {0}:
            its = rows[self.checkers[rows] == checker_id]
            some = self.facts.take(its)
            self.due[its] = schedule.due_times(some, paces.of(checker_id), self.now)
            self.facts.states.put(its, some.states)

    def save(self, rows: Ints) -> None:
        states = self.facts.states
        sql.execute_many(
            "UPDATE knowledge_estimate SET state = %s, due = %s WHERE fact_id = %s",
            [(states[row].tobytes(), int(self.due[row]), int(self.ids[row])) for row in rows],
        )

    def save_pools(self) -> None:
        sql.insert(
            "knowledge_pool",
            "space_id, name, state",
            [
                (self.space_id, name, self.facts.pools[n].tobytes())
                for n, name in enumerate(self._names)
            ],
            "ON CONFLICT (space_id, name) DO UPDATE SET state = excluded.state",
        )


class Paces:
    """The state of each budget's schedule."""

    def __init__(self, now: int) -> None:
        self._now = now
        self._loaded: dict[int, Records] = {}

    def of(self, checker_id: int) -> Records:
        if checker_id not in self._loaded:
            checker = Checker.objects.get(pk=checker_id)
            pace = (
                unpack([checker.pace], schedule.PACE)
                if checker.pace
                else schedule.new_pace(self._now)
            )
            # Its facts may not have heard yet that its budget is gone.
            schedule.set_budget(pace, checker.competing, checker.budget or 1)
            self._loaded[checker_id] = pace
        return self._loaded[checker_id]

    def save(self) -> None:
        for checker_id, pace in self._loaded.items():
            Checker.objects.filter(pk=checker_id).update(pace=pace.tobytes())


def with_siblings(ids: Collection[int]) -> list[int]:
    """Only those within reach, however many keys an entity has."""
    test, param = sql.among(ids)

    def furthest(side: str, order: str) -> str:
        return f"""(
            SELECT fact_id FROM knowledge_estimate
            WHERE family = e.family AND fact_id {side} e.fact_id
            ORDER BY fact_id {order} LIMIT 1 OFFSET {REACH - 1}
        )"""

    within = "family = span.own AND fact_id BETWEEN span.low AND span.high"
    query = f"""
        WITH span AS MATERIALIZED (
            SELECT family AS own, COALESCE({furthest("<", "DESC")}, 0) AS low,
                COALESCE({furthest(">", "ASC")}, {2**62}) AS high
            FROM knowledge_estimate e WHERE fact_id {test}
        )
        SELECT DISTINCT near.fact_id FROM span
        {sql.join_by_index("knowledge_estimate", "near", within)}
    """
    return [fact_id for (fact_id,) in sql.rows(query, [param])]
