"""The word index. It changes in the same transaction as the value, so it is never behind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial

import msgspec

from knowledge import sql

# A batch may have ten million terms, so only so many are in memory at once.
TERMS_AT_ONCE = 500_000

# From {subject: {term: [fact's id]}}. With its keys sorted, that is nearly the index's own order.
_ADD = """
    INSERT {} INTO knowledge_posting (space_id, term, subject, fact_id)
    SELECT %s, t.key, s.key, CAST(f.value AS BIGINT)
    FROM json_each({}) s, json_each(s.value) t, {}(t.value) f
"""
_ADD_ON_SQLITE = _ADD.format("OR FAIL", "%s", "json_each")
_ADD_ON_POSTGRESQL = _ADD.format("", "%s::json", "json_array_elements_text")

_Added = dict[str, dict[str, list[int]]]


def stored_words(fact_ids: Collection[int]) -> dict[int, str]:
    """Not worked out again from the old values, which a newer stemmer might read otherwise."""
    if not fact_ids:
        return {}
    test, ids = sql.among(fact_ids)
    return dict(sql.rows(f"SELECT id, words FROM knowledge_fact WHERE id {test}", [ids]))


def update(
    space_id: int, now: Iterable[tuple[int, str, set[str]]], before: Mapping[int, str]
) -> dict[int, str]:
    """Each of `now` is a fact's id, its subject and its terms. Return each one's `words`."""
    words, waiting = {}, 0
    added: _Added = defaultdict(partial(defaultdict, list))
    removed: list[sql.Row] = []
    for fact_id, subject, terms in now:
        words[fact_id] = f" {' '.join(sorted(terms))} "
        new = terms
        if fact_id in before:
            earlier = set(before[fact_id].split())
            new = terms - earlier
            removed += [(space_id, term, subject, fact_id) for term in earlier - terms]
        holders = added[subject]
        for term in new:
            holders[term].append(fact_id)
        waiting += len(new)
        if waiting + len(removed) > TERMS_AT_ONCE:
            _store(space_id, added, removed)
            added.clear()
            removed, waiting = [], 0
    _store(space_id, added, removed)
    return words


def _store(space_id: int, added: _Added, removed: list[sql.Row]) -> None:
    sql.execute_many(
        "DELETE FROM knowledge_posting "
        "WHERE space_id = %s AND term = %s AND subject = %s AND fact_id = %s",
        removed,
    )
    if any(added.values()):
        query = _ADD_ON_SQLITE if sql.on_sqlite() else _ADD_ON_POSTGRESQL
        sql.execute(query, [space_id, msgspec.json.encode(added, order="sorted").decode()])
