"""Jobs of `agent` checkers, which agents claim and report on under a lease."""

from typing import Literal, Self

from pydantic import Field, model_validator

from checkers.asking import Asker
from checkers.claiming import LEASE_MARGIN, Claim, claim, release, waiting
from checkers.interface import CheckError, Found, Refuted, Result
from checkers.jobs import Job, jobs_for
from checkers.observing import Outcome
from checkers.registry import definition_of
from checkers.reporting import report
from knowledge import clock
from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError, ForbiddenError, InvalidError
from knowledge.fields import Instant, JsonValue, Name, Note, Strict, Subject
from knowledge.models import Checker, Recheck
from knowledge.models.policy import AGENT
from knowledge.reads.listing import visible_subjects
from knowledge.reads.lookup import examine, judge_now
from knowledge.reads.views import view
from knowledge.rules.times import format_instant, parse_duration
from knowledge.rules.values import Json, fingerprint
from knowledge.services import uses
from knowledge.services.rechecks import queue_scheduled
from knowledge.services.register import find_checker
from knowledge.store.locking import writing_to

_TRIES_AT_ONCE = 200


class Wanted(Strict):
    checker: Name | None = None
    """Only this agent checker's jobs. Left out, any."""
    limit: int = Field(default=1, ge=1, le=50)
    subject: Subject | None = None
    """This subject's jobs as well as the shared ones. Left out, the token's own subject."""
    all_subjects: bool = False
    """Every subject's jobs. Needs the admin scope."""


class Finding(Strict):
    lease: str = Field(max_length=200, pattern=r"^[0-9a-f.]+$")
    result: Literal["value", "confirmed", "refuted", "error"]
    """value: here is what the source says. confirmed: it says the same. refuted: the stored value
    is false, and there is no other. error: you couldn't find out."""
    value: JsonValue = None
    observed_at: Instant | None = None
    """The source's own date, if it has one."""
    note: Note = ""
    """Why it is false, or what went wrong."""

    @model_validator(mode="after")
    def _value_with_value(self) -> Self:
        if (self.result == "value") != (self.value is not None):
            raise ValueError('Give a value with the result "value", and with no other.')
        return self


def claim_jobs(actor: Actor, wanted: Wanted) -> list[Json]:
    actor.require(Scope.WRITE)
    subjects = visible_subjects(actor, wanted.subject, wanted.all_subjects)
    if actor.subject:
        subjects = [actor.subject]  # It may only read the shared one.
    checkers = _open_to(actor, wanted.checker)
    uses.flush_rechecks()
    queue_scheduled()  # So that agents get their jobs even while no worker runs.
    polled = Checker.objects.filter(pk__in=[each.pk for each in checkers])
    # Finding none of this subject's in a long queue is slow, so that is done without the lock.
    checkers = [each for each in checkers if waiting(each, clock.now(), 1, subjects)]
    lent: list[Json] = []
    with writing_to(actor.space_id):
        polled.update(polled_at=clock.now())
        # In turns, so that one checker's long queue doesn't hide the others'.
        for _ in range(_TRIES_AT_ONCE):
            if not checkers or len(lent) == wanted.limit:
                break
            checker = checkers.pop(0)
            if claimed := claim(actor.space_id, checker.pk, subjects=subjects):
                lent += [_lend(actor, claimed, job) for job in claimed.jobs]
                checkers.append(checker)
    return lent


def report_job(actor: Actor, finding: Finding) -> Json:
    actor.require(Scope.WRITE)
    with writing_to(actor.space_id):
        claimed, asked = _reopen(actor, finding.lease)
        [job] = claimed.jobs
        outcome: Outcome | None = None
        if asked == _asked(claimed, job):
            result = Asker([]).screen(_result(finding, job))
            outcome = report(claimed, [[(job, result)]], by=actor.name).get(job.row.id)
        else:
            release(claimed.lease, [job.row.id])
            Recheck.objects.filter(pk=job.row.id).update(not_before=clock.now())
    if outcome is None:
        raise ConflictError(
            "The fact, its inputs or its checker changed while you were checking, so nothing was "
            "recorded. Claim again."
        )
    return view(examine(actor, job.row.address)[1]) | {"outcome": outcome.value}


def _open_to(actor: Actor, name: str | None) -> list[Checker]:
    if name is None:
        checkers = Checker.objects.filter(space_id=actor.space_id, type=AGENT).order_by("?")
        return [each for each in checkers if _admits(each, actor)]
    checker = find_checker(actor, name)
    if not checker.by_agents:
        raise InvalidError(f"{name} is of type {checker.type}, which workers run.", "checker")
    if not _admits(checker, actor):
        raise ForbiddenError(f"{name} lists the tokens that may claim its jobs, and not this one.")
    return [checker]


def _admits(checker: Checker, actor: Actor) -> bool:
    return not checker.settings["tokens"] or actor.name in checker.settings["tokens"]


def _lend(actor: Actor, claimed: Claim, job: Job) -> Json:
    # The lease carries what the report will need, and is only ever compared whole with this copy.
    lease = f"{job.row.id}.{claimed.started_at}.{_asked(claimed, job)}.{claimed.lease}"
    ends = claimed.started_at + parse_duration(claimed.definition.timeout)
    # If it is abandoned it rejoins the queue at the back, so that it can't block the rest.
    Recheck.objects.filter(pk=job.row.id).update(lease=lease, not_before=ends + LEASE_MARGIN)
    reading = examine(actor, job.row.address)[1]
    known = {} if reading.hidden else {"value": job.question.value}
    return {
        "lease": lease,
        "lease_ends_at": format_instant(ends),
        "checker": claimed.checker.name,
        "instructions": claimed.checker.settings["instructions"],
        **job.row.address._asdict(),
        "kind": job.row.kind,
        "source": reading.held.source,
        **known,
        "args": job.question.args,
        "inputs": [{**a._asdict(), "value": value} for a, value in job.question.inputs.items()],
    }


def _asked(claimed: Claim, job: Job) -> str:
    parts = (job.row.digest, job.row.check_args, job.input_digests, claimed.definition)
    return fingerprint(repr(parts).encode())


def _reopen(actor: Actor, lease: str) -> tuple[Claim, str]:
    fact_id = lease.partition(".")[0][:18]
    jobs = Recheck.objects.filter(checker__space_id=actor.space_id, checker__type=AGENT)
    mine = jobs.filter(pk=int(fact_id) if fact_id.isdigit() else 0, lease=lease)
    recheck = mine.select_related("checker__space", "fact").first()
    if recheck is None:
        raise ConflictError(
            "This lease is over: it was reported on already, or ran out and passed to another "
            "agent. Nothing was recorded.",
            "lease",
        )
    actor.writable(recheck.fact.subject)
    _open_to(actor, recheck.checker.name)
    _, started_at, asked, _ = lease.split(".")
    found = jobs_for(judge_now(actor.space_id, [recheck.pk]), [recheck.pk])
    checker = recheck.checker
    return Claim(checker, definition_of(checker), lease, int(started_at), [found]), asked


def _result(finding: Finding, job: Job) -> Result:
    if finding.result == "error":
        return CheckError(finding.note or "The agent couldn't find out.")
    if finding.result == "refuted":
        return Refuted(finding.note)
    return Found(finding.value.data if finding.value else job.question.value, finding.observed_at)
