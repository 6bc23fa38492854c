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

_LONG_TEXT = 2000  # Characters. In longer text, repeats are dropped before the costly steps.

# These scripts don't set their words apart, so each character and each pair of them is a term.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_ACCENTS = regex.compile(r"[\u0300-\u036f\ufe0f]")
_WORD = regex.compile(
    rf"(?V1)([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{So}})"
)
_PUNCTUATION_AS_SPACES = bytes(n if n > 127 or chr(n).isalnum() else ord(" ") for n in range(256))
# Letters that Unicode doesn't treat as having an accent, though whoever types a search does.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_FILLER = frozenset(
    """
    a about also am an and any anything are as at be been but by can could d did didn do does doesn
    don everything for from had has have he her him his how i if in into is isn it its just ll m me
    my not of on or our please re s she should so some something t tell than that the their them
    then there these they this those to us ve very was we were what when where which who whom whose
    why will with would you your
    """.split()  # noqa: SIM905
)
# Written so, these are names and not filler: "the US rate", "vitamin D", "ask Will".
_NAMES = regex.compile(r"\b(?:US|IT|WHO)\b|(?<=\w )(?:[ADMST]|Don|Will)\b")
# Only what starts in lower case, so that "java" doesn't find "JavaScript".
_CAMEL_CASE = regex.compile(r"\b([a-z]++)([A-Z][a-z]++)++\b")

_stemmer, _stemming = Stemmer.Stemmer("english", 0), threading.Lock()


def address_terms(address: Address) -> set[str]:
    return _terms(_name(address))


def fact_terms(address: Address, data: Any) -> set[str]:
    return _terms(f"{_name(address)} {_said(data)}")


def query_terms(query: str) -> list[str]:
    """Words such as "the" count only in a query that has no others."""
    telling: list[str] = []
    filler: list[str] = []
    names = set() if query.isupper() else {name.lower() for name in _NAMES.findall(query)}
    for run, word in _WORD.findall(_bare(query)):
        if run:
            telling += _pairs(run) or [run]
        else:
            (filler if word in _FILLER and word not in names else telling).append(_stem(word))
    return list(dict.fromkeys(telling or filler))[:MAX_QUERY_TERMS]


def as_prose(address: Address, data: Any) -> str:
    """For finding it by meaning."""
    name, said = _name(address), _said(data)
    return said if name == NOTES else f"{name.replace('_', ' ')}: {said}"


def _name(address: Address) -> str:
    return address.entity if address.is_note else f"{address.entity} {address.key}"


def _terms(text: str) -> set[str]:
    if len(text) > _LONG_TEXT:
        text = _distinct(text)
        # Again once it is decomposed, since one character may stand for a whole phrase.
        plain = _bare(_distinct(normalised(text, "NFKD")))
    else:
        plain = _bare(text)
    terms: set[str] = set()
    for chunk in plain.encode().translate(_PUNCTUATION_AS_SPACES).decode().split():
        # Most are now one plain word, which the pattern takes far longer to say.
        if chunk.isascii():
            terms.add(_stem(chunk))
            continue
        for run, word in _WORD.findall(chunk):
            terms.update((*run, *_pairs(run)) if run else [_stem(word)])
    for name in () if text.islower() else _CAMEL_CASE.finditer(text):
        terms.update(_stem(part.lower()) for part in (name[1], *name.captures(2)))
    return terms


def _distinct(text: str) -> str:
    return " ".join(set(text.split()))


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def _stem(word: str) -> str:
    return _english_stem(word[:LONGEST_TERM]) if word.isalpha() else word[:LONGEST_TERM]


@lru_cache(maxsize=20_000)
def _english_stem(word: str) -> str:
    with _stemming:
        stem = str(_stemmer.stemWord(word))
    # The stemmer keeps "allergy" (allergi) apart from "allergic" (allerg).
    return stem.removesuffix("i") if len(stem) > 6 else stem


def _bare(text: str) -> str:
    if text.isascii():
        return text.lower()
    stripped = _ACCENTS.sub("", normalised(text, "NFKD"))
    return normalised(stripped).casefold().translate(_PLAIN_LETTERS)


def _said(data: Any) -> str:
    return data if isinstance(data, str) else " ".join(_texts(data))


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
