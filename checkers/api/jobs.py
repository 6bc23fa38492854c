"""The routes by which agents do rechecks."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse

from checkers import lending
from checkers.models import CheckRun
from knowledge.accounts.actors import Scope
from knowledge.api import schemas
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import Strict


class JobInput(schemas.Address):
    value: Any


class Job(schemas.Address):
    lease: str
    lease_ends_at: datetime
    checker: str
    instructions: str
    kind: str
    source: str
    value: Any = None
    """The value to check. Missing once a strict one has expired."""
    args: dict[str, Any]
    inputs: list[JobInput]
    """For an answer: what to recompute it from."""


class Jobs(Strict):
    items: list[Job]


class Reported(schemas.View):
    outcome: CheckRun.Outcome


@route("POST", "/rechecks/claim", Scope.WRITE, {200: Jobs}, retried=False)
def claim_rechecks(request: AgentRequest, body: lending.Wanted) -> HttpResponse:
    """Take jobs from agent checkers. Each is yours until its lease ends."""
    return reply({"items": lending.claim_jobs(request.auth, body)})


@route("POST", "/rechecks/report", Scope.WRITE, {200: Reported}, retried=False)
def report_recheck(request: AgentRequest, body: lending.Finding) -> HttpResponse:
    """Say what you found. A lease takes one report: a second is refused, and adds nothing."""
    return reply(lending.report_job(request.auth, body))
