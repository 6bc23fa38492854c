"""The word index. It changes in the same transaction as the value, so it is never behind."""

from collections.abc import Collection, Iterable, Mapping

from knowledge import sql


def as_words(terms: Iterable[str]) -> str:
    return f" {' '.join(sorted(terms))} "


def stored_terms(fact_ids: Collection[int]) -> dict[int, set[str]]:
    """Not worked out again from the old values, which a newer stemmer might read otherwise."""
    if not fact_ids:
        return {}
    test, ids = sql.among(fact_ids)
    found = sql.rows(f"SELECT id, words FROM knowledge_fact WHERE id {test}", [ids])
    return {fact_id: set(words.split()) for fact_id, words in found}


def update(
    space_id: int, now: Iterable[tuple[int, str, set[str]]], before: Mapping[int, set[str]]
) -> None:
    """Each of `now` is a fact's id, its subject and its terms."""
    added, removed = [], []
    for fact_id, subject, terms in now:
        earlier = before.get(fact_id, set())
        added += [(space_id, term, subject, fact_id) for term in terms - earlier]
        removed += [(space_id, term, subject, fact_id) for term in earlier - terms]
    sql.execute_many(
        "DELETE FROM knowledge_posting "
        "WHERE space_id = %s AND term = %s AND subject = %s AND fact_id = %s",
        removed,
    )
    sql.insert("knowledge_posting", "space_id, term, subject, fact_id", sorted(added))
