"""Plain word matching. Text is reduced to bare words, each with a space before it."""

from collections.abc import Iterator
from typing import Any

import regex

from knowledge.rules.addresses import Address
from knowledge.rules.unicode import normalised

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
# Chinese and Japanese have no spaces, so each character is a word and a run is a phrase.
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{So}}")
_TERM = regex.compile(rf"(?V1)[{_UNSPACED}]+|{_WORD.pattern.removeprefix('(?V1)')}")


def address_words(address: Address) -> str:
    return _spaced(address.entity if address.is_note else f"{address.entity} {address.key}")


def fact_words(address: Address, data: Any) -> str:
    return address_words(address) + _spaced(" ".join(_texts(data)))


def search_terms(query: str) -> list[str]:
    """A fact matches if its words contain every term, that is, have a word that starts so."""
    return [_spaced(term) for term in _TERM.findall(_bare(query))]


def _spaced(text: str) -> str:
    return " " + " ".join(_WORD.findall(_bare(text)))


def _bare(text: str) -> str:
    if text.isascii():
        return text.lower()
    stripped = _ACCENTS.sub("", normalised(text, "NFKD"))
    return normalised(stripped).casefold()


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from data
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _texts(item)
    elif data is not None:
        yield str(data)
