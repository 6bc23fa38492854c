"""The `agent` checker: a job waits until an agent claims it over the API, and reports."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field

from checkers.interface import MAX_CONCURRENCY, CheckError, CheckerType, Context, Question, Result
from knowledge.fields import DurationText, Note, Part


class AgentChecker(CheckerType):
    longest_timeout: ClassVar[str] = "24h"

    type: Literal["agent"]
    instructions: Note = ""
    """Given to the agent with each job: where to look, and what counts as true."""
    tokens: list[Part] = Field(default=[], max_length=100)
    """The names of the tokens that may claim its jobs. Left empty, any that may write."""
    timeout: DurationText = "5m"
    """How long an agent has to report, before the job is offered to another."""
    concurrency: int = Field(default=MAX_CONCURRENCY, ge=1, le=1000)
    """Jobs that may be claimed at once, by all agents together."""

    @classmethod
    def policy_file_only(cls, settings: dict[str, Any]) -> bool:
        return False

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        raise CheckError("Only an agent can do this check, by claiming it.")
