"""A history of changes, with names and values reduced to numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from checkers.replay.files import Row
from knowledge.errors import InvalidError
from knowledge.learning.state import Floats, Ints


class Trace(NamedTuple):
    """Facts, kinds and entities are numbered as they first appear, which gives nothing away."""

    times: Ints
    facts: Ints
    values: Ints
    kinds: Ints  # These two have an item for each fact.
    entities: Ints
    end: int

    @property
    def span(self) -> int:
        return int(self.end - self.times[0])

    @property
    def changes(self) -> int:
        return len(self.times) - len(self.kinds)

    def kind_rates(self) -> Floats:
        """Changes a fact in a unit of time, known only in hindsight."""
        _, first_rows, rows = np.unique(self.facts, return_index=True, return_counts=True)
        watched = np.bincount(self.kinds, (self.end - self.times[first_rows]).astype(float))
        return np.bincount(self.kinds, rows - 1) / np.maximum(watched, 1)


def trace_of(rows: Iterable[Row]) -> Trace:
    """Rows may come in any order. One that repeats a fact's value is no change."""
    facts: dict[tuple[str, str], int] = {}
    kinds: dict[str, int] = {}
    entities: dict[str, int] = {}
    values: dict[str, int] = {}
    held: dict[int, int] = {}
    changes, described = [], []
    in_order = sorted(rows, key=lambda row: row.at)
    if not in_order or in_order[0].at == in_order[-1].at:
        raise InvalidError("There is nothing to replay: it needs rows at two or more times.")
    for row in in_order:
        fact = facts.setdefault((row.entity, row.key), len(facts))
        value = values.setdefault(row.value, len(values))
        if fact not in held:
            kind = kinds.setdefault(row.kind, len(kinds))
            described.append((kind, entities.setdefault(row.entity, len(entities))))
        if held.get(fact) != value:
            held[fact] = value
            changes.append((row.at, fact, value))
    times, numbers, contents = np.array(changes).T
    kind_of, entity_of = np.array(described).T
    return Trace(times, numbers, contents, kind_of, entity_of, in_order[-1].at)
