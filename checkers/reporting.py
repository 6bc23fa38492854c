"""Recording what a check found. The observation and the end of the job are one transaction."""

import random

from checkers.claiming import Claim, Job, release
from checkers.interface import CheckError, Found, Result, SourceDownError
from checkers.models import CheckRun, Memo
from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import RefusedError
from knowledge.models import Checker, Recheck
from knowledge.requests import Action, Input, Write
from knowledge.rules.ageing import next_check, stand
from knowledge.rules.times import DAY, HOUR, NEVER, SECOND
from knowledge.rules.values import Value
from knowledge.services.actions import apply_action
from knowledge.services.writes import apply_write
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.timeline import Timeline

FIRST_RETRY = 5 * SECOND
LONGEST_RETRY = HOUR


def report(claim: Claim, results: list[Result]) -> None:
    checker = claim.checker
    actor = Actor(checker.space_id, checker.space.name, "checker", checker.name, Scope.WRITE)
    with open_ledger(actor) as ledger:
        # A job whose lease has passed to another worker is theirs, so no evidence is doubled.
        ours = Recheck.objects.filter(pk__in=[job.row.id for job in claim.jobs], lease=claim.lease)
        leased = ours.in_bulk()
        timelines = dict(zip(leased, ledger.by_id(leased), strict=True))
        redefined = Checker.objects.get(pk=checker.pk).settings != checker.settings
        # One draw for all, so that facts which share a request are retried in one as well.
        jitter = random.uniform(1, 1.2)
        runs, done = [], []
        for job, result in zip(claim.jobs, results, strict=True):
            timeline = timelines.get(job.row.id)
            if timeline is None or redefined or _asks_otherwise(ledger, timeline, job, checker):
                continue
            run = CheckRun(checker=checker, fact_id=job.row.id, started_at=claim.started_at)
            runs.append(run)
            try:
                run.outcome = _observe(ledger, timeline, claim, job, result)
            except CheckError as error:
                run.outcome, run.error = CheckRun.Outcome.FAILED, str(error)
                _back_off(leased[job.row.id], error, ledger.now, jitter)
                continue
            _rest_if_uncured(timeline, job, ledger.now)
            # Someone who asked while the check was under way wants one that starts after that.
            if leased[job.row.id].requested_at == job.requested_at:
                done.append(job.row.id)
        CheckRun.objects.bulk_create(runs)
        if Recheck.objects.filter(pk__in=done).delete()[0] < len(leased):
            release(ours)


def _asks_otherwise(ledger: Ledger, timeline: Timeline, job: Job, checker: Checker) -> bool:
    """It was pinned, or given another checker or other arguments, during its check."""
    asked_now = timeline.row.checker_name(ledger.catalog.kinds), timeline.row.check_args
    return asked_now != (checker.name, job.row.check_args)


def _observe(
    ledger: Ledger, timeline: Timeline, claim: Claim, job: Job, result: Result
) -> CheckRun.Outcome:
    if isinstance(result, CheckError):
        raise result
    place = job.row.address._asdict()
    try:
        if not isinstance(result, Found):
            refutation = Action.model_construct(**place, observed_at=claim.started_at)
            apply_action(ledger, "refute", refutation)
            return CheckRun.Outcome.REFUTED
        value = Value.of(result.value)
        write = Write.model_construct(
            **place,
            value=value,
            observed_at=_date(claim, job, result, value),
            inputs=[
                Input.model_construct(**i.address._asdict(), digest=i.digest) for i in job.inputs
            ],
        )
        outcome = apply_write(ledger, write)
    except (ValueError, RefusedError) as error:
        raise CheckError(f"The result couldn't be stored. {error}") from None
    _keep_memo(job, value.digest, result.memo or {})
    if outcome.proposal:
        return CheckRun.Outcome.PROPOSED
    if (held := timeline.held()) and held.digest != value.digest:
        return CheckRun.Outcome.OUTDATED
    changed = value.digest != job.row.digest
    return CheckRun.Outcome.CHANGED if changed else CheckRun.Outcome.CONFIRMED


def _date(claim: Claim, job: Job, found: Found, value: Value) -> int:
    """No later than the check's start, so that a slow check can't displace a newer write."""
    held = job.row.held
    if found.observed_at is None or job.inputs or held is None:
        return claim.started_at
    # A value saved without a time may be any age, so it mustn't outrank a source that differs.
    overrules = held.basis != "source" and held.digest != value.digest
    earliest = held.checked_at if overrules else found.observed_at
    return min(max(found.observed_at, earliest), claim.started_at)


def _keep_memo(job: Job, digest: str, content: dict[str, str]) -> None:
    if content != job.question.memo or (content and digest != job.row.digest):
        Memo(fact_id=job.row.id, digest=digest, content=content).save()


def _rest_if_uncured(timeline: Timeline, job: Job, now: int) -> None:
    """Asking again at once would get the same reply: an old source date, say, or a proposal."""
    held, row = timeline.held(), timeline.row
    timeline.touched = True  # Saving the row also hands it back to the schedule.
    row.rest_until = 0
    written_meanwhile = timeline.before.recorded_at != job.row.recorded_at
    if held is None or written_meanwhile:
        return
    life, standing = timeline.kind.lifetime(held.digest), stand(held, timeline.kind, now)
    if standing.reason or standing.state != "fresh":
        span = min(life.fresh_for, held.ttl)
        row.rest_until = now + (DAY if span >= NEVER else span)
    elif next_check(held, life) <= now:
        row.rest_until = standing.moments.stale_at


def _back_off(recheck: Recheck, error: CheckError, now: int, jitter: float) -> None:
    retry_after = error.retry_after if isinstance(error, SourceDownError) else 0
    delay = min(FIRST_RETRY * 2 ** min(recheck.failures, 20), LONGEST_RETRY)
    recheck.not_before = now + max(int(delay * jitter), retry_after)
    recheck.failures += 1
    recheck.error, recheck.lease, recheck.leased_until = str(error), "", 0
    recheck.save()
    if retry_after:
        until = now + retry_after
        Checker.objects.filter(pk=recheck.checker_id, paused_until__lt=until).update(
            paused_until=until
        )
