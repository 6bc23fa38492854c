"""One ranking from both kinds of search."""

from collections.abc import Iterator

from django.conf import settings

from knowledge.search.by_words import WordSearch
from knowledge.search.reach import Reach


class Ranking:
    def __init__(self, reach: Reach, query: str) -> None:
        self._words = WordSearch(reach, query)
        found = self._words.relevance()
        if settings.MEANING_MODEL and any(map(str.isalnum, query)):
            from knowledge.search import by_meaning  # NumPy is slow to import.

            for fact_id, meant in by_meaning.relevance(reach, query).items():
                # Either is enough to make it relevant, and both make it more so.
                found[fact_id] = 1 - (1 - found.get(fact_id, 0)) * (1 - 0.9 * meant)
        best_first = sorted(found, key=lambda each: (found[each], each), reverse=True)
        self.relevance = {each: found[each] / found[best_first[0]] for each in best_first}
        self.is_exhaustive = self._words.is_exhaustive

    def __iter__(self) -> Iterator[int]:
        yield from self.relevance
        yield from (each for each in self._words.older() if each not in self.relevance)
