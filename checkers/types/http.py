"""The `http` checker: fetch a URL, and select the value from the reply."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import Field, StrictBool, ValidationInfo, field_validator, model_validator
from pydantic_core import from_json

from checkers import outbound, placeholders
from checkers.interface import (
    CheckError,
    CheckerType,
    Context,
    Found,
    Question,
    Result,
)
from checkers.selecting import Document, Language, require_valid, selects_one
from knowledge.fields import Note
from knowledge.rules.times import SECOND, parse_instant
from knowledge.rules.values import Value, fingerprint

_HIDDEN = "(hidden)"
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_LANGUAGES: tuple[Language, ...] = ("select", "css", "regex")


class HttpChecker(CheckerType):
    type: Literal["http"]
    url: Note
    """May hold {subject}, {entity}, {key}, {args.NAME}, {inputs.KEY} and {secret.NAME}."""
    headers: dict[str, Note] = {}
    select: Note | None = None
    """JSONPath. With no selector at all, the whole JSON reply is the value."""
    css: Note | None = None
    regex: Note | None = None
    """The first group is the value, or else the whole match."""
    observed_at: Note | None = None
    """Selects the source's own date, in the same language as the value's selector."""
    absent_on: list[Annotated[int, Field(ge=200, le=499)]] = []
    """Statuses that mean "there is none", such as 404."""
    unordered: StrictBool = False
    """The value is a list whose order and repeats don't matter."""
    trust_redirects: StrictBool = False
    """Let css and regex read a page that a temporary redirect leads to."""

    @field_validator("url")
    @classmethod
    def _fixed_host(cls, url: str) -> str:
        parts = urlsplit(url)
        if "{" in parts.netloc:
            raise ValueError(
                "A placeholder can't be part of the host. Put it in the path or query."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("Give a full URL that starts with http:// or https://.")
        if "@" in parts.netloc:
            raise ValueError("Put credentials in a header, as {secret.NAME}, not in the URL.")
        if re.search(r"[{}]", placeholders.blank(url)):
            raise ValueError(
                "The placeholders are {subject}, {entity}, {key}, {args.NAME}, {inputs.KEY} and "
                "{secret.NAME}. Write any other brace as %7B or %7D."
            )
        return url

    @field_validator("headers")
    @classmethod
    def _well_formed(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if value == _HIDDEN:
                raise ValueError(f"Give the header {name!r} its real value: replies only hide it.")
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[ -~]*", value):
                raise ValueError(f"The header {name!r} must be one line of plain ASCII.")
        return headers

    @field_validator(*_LANGUAGES)
    @classmethod
    def _compiles(cls, template: str | None, info: ValidationInfo) -> str | None:
        for language in _LANGUAGES:
            if template is not None and language == info.field_name:
                require_valid(language, template)
        return template

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        if sum(getattr(self, language) is not None for language in _LANGUAGES) > 1:
            raise ValueError("Give only one of select, css and regex.")
        if self.observed_at is not None:
            require_valid(self._language, self.observed_at)
        return self

    @classmethod
    def policy_file_only(cls, settings: dict[str, Any]) -> bool:
        return False

    def shared_by(self) -> set[str] | None:
        return placeholders.shared_by(self._request)

    def secret_names(self) -> set[str]:
        return placeholders.secrets_in(self._request)

    def shown(self) -> dict[str, Any]:
        # A header typed out in full is very often a key.
        masked = {n: v if placeholders.names_in(v) else _HIDDEN for n, v in self.headers.items()}
        return super().shown() | {"headers": masked}

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        response = self._fetch(questions, context)
        context.saw(f"Status {response.status}")
        context.saw(response.body)
        if response.status in self.absent_on:
            return [Found(None) for _ in questions]
        if response.status == 304 and self._conditions(questions):
            return [Found(question.value, memo=question.memo) for question in questions]
        if not 200 <= response.status < 300:
            raise outbound.refusal(response)
        if response.diverted and self._language != "select" and not self.trust_redirects:
            raise CheckError(
                "The source redirected to another page, which may be a sign-in page. If that is "
                "expected, set trust_redirects."
            )
        if not response.body.strip():
            raise CheckError("The source answered with an empty body.")
        document = Document(response.body, response.headers.get("Content-Type", ""))
        validators = {
            name: response.headers[name] for name in _VALIDATORS if name in response.headers
        }
        return [self._answer(question, document, validators) for question in questions]

    @property
    def _language(self) -> Language:
        return next((each for each in _LANGUAGES if getattr(self, each) is not None), "select")

    @property
    def _request(self) -> str:
        return " ".join([self.url, *self.headers.values()])

    def _fetch(self, questions: Sequence[Question], context: Context) -> outbound.Response:
        first = questions[0]
        url = placeholders.fill(self.url, first, lambda text: quote(text, safe=""), context)
        # Encoding doesn't help here: many servers decode a path before they resolve its dots.
        if _dot_segments(url) > _dot_segments(self.url):
            raise CheckError("This fact's address or arguments would climb the URL's path.")
        headers = {
            n: placeholders.fill(v, first, _in_header, context) for n, v in self.headers.items()
        }
        return outbound.get(url, headers | self._conditions(questions), self.timeout_seconds)

    def _conditions(self, questions: Sequence[Question]) -> dict[str, str]:
        """ "Not modified" confirms a value only if we selected it from that very reply."""
        memo = questions[0].memo
        if (
            self.observed_at
            or not memo
            or any(
                question.memo != memo | {"asked": self._identity(question)}
                for question in questions
            )
        ):
            return {}
        return {header: memo[name] for name, header in _VALIDATORS.items() if name in memo}

    def _identity(self, question: Question) -> str:
        asked = Value.of(question.args).digest + repr(question.inputs)
        return fingerprint((self.model_dump_json() + asked).encode())

    def _answer(self, question: Question, document: Document, validators: dict[str, str]) -> Result:
        language = self._language
        try:
            selector = getattr(self, language) or "$"
            found = document.matches(language, selector, question)
            # A list that has shrunk to one item is still a list.
            listed = isinstance(question.value, list) and not isinstance(found[0], list)
            several = len(found) > 1 or (listed and not selects_one(language, selector))
            value = found if several else found[0]
            if self.unordered:
                value = _as_set(value if isinstance(value, list) else found, question.value)
            elif language != "select":
                value = _like(value, question.value)
            date = None
            if self.observed_at:
                date = _source_date(document.matches(language, self.observed_at, question)[0])
        except CheckError as error:
            return error
        except ValueError as error:
            return CheckError(f"The selected value can't be stored. {error}")
        memo = validators | {"asked": self._identity(question)} if validators else None
        return Found(value, date, memo)


def _dot_segments(url: str) -> int:
    return sum(step in (".", "..") for step in re.split(r"[/\\]", unquote(urlsplit(url).path)))


def _in_header(text: str) -> str:
    return re.sub(r"[^ -~]", lambda match: quote(match[0]), text)


def _as_set(items: list[Any], held: Any) -> Any:
    by_digest = {Value.of(item).digest: item for item in items}
    if isinstance(held, list) and by_digest.keys() == {Value.of(item).digest for item in held}:
        return held
    return list(by_digest.values())


def _like(text: Any, held: Any) -> Any:
    """A page has only text, and "8" there isn't a change from a stored 8."""
    if isinstance(text, str) and isinstance(held, int | float):
        with suppress(ValueError):
            if isinstance(number := from_json(text, allow_inf_nan=False), int | float):
                return number
    return text


def _source_date(selected: Any) -> int:
    text = str(selected)
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return round(float(text) * SECOND)
    with suppress(ValueError):
        return parse_instant(f"{text}T00:00:00Z" if len(text) == len("2026-03-01") else text)
    if (instant := outbound.http_date(text)) is not None:
        return instant
    raise CheckError("The selected date isn't a day, a time with a zone, or Unix seconds.")
