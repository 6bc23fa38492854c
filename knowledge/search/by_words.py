"""Full-text search. Its work is bounded by the query, and not by the size of the store."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

from django.db.models import F, Q

from knowledge import sql
from knowledge.models import Posting
from knowledge.rules.words import address_terms, query_terms
from knowledge.search.reach import Reach

# Of the facts that have a term, so many of the newest are ranked. The rest follow, newest first.
RANKED_A_TERM = 1000
SCORED_EXACTLY = 400
# Where every term is frequent, so many facts are looked through for those that have them all.
SIFTED = 20_000
# Each term is a join, and PostgreSQL takes seconds to plan dozens.
SIFTED_BY = 6
COMPLETIONS = 8
FETCHED_A_WORD = 20_000

_LARGEST_COUNTED = 10_000
_USUAL_LENGTH = 80
_LEAST_FOR_LENGTH = 0.6
_PAST_EVERY_LETTER = "\U0010ffff"


class WordSearch:
    def __init__(self, reach: Reach, query: str) -> None:
        self._reach = reach
        asked = query_terms(query)
        having = {term: self._newest_with(term) for term in asked}
        if asked and reach.actor.role == "operator" and not having[asked[-1]]:
            # A person may be half-way through typing it.
            having |= {term: self._newest_with(term) for term in self._completions(asked[-1])}
        self._frequent = {term for term, ids in having.items() if len(ids) >= RANKED_A_TERM}
        having = self._without_forgotten(self._without_hidden(having))
        self._having = {term: ids for term, ids in having.items() if ids}
        self._unmatched = max(len(asked) - len(self._having), 0)
        self._size = reach.size(_LARGEST_COUNTED) if self._having else 0
        self._selecting = [term for term in self._having if not self._is_very_common(term)]
        self._selecting = self._selecting or list(self._having)
        # Even where its newest thousand are all hidden, a term may have older facts that aren't.
        self._unfinished = self._frequent - (self._having.keys() - self._selecting)

    @property
    def is_exhaustive(self) -> bool:
        return not self._unfinished

    def relevance(self) -> dict[int, float]:
        """From 0 to 1: the share of the query's weight that a fact has, less for a long one."""
        weights = {term: self._rarity(term) for term in self._having}
        found: dict[int, set[str]] = defaultdict(set)
        for term in self._selecting:
            for fact_id in self._having[term]:
                found[fact_id].add(term)
        # The one whose newest thousand reach furthest back is likely the rarest.
        rarest = sorted(self._selecting, key=lambda term: min(self._having[term]))[:SIFTED_BY]
        for fact_id in self._with_all(rarest):
            found[fact_id].update(rarest)
        for term in self._having.keys() - self._selecting:
            for fact_id in found.keys() & self._having[term]:
                found[fact_id].add(term)
        if not found:
            return {}
        # A word that no fact has makes every match a weaker one, beside a match by meaning.
        whole = sum(weights.values()) * (1 + self._unmatched / len(weights) / 2)
        scores = {
            each: sum(map(weights.__getitem__, terms)) / whole for each, terms in found.items()
        }
        best = sorted(scores, key=lambda each: (scores[each], each))[-SCORED_EXACTLY:]
        relevance = {each: score * _LEAST_FOR_LENGTH for each, score in scores.items()}
        for fact_id, length, more in self._details(best):
            matched = sum(weights[term] for term in found[fact_id].union(more)) / whole
            brevity = _USUAL_LENGTH / (_USUAL_LENGTH + length)
            relevance[fact_id] = matched * (_LEAST_FOR_LENGTH + (1 - _LEAST_FOR_LENGTH) * brevity)
        return relevance

    def older(self) -> Iterator[int]:
        """All that has a frequent term, newest first. It repeats those that were ranked."""
        terms, before = self._unfinished, 2**62
        passed_over = 0
        while terms and passed_over < SIFTED:
            having = {term: self._newest_with(term, before, in_order=True) for term in terms}
            ids = sorted(set().union(*having.values()), reverse=True)[:RANKED_A_TERM]
            due = {term: [each for each in having[term] if each >= ids[-1]] for term in terms}
            visible = set().union(*self._without_hidden(due).values())
            passed_over += len(ids) - len(visible)
            yield from (each for each in ids if each in visible)
            if len(ids) < RANKED_A_TERM:
                return
            before = ids[-1]

    def _is_very_common(self, term: str) -> bool:
        rarest, count = min(map(len, self._having.values())), len(self._having[term])
        # Among a dozen notes, a third may well be on the very topic that is asked about.
        usual = min(max(3, self._size / 2), max(9, self._size / 3))
        return count > usual or (term in self._frequent and count > 4 * rarest)

    def _rarity(self, term: str) -> float:
        count = len(self._having[term])
        return math.log(1 + (max(self._size - count, 0) + 0.5) / (count + 0.5))

    def _newest_with(self, term: str, before: int = 2**62, in_order: bool = False) -> list[int]:
        reach = self._reach
        test, params = reach.filtering_postings(term)
        having = f"""
            SELECT p.fact_id FROM knowledge_posting p
            WHERE p.space_id = %s AND p.term = %s AND p.fact_id < %s {test}
        """
        params = [reach.space_id, term, before, *params]
        if reach.subjects is None:  # The index is in order of subject first.
            order = "p.fact_id DESC" if in_order else "p.subject DESC, p.fact_id DESC"
            queries = [(f"{having} ORDER BY {order}", params)]
        else:
            one_subject = f"{having} AND p.subject = %s ORDER BY p.fact_id DESC"
            queries = [(one_subject, [*params, subject]) for subject in reach.subjects]
        return [
            fact_id
            for query, given in queries
            for (fact_id,) in sql.rows(f"{query} LIMIT {RANKED_A_TERM}", given)
        ]

    def _with_all(self, terms: list[str]) -> list[int]:
        if len(terms) < 2 or not self._frequent.issuperset(self._selecting):
            return []
        first, *others = terms
        reach = self._reach
        test, params = reach.filtering("p.fact_id")
        # One at a time. For a list of subjects, PostgreSQL would pass over all the others.
        whose = "" if reach.subjects is None else "AND subject = %s"
        turns = [[]] if reach.subjects is None else [[s] for s in sorted(reach.subjects)[::-1]]
        also = """AND EXISTS (SELECT 1 FROM knowledge_posting WHERE space_id = p.space_id
            AND term = %s AND subject = p.subject AND fact_id = p.fact_id)"""
        query = f"""
            SELECT p.fact_id FROM (
                SELECT space_id, subject, fact_id FROM knowledge_posting
                WHERE space_id = %s AND term = %s {whose}
                ORDER BY subject DESC, fact_id DESC LIMIT {SIFTED}
            ) p WHERE 1 = 1 {also * len(others)} {test} LIMIT %s
        """
        found: list[sql.Row] = []
        for subject in turns:
            room = SCORED_EXACTLY - len(found)
            found += sql.rows(query, [reach.space_id, first, *subject, *others, *params, room])
        ids = {fact_id for (fact_id,) in found}
        return list(ids - reach.hidden(ids).keys())

    def _details(self, ids: list[int]) -> Iterator[tuple[int, int, list[str]]]:
        """Each one's length, and which of the frequent terms it has."""
        terms = [term for term in self._frequent if term in self._having]
        test, param = sql.among(ids)
        query = f"SELECT id, LENGTH(words) {', words LIKE %s' * len(terms)} FROM knowledge_fact"
        found = sql.rows(f"{query} WHERE id {test}", [*(f"% {term} %" for term in terms), param])
        hidden = self._reach.hidden(ids) if terms else {}
        for fact_id, length, *has in found:
            yield fact_id, length, [] if fact_id in hidden else list(compress(terms, has))

    def _without_hidden(self, having: dict[str, list[int]]) -> dict[str, list[int]]:
        """Before anything is counted, since even a word's rarity would give a guess away."""
        hidden = self._reach.hidden(set().union(*having.values()))
        visible = {fact_id: address_terms(address) for fact_id, address in hidden.items()}
        return {
            term: [each for each in ids if each not in visible or term in visible[each]]
            for term, ids in having.items()
        }

    def _without_forgotten(self, having: dict[str, list[int]]) -> dict[str, list[int]]:
        """Only a rare term can silence the others, so the frequent ones aren't looked through."""
        rare = {each for term in having.keys() - self._frequent for each in having[term]}
        gone = self._reach.forgotten(rare)
        return {term: [each for each in ids if each not in gone] for term, ids in having.items()}

    def _completions(self, start: str) -> list[str]:
        found: list[str] = []
        whose, subjects = self._reach.of_subjects("subject")
        query = f"""
            SELECT term FROM knowledge_posting WHERE space_id = %s AND term > %s AND term < %s
            {whose} ORDER BY term LIMIT 1
        """
        while len(found) < COMPLETIONS:
            after, end = found[-1] if found else start, start + _PAST_EVERY_LETTER
            following = sql.rows(query, [self._reach.space_id, after, end, *subjects])
            if not following:
                break
            found.append(following[0][0])
        return found


def having_every_word(space_id: int, query: str) -> list[Q]:
    """For narrowing a list, which is then decided as a whole. Each word may be just a beginning."""
    tests = [_having_start(space_id, term) for term in query_terms(query)]
    return tests or ([Q(id=0)] if query.strip() else [])


def _having_start(space_id: int, start: str) -> Q:
    """A common word is looked for in the list's own rows, which is done once the list is full."""
    postings = Posting.objects.filter(
        space_id=space_id, term__gte=start, term__lt=start + _PAST_EVERY_LETTER
    ).values_list("fact_id", flat=True)
    if postings[FETCHED_A_WORD:].exists():
        return Q(words__contains=f" {start}")
    # Not as a subquery, which PostgreSQL may run again for each row of the list.
    ids = tuple(postings)
    return Q(sql.Among(F("id"), ids)) if ids else Q(id=0)
