"""What a checker type is given, and what it returns."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from pydantic import Field, field_validator

from knowledge.fields import DurationText, Strict
from knowledge.rules.addresses import Address
from knowledge.rules.times import MINUTE, SECOND, parse_duration

MAX_CONCURRENCY = 16

SecretReader = Callable[[str], str]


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


class CheckError(Exception):
    """Says nothing about the fact. `retry_after` is a pause that the source has asked for."""

    def __init__(self, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


Result = Found | Refuted | CheckError


class CheckerType(Strict):
    """A checker's settings, and how to check with them."""

    # Set for types that can run code or reach more than the network.
    policy_file_only: ClassVar[bool] = False

    type: str
    timeout: DurationText = "10s"
    concurrency: int = Field(default=4, ge=1, le=MAX_CONCURRENCY)
    checks_per_day: int | None = Field(default=None, ge=1, le=10**9)

    @field_validator("timeout")
    @classmethod
    def _bounded(cls, timeout: str) -> str:
        if parse_duration(timeout) > 10 * MINUTE:
            raise ValueError("A timeout is at most 10m.")
        return timeout

    @property
    def timeout_seconds(self) -> float:
        return parse_duration(self.timeout) / SECOND

    @abstractmethod
    def check(self, questions: Sequence[Question], secret: SecretReader) -> list[Result]:
        """One result for each question. Raise CheckError to fail them all."""

    def shared_by(self) -> set[str] | None:
        """Facts alike in these of subject, entity, key and args are checked together."""
        return None

    def secret_names(self) -> set[str]:
        return set()

    def shown(self) -> dict[str, Any]:
        """The settings as they may appear in replies and in the audit log."""
        return self.model_dump(mode="json", exclude_none=True)
