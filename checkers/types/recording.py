"""The demo's checker. It asks a recording instead of the world."""

from collections.abc import Sequence
from typing import Literal

from checkers.demo.answers import ANSWERS
from checkers.demo.traces import TRACES, histories
from checkers.interface import CheckError, CheckerType, Context, Found, Question, Result
from knowledge import clock


class RecordingChecker(CheckerType):
    type: Literal["recording"]
    started_at: int

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        return [self._play(question) for question in questions]

    def _play(self, question: Question) -> Result:
        derivation = ANSWERS.get(question.address)
        if derivation and derivation.inputs == list(question.inputs):
            return Found(derivation.compute(*question.inputs.values()))
        for trace in TRACES.values():
            if question.address in histories(trace):
                position = trace.position(clock.now() - self.started_at)
                return Found(trace.value_at(question.address, position))
        return CheckError("The recording has nothing at this address.")
