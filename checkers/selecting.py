"""Picking a value out of a reply, by JSONPath, CSS or regular expression."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from functools import cached_property, lru_cache
from typing import Any, Literal

import jsonpath_rfc9535 as jsonpath
import regex
import soupsieve
from bs4 import BeautifulSoup, UnicodeDammit
from pydantic_core import from_json

from checkers import placeholders
from checkers.comparing import as_set, like_held
from checkers.interface import CheckError, Question

Language = Literal["select", "css", "regex"]

_REGEX_SECONDS = 2
_COMPILERS: dict[Language, Callable[[str], Any]] = {
    "select": jsonpath.compile,
    "css": soupsieve.compile,
    "regex": regex.compile,
}
# A quoted string, kept whole; or a placeholder outside one, with the dots before it.
_JSONPATH_PART = re.compile(
    rf"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(\.*){placeholders.PATTERN}"""
)


class Document:
    """A reply's body, parsed at most once however many facts select from it."""

    def __init__(self, body: bytes, content_type: str = "") -> None:
        self._body = body
        self._content_type = content_type

    @cached_property
    def text(self) -> str:
        header = Message()
        header["Content-Type"] = self._content_type
        stated = [charset] if (charset := header.get_content_charset()) else []
        return (
            UnicodeDammit(self._body, stated, is_html=True, user_encodings=["utf-8"]).unicode_markup
            or ""
        )

    @cached_property
    def data(self) -> Any:
        # JSON is nearly always UTF-8, and finding out the encoding costs more than parsing.
        with suppress(ValueError):
            return from_json(self._body, allow_inf_nan=False)
        try:
            return from_json(self.text, allow_inf_nan=False)
        except ValueError:
            raise CheckError(
                "The reply isn't JSON. It may be a sign-in or an error page."
            ) from None

    @cached_property
    def html(self) -> BeautifulSoup:
        return BeautifulSoup(self.text, "html.parser")

    def value(self, language: Language, template: str, question: Question, unordered: bool) -> Any:
        """What the selector matches, in the form of the value that is held."""
        found = self.matches(language, template, question)
        # A list that has shrunk to one item is still a list.
        listed = isinstance(question.value, list) and not isinstance(found[0], list)
        several = len(found) > 1 or (listed and not _selects_one(language, template))
        value = found if several else found[0]
        if unordered:
            return as_set(value if isinstance(value, list) else found, question.value)
        return value if language == "select" else like_held(value, question.value)

    def matches(self, language: Language, template: str, question: Question) -> list[Any]:
        selector = template
        if "{" in template:
            selector = _filled(
                language, template, lambda text, escape: placeholders.fill(text, question, escape)
            )
        try:
            found = self._select(language, selector)
        except jsonpath.JSONPathError, soupsieve.SelectorSyntaxError, regex.error, TimeoutError:
            raise CheckError(f"The selector {template} couldn't be run on this reply.") from None
        if not found:
            raise CheckError(f"The selector {template} matched nothing in the reply.")
        return found

    def _select(self, language: Language, selector: str) -> list[Any]:
        compiled = _compiled(language, selector)
        if language == "select":
            return list(compiled.findall(self.data))
        if language == "css":
            texts = [" ".join(tag.get_text().split()) for tag in compiled.select(self.html)]
        else:
            found = compiled.finditer(self.text, timeout=_REGEX_SECONDS)
            texts = [match[1 if match.re.groups else 0] for match in found]
        return [text for text in texts if text]  # An empty element is a page that didn't load.


def require_valid(language: Language, template: str) -> None:
    if placeholders.secrets_in(template):
        raise ValueError("A secret can't be used in a selector.")
    try:
        _compiled(language, _blank(language, template))
    except Exception as error:  # Each parser has several errors of its own.
        name = {"select": "JSONPath", "css": "CSS selector", "regex": "regular expression"}
        raise ValueError(f"This isn't a valid {name[language]}: {error}") from None


@lru_cache(maxsize=1024)
def _compiled(language: Language, selector: str) -> Any:
    return _COMPILERS[language](selector)


@lru_cache(maxsize=1024)
def _selects_one(language: Language, template: str) -> bool:
    if language != "select":
        return False
    try:
        # RFC 9535 lets a query be compared only if it can't match more than one value.
        jsonpath.compile(f"$[?{_compiled(language, _blank(language, template))} == 0]")
    except jsonpath.JSONPathTypeError:
        return False
    return True


def _blank(language: Language, template: str) -> str:
    return _filled(language, template, lambda text, _: placeholders.blank(text))


def _filled(
    language: Language, template: str, fill: Callable[[str, Callable[[str], str]], str]
) -> str:
    if language != "select":
        return fill(template, soupsieve.escape if language == "css" else regex.escape)

    def part(match: re.Match[str]) -> str:
        quoted, dots, name = match.groups()
        if quoted:
            return fill(quoted, _in_double_quotes if quoted[0] == '"' else _in_single_quotes)
        literal = fill(f'"{{{name}}}"', _in_double_quotes)
        return f"{dots if len(dots) > 1 else ''}[{literal}]" if dots else literal

    return _JSONPATH_PART.sub(part, template)


def _in_double_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _in_single_quotes(text: str) -> str:
    return _in_double_quotes(text).replace('\\"', '"').replace("'", "\\'")
