"""Trying a checker on a real fact. Nothing is recorded."""

import time
from typing import NamedTuple

from checkers.asking import Asker
from checkers.interface import CheckerType, Found, Refuted
from checkers.jobs import jobs_for
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.errors import InvalidError
from knowledge.models.policy import AGENT
from knowledge.reads.lookup import address_of, examine
from knowledge.requests import Place
from knowledge.rules.reading import Reading
from knowledge.rules.times import parse_duration
from knowledge.rules.values import Value

RESPONSE_SHOWN = 4000
LONGEST_TRIAL = "30s"


class Trial(NamedTuple):
    reading: Reading
    response: str
    seconds: float
    outcome: str  # What a real check would have come to.
    value: str = ""  # JSON.
    observed_at: int | None = None
    error: str = ""


def try_checker(actor: Actor, definition: CheckerType, place: Place) -> Trial:
    actor.require_whole_space()
    if definition.type == AGENT:
        raise InvalidError("Only an agent can do this check, so there is nothing to try.", "type")
    judge, reading = examine(actor, address_of(actor, place))
    [job] = jobs_for(judge, [reading.node.id])
    # Someone is waiting for this reply, and so is one of the web server's threads.
    shorter = min(definition.timeout, LONGEST_TRIAL, key=parse_duration)
    asker, started = Asker(Space.objects.get(pk=actor.space_id).secret_names), time.monotonic()
    hasty = definition.model_validate(definition.model_dump() | {"timeout": shorter})
    [result] = asker.ask(hasty, [job.question._replace(memo={})])
    response = asker.response
    shown = response[:RESPONSE_SHOWN] + "…" * (len(response) > RESPONSE_SHOWN)
    trial = Trial(reading, shown, time.monotonic() - started, "failed")
    if isinstance(result, Refuted):
        return trial._replace(outcome="refuted", error=result.why)
    if not isinstance(result, Found):
        return trial._replace(error=str(result))
    try:
        value = Value.of(result.value)
    except ValueError as error:
        return trial._replace(error=f"The result couldn't be stored. {error}")
    outcome = "confirmed" if value.digest == reading.held.digest else "changed"
    return trial._replace(outcome=outcome, value=value.json, observed_at=result.observed_at)
