"""Choosing what goes into a prompt, and in what order."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from knowledge.rules.log import Held
from knowledge.rules.reading import Reading

DEFAULT_RELIABILITY = 0.7
REFETCH_LISTED = 20

Fate = Literal["pinned", "packed", "no room", "faded", "refetch", "out"]

_BY_ROLE = {"operator": 1.0, "checker": 0.95}


class Weights(NamedTuple):
    relevance: float = 1.0
    freshness: float = 1.0
    reliability: float = 0.5
    tokens: float = 0.2

    def score(self, relevance: float, freshness: float, reliability: float, tokens: int) -> float:
        return (
            self.relevance * relevance
            + self.freshness * freshness
            + self.reliability * reliability
            - self.tokens * tokens / 100
        )


class Candidate(Struct):
    reading: Reading
    relevance: float
    reliability: float
    line: str
    tokens: int
    score: float = 0
    fate: Fate = "out"


def reliability(held: Held, rated: dict[str, float]) -> float:
    """By who really wrote, since an agent may name any source."""
    return _BY_ROLE.get(held.role) or rated.get(held.source, DEFAULT_RELIABILITY)


def choose(candidates: list[Candidate], room: int, weights: Weights, min_freshness: float) -> int:
    """Give each its score and fate. Return the room that is left, which pins may make negative."""
    competing, out = [], []
    for each in candidates:
        reading = each.reading
        each.score = weights.score(each.relevance, reading.freshness, each.reliability, each.tokens)
        if reading.because:
            out.append(each)
        elif reading.held.pinned:
            each.fate, room = "pinned", room - each.tokens
        elif reading.freshness < min_freshness:
            each.fate = "faded"
        else:
            competing.append(each)
    for each in sorted(out, key=lambda each: -each.relevance)[:REFETCH_LISTED]:
        each.fate = "refetch" if each.relevance else "out"
    for each in sorted(competing, key=lambda each: -each.score):
        each.fate = "packed" if each.tokens <= room else "no room"
        room -= each.tokens if each.fate == "packed" else 0
    return room


def arrange(packed: Iterable[Candidate]) -> list[Candidate]:
    """The best at the two ends, which models attend to most. Within an entity, the newest last."""
    best_first = sorted(packed, key=lambda each: -each.score)
    places = best_first[::2] + best_first[1::2][::-1]
    of_entity = defaultdict(list)
    for each in sorted(places, key=lambda each: each.reading.held.checked_at)[::-1]:
        of_entity[each.reading.node.address[:2]].append(each)
    return [of_entity[each.reading.node.address[:2]].pop() for each in places]
