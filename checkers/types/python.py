"""The `python` checker: call a function with the question, in a process of its own."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import field_validator

from checkers.environments import RunsCode, environment
from checkers.hosting import hosted
from checkers.interface import CheckError, Context, Question, Result
from knowledge.fields import Note


class PythonChecker(RunsCode):
    type: Literal["python"]
    function: Note
    """A dotted path such as shop.checks.price, or an entry point in stilltrue.checkers."""

    @field_validator("function")
    @classmethod
    def _is_a_name(cls, function: str) -> str:
        if not re.fullmatch(r"\w[\w.-]*(:[\w.]+)?", function):
            raise ValueError("Give a dotted path such as shop.checks.price, or an entry point.")
        return function

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        [question] = questions
        env = environment(self.env, question, context)
        try:
            with hosted(self.function, self.timeout_seconds, env, self.directory) as host:
                result = host.call(question)
                context.saw(host.said)
                if host.errors:
                    context.saw(host.errors)
        except TimeoutError:
            raise CheckError(
                f"The function didn't return within {self.timeout}, and was stopped."
            ) from None
        return [result]
