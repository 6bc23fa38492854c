"""The `http` checker: fetch a URL, and select the value from the reply."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, ValidationInfo, field_validator, model_validator

from checkers import outbound, placeholders
from checkers.endpoints import Headers, Url, fill_headers, fill_url
from checkers.interface import CheckError, CheckerType, Context, Found, Question, Result
from checkers.selecting import Document, Language, require_valid
from checkers.source_dates import source_date
from knowledge.fields import Note
from knowledge.rules.values import Value, fingerprint

_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_LANGUAGES: tuple[Language, ...] = ("select", "css", "regex")


class HttpChecker(CheckerType):
    type: Literal["http"]
    url: Url
    """Fetched with GET. May hold {subject}, {entity}, {key}, {args.NAME}, {inputs.KEY} and
    {secret.NAME}."""
    headers: Headers = {}
    """Sent with each request. Write a key as {secret.NAME}."""
    select: Note | None = None
    """JSONPath. With no selector at all, the whole JSON reply is the value."""
    css: Note | None = None
    """A CSS selector. The element's text is the value."""
    regex: Note | None = None
    """A regular expression. The first group is the value, or else the whole match."""
    observed_at: Note | None = None
    """Selects the source's own date, in the same language as the value's selector."""
    absent_on: list[Annotated[int, Field(ge=200, le=499)]] = Field(default=[], fail_fast=True)
    """Statuses that mean "there is none", such as 404."""
    unordered: StrictBool = False
    """The value is a list whose order and repeats don't matter."""
    trust_redirects: StrictBool = False
    """Let css and regex read a page that a temporary redirect leads to."""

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
        return super().shown() | {"headers": placeholders.masked(self.headers)}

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

    @cached_property
    def _language(self) -> Language:
        return next((each for each in _LANGUAGES if getattr(self, each) is not None), "select")

    @property
    def _request(self) -> str:
        return " ".join([self.url, *self.headers.values()])

    def _fetch(self, questions: Sequence[Question], context: Context) -> outbound.Response:
        url = fill_url(self.url, questions[0], context)
        headers = fill_headers(self.headers, questions[0], context)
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

    @cached_property
    def _settings_text(self) -> str:
        return self.model_dump_json()

    def _identity(self, question: Question) -> str:
        asked = Value.of(question.args).digest + repr(question.inputs)
        return fingerprint((self._settings_text + asked).encode())

    def _answer(self, question: Question, document: Document, validators: dict[str, str]) -> Result:
        language = self._language
        try:
            selector = getattr(self, language) or "$"
            value = document.value(language, selector, question, self.unordered)
            date = None
            if self.observed_at:
                date = source_date(document.matches(language, self.observed_at, question)[0])
        except CheckError as error:
            return error
        memo = validators | {"asked": self._identity(question)} if validators else None
        return Found(value, date, memo)
