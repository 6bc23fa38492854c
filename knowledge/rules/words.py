"""Reducing text to the terms by which it is found: stems, without case or accents."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import regex
import Stemmer

from knowledge.rules.addresses import NOTES, Address
from knowledge.rules.unicode import normalised

LONGEST_TERM = 40
MAX_QUERY_TERMS = 64

# These scripts don't set their words apart, so each character and each pair of them is a term.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_ACCENTS = regex.compile(r"[\u0300-\u036f\ufe0f]")
_WORD = regex.compile(
    rf"(?V1)([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{So}})"
)
# Letters that Unicode doesn't treat as having an accent, though whoever types a search does.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_FILLER = frozenset(
    """
    a about an and any are as at be been but by can could d did do does for from had has have he her
    him his how i if in is it its ll m me my of on or our re s she should so t than that the their
    them then there these they this to us ve was we were what when where which who whom whose why
    will with would you your
    """.split()  # noqa: SIM905
)

_stemmer, _stemming = Stemmer.Stemmer("english", 0), threading.Lock()


def address_terms(address: Address) -> set[str]:
    return _terms(address.entity if address.is_note else f"{address.entity} {address.key}")


def fact_terms(address: Address, data: Any) -> set[str]:
    return address_terms(address) | _terms(" ".join(_texts(data)))


def query_terms(query: str) -> list[str]:
    """Words such as "the" count only in a query that has no others."""
    telling: list[str] = []
    filler: list[str] = []
    for run, word in _WORD.findall(_bare(query)):
        if run:
            telling += _pairs(run) or [run]
        else:
            (filler if word in _FILLER else telling).append(_stem(word))
    return list(dict.fromkeys(telling or filler))[:MAX_QUERY_TERMS]


def as_prose(address: Address, data: Any) -> str:
    """For finding it by meaning."""
    name = address.entity if address.is_note else f"{address.entity} {address.key}"
    said = " ".join(_texts(data))
    return said if name == NOTES else f"{name.replace('_', ' ')}: {said}"


def _terms(text: str) -> set[str]:
    terms: set[str] = set()
    for run, word in _WORD.findall(_bare(text)):
        if run:
            terms.update(run, _pairs(run))
        else:
            terms.add(_stem(word))
    return terms


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def _stem(word: str) -> str:
    return _english_stem(word[:LONGEST_TERM]) if word.isalpha() else word[:LONGEST_TERM]


@lru_cache(maxsize=20_000)
def _english_stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))


def _bare(text: str) -> str:
    if text.isascii():
        return text.lower()
    stripped = _ACCENTS.sub("", normalised(text, "NFKD"))
    return normalised(stripped).casefold().translate(_PLAIN_LETTERS)


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        for name, item in data.items():
            yield name
            yield from _texts(item)
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item)
    elif data is not None:
        yield str(data)
