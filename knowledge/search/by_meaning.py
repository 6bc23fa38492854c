"""Search by meaning. Each process keeps the sign of every vector's parts, to find a shortlist."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from knowledge import sql
from knowledge.search.embedding import checksum
from knowledge.search.encoder import encoder
from knowledge.search.reach import Reach

SHORTLIST = 300
MOST_FOUND = 30
# Cosines. Below the first a fact has no bearing on the query; at the second it is as good as any.
UNRELATED, SAME = 0.25, 0.65
# Nor has one that is much further off than the nearest.
SHARE_OF_NEAREST = 0.7

_LOADED_AT_ONCE = 10_000


class _Sketches:
    def __init__(self, space_id: int, model: int) -> None:
        self._which, self._lock, self._last = [space_id, model], threading.Lock(), 0
        self._facts: NDArray[np.int64] = np.empty(0, np.int64)
        self._subjects: NDArray[np.int64] = np.empty(0, np.int64)
        self._signs: NDArray[np.uint64] | None = None

    def nearest(self, vector: NDArray[np.float32], subjects: list[str] | None) -> list[int]:
        with self._lock:
            self._catch_up()
            facts, whose, signs = self._facts, self._subjects, self._signs
        if signs is None:
            return []
        if subjects is not None:
            visible = np.isin(whose, [checksum(each) for each in subjects])
            if not visible.all():
                facts, signs = facts[visible], signs[:, visible]
        if len(facts) > SHORTLIST:
            distances = np.zeros(len(facts), np.uint16)
            for part, wanted in zip(signs, _signs(vector[None]), strict=True):
                distances += np.bitwise_count(part ^ wanted)
            facts = facts[np.argpartition(distances, SHORTLIST)[:SHORTLIST]]
        return [int(each) for each in facts]

    def _catch_up(self) -> None:
        query = f"""
            SELECT id, fact_id, subject, vector FROM knowledge_embedding
            WHERE space_id = %s AND model = %s AND id > %s ORDER BY id LIMIT {_LOADED_AT_ONCE}
        """
        while found := sql.rows(query, [*self._which, self._last]):
            ids, facts, subjects, vectors = zip(*found, strict=True)
            kept, signs = ~np.isin(self._facts, facts), _signs(_unpacked(vectors))
            self._facts = np.append(self._facts[kept], facts)
            self._subjects = np.append(self._subjects[kept], subjects)
            self._signs = signs if self._signs is None else np.hstack([self._signs[:, kept], signs])
            self._last = ids[-1]


sketches = lru_cache(maxsize=64)(_Sketches)


def relevance(reach: Reach, query: str) -> dict[int, float]:
    vector, model = encoder().encode(query), checksum(settings.MEANING_MODEL)
    shortlist = sketches(reach.space_id, model).nearest(vector, reach.subjects)
    if not shortlist:
        return {}
    test, ids = sql.among(shortlist)
    (whose, subjects), (filtered, params) = reach.of_subjects("f.subject"), reach.filtering("f.id")
    # The digest keeps an old version from being found while the new one waits for its turn.
    found = sql.rows(
        f"""
        SELECT f.id, e.vector FROM knowledge_embedding e CROSS JOIN knowledge_fact f
        WHERE e.fact_id {test} AND f.id = e.fact_id AND f.digest = e.digest AND f.digest <> ''
            AND e.model + 0 = %s {whose} {filtered}
        """,
        [ids, model, *subjects, *params],
    )
    listed = [fact_id for fact_id, _ in found]
    unseen = reach.forgotten(listed).union(reach.hidden(listed))
    if not (visible := {fact_id: packed for fact_id, packed in found if fact_id not in unseen}):
        return {}
    vectors = _unpacked(visible.values()).astype(np.float32)
    cosines = (vectors @ vector / np.linalg.norm(vectors, axis=1)).tolist()
    least = max(UNRELATED, SHARE_OF_NEAREST * max(cosines))
    nearest = sorted(zip(cosines, visible, strict=True), reverse=True)[:MOST_FOUND]
    return {fact_id: min(cosine / SAME, 1) for cosine, fact_id in nearest if cosine >= least}


def _unpacked(vectors: Any) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1)


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    """One column a vector, in words of 64 bits."""
    padded = np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=1).view(np.uint64).T)
