"""What a checker type is given, and what it returns."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

from pydantic import Field, field_validator

from knowledge.fields import DurationText, Strict
from knowledge.rules.addresses import Address
from knowledge.rules.times import SECOND, parse_duration

MAX_CONCURRENCY = 16


class Context(Protocol):
    """What a check may ask of whoever runs it."""

    def secret(self, name: str) -> str:
        """It is then kept out of this check's values, errors and shown responses."""

    def saw(self, response: str | bytes) -> None:
        """What the source said, for someone who is trying the checker out."""


class Question(NamedTuple):
    address: Address
    value: Any
    args: dict[str, Any]
    inputs: dict[Address, Any]  # For an answer, its inputs' values of today.
    memo: dict[str, str]  # From the last check that found this value.


class Found(NamedTuple):
    value: Any
    observed_at: int | None = None  # The source's own date.
    memo: dict[str, str] | None = None


class Refuted(NamedTuple):
    """The value is false, and there is no other."""

    why: str = ""


class CheckError(Exception):
    """This check failed, which says nothing about the fact. People read the message."""


class SourceDownError(CheckError):
    """Other facts would fail as well. `retry_after` is a pause that the source has asked for."""

    def __init__(self, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


Result = Found | Refuted | CheckError


class CheckerType(Strict):
    """A checker's settings, and how to check with them."""

    longest_timeout: ClassVar[str] = "10m"

    type: str
    timeout: DurationText = "10s"
    """For one whole check."""
    concurrency: int = Field(default=4, ge=1, le=MAX_CONCURRENCY)
    """Requests at once, across all workers."""
    checks_per_day: int | None = Field(default=None, ge=1, le=10**9)
    """A budget, spent where it prevents the most wrong answers. Left out, facts are checked as
    they age."""

    @field_validator("timeout")
    @classmethod
    def _bounded(cls, timeout: str) -> str:
        if parse_duration(timeout) > parse_duration(cls.longest_timeout):
            raise ValueError(f"A timeout is at most {cls.longest_timeout}.")
        return timeout

    @classmethod
    def policy_file_only(cls, settings: dict[str, Any]) -> bool:
        """Whether these unchecked settings could run code, or reach more than the network."""
        return True

    @cached_property
    def timeout_seconds(self) -> float:
        return parse_duration(self.timeout) / SECOND

    @abstractmethod
    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        """One result for each question, within the timeout. Raise CheckError to fail them all."""

    def shared_by(self) -> set[str] | None:
        """Facts alike in these of subject, entity, key and args are checked together.

        With None, `check` is given one question at a time.
        """
        return None

    def secret_names(self) -> set[str]:
        return set()

    def shown(self) -> dict[str, Any]:
        """The settings as they may appear in replies, on pages and in the audit log."""
        return self.model_dump(mode="json", exclude_none=True)
