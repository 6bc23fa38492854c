"""The `command` checker: run a program with the fact on its input, and read the result."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import PurePath
from typing import Any, Literal

from pydantic import Field, field_validator

from checkers import placeholders
from checkers.comparing import like_held
from checkers.environments import RunsCode, environment
from checkers.interface import (
    CheckError,
    Context,
    Found,
    Question,
    Refuted,
    Result,
    SourceDownError,
)
from checkers.processes import Child, how_it_ended
from checkers.selecting import Document
from checkers.source_dates import source_date
from knowledge.fields import Note

# For these, the first argument that isn't an option is itself a program.
_RUNS_ITS_ARGUMENT = re.compile(r"(ba|da|k|z|fi)?sh|python[\d.]*|node|perl|ruby|php|g?awk|env|sudo")


class CommandChecker(RunsCode):
    type: Literal["command"]
    command: list[Note] = Field(min_length=1)
    """The program, then its arguments, which may hold placeholders. No shell reads them."""
    output: Literal["result", "json", "text"] = "result"
    """What it prints: a result such as {"value": 8}, or just the value as JSON or as text."""

    @field_validator("command")
    @classmethod
    def _placeholders_are_data(cls, command: list[str]) -> list[str]:
        program, *arguments = command
        if placeholders.secrets_in(" ".join(command)):
            raise ValueError("Other users can see a command's arguments. Put the secret in env.")
        code = [program]
        if _RUNS_ITS_ARGUMENT.fullmatch(PurePath(program).name):
            code += [each for each in arguments if not each.startswith("-")][:1]
        if placeholders.names_in(" ".join(code)):
            raise ValueError(
                "A placeholder can't be part of the program or its script. Pass it as a later "
                "argument, or read it from standard input."
            )
        for argument in arguments:
            if argument.startswith("-") and placeholders.names_in(argument.partition("=")[0]):
                raise ValueError(
                    "A placeholder can't be part of an option's name. Write --name={key}, or "
                    "give it as an argument of its own."
                )
        return command

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        [question] = questions
        printed = self._run(question, context)
        if self.output == "text":
            text = printed.decode(errors="replace").strip()
            return [Found(like_held(text, question.value))]
        try:
            data = Document(printed).data
        except CheckError:
            raise CheckError(
                "The command's output isn't JSON. If it is the value itself, set output: text."
            ) from None
        return [Found(data) if self.output == "json" else _result(data)]

    def _run(self, question: Question, context: Context) -> bytes:
        ends = time.monotonic() + self.timeout_seconds
        env = environment(self.env, question, context)
        with closing(Child(self._filled(question), env, self.directory)) as child:
            try:
                printed = child.run(_fact(question), ends)
                status = child.status(ends)
            except TimeoutError:
                late = "The command" if child.alive else "Something that the command started"
                raise CheckError(
                    f"{late} was still running after {self.timeout}, and was stopped."
                    + child.last_words()
                ) from None
        context.saw(printed)
        if child.errors:
            context.saw(child.errors)
        if status:
            raise CheckError(f"The command {how_it_ended(status)}.{child.last_words()}")
        if not printed.strip():
            raise CheckError(f"The command printed nothing.{child.last_words()}")
        return printed

    def _filled(self, question: Question) -> list[str]:
        filled = [placeholders.fill(each, question, str) for each in self.command]
        for template, argument in zip(self.command, filled, strict=True):
            if template == "--":
                break
            if argument.startswith("-") and not template.startswith("-"):
                raise CheckError(
                    f"For this fact {template} starts with a dash, so it could be taken for an "
                    'option. Put "--" before it in the command, if the program accepts that.'
                )
        return filled


def _fact(question: Question) -> bytes:
    inputs = [{**address._asdict(), "value": value} for address, value in question.inputs.items()]
    fact = {"value": question.value, "args": question.args, "inputs": inputs}
    return json.dumps(question.address._asdict() | fact).encode() + b"\n"


def _result(printed: Any) -> Result:
    """A field too many is refused: a misspelt date would otherwise pass for a fresh value."""
    if isinstance(printed, dict):
        date = printed.pop("observed_at", None)
        observed_at = None if date is None else source_date(date)
        match list(printed.items()):
            case [("value", value)]:
                return Found(value, observed_at)
            case [("absent", True)]:
                return Found(None, observed_at)
            case [("refuted", str(why))]:
                return Refuted(why)
            case [("source_down", str(why))]:
                return SourceDownError(why)
    return CheckError(
        'The command must print one of {"value": ...}, {"absent": true}, {"refuted": "why"} and '
        '{"source_down": "why"}. If it prints just the value, set output: json.'
    )
