"""Recording what a check found. The observation and the end of the job are one transaction."""

import random

from checkers.claiming import Claim, Job
from checkers.models import CheckRun, Memo
from checkers.types.base import CheckError, Found, Result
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
        ids = [job.row.id for job in claim.jobs]
        leased = {each.pk: each for each in Recheck.objects.filter(pk__in=ids, lease=claim.lease)}
        timelines = dict(zip(ids, ledger.by_id(ids), strict=True))
        runs, done = [], []
        for job, result in zip(claim.jobs, results, strict=True):
            recheck, timeline = leased.get(job.row.id), timelines[job.row.id]
            if recheck is None:
                continue
            run = CheckRun(checker=checker, fact_id=job.row.id, started_at=claim.started_at)
            try:
                if timeline.row.checker_name(ledger.catalog.kinds) == checker.name:
                    run.outcome = _observe(ledger, claim, job, result)
                    runs.append(run)
            except CheckError as error:
                run.outcome, run.error = CheckRun.Outcome.FAILED, str(error)
                runs.append(run)
                _back_off(recheck, error, ledger.now)
            else:
                _rest_if_uncured(timeline, job, ledger.now)
                done.append(recheck.pk)
        CheckRun.objects.bulk_create(runs)
        _close(done, claim.started_at)


def _observe(ledger: Ledger, claim: Claim, job: Job, result: Result) -> CheckRun.Outcome:
    """Stamped with the check's start, so that a slow check can't displace a newer write."""
    if isinstance(result, CheckError):
        raise result
    place = job.row.address._asdict()
    try:
        if not isinstance(result, Found):
            refutation = Action.model_construct(**place, observed_at=claim.started_at)
            apply_action(ledger, "refute", refutation)
            return CheckRun.Outcome.REFUTED
        value = Value.of(result.value)
        stated = claim.started_at if result.observed_at is None else result.observed_at
        inputs = [Input.model_construct(**i.address._asdict(), digest=i.digest) for i in job.inputs]
        write = Write.model_construct(
            **place,
            value=value,
            observed_at=claim.started_at if inputs else min(stated, claim.started_at),
            inputs=inputs,
        )
        outcome = apply_write(ledger, write)
    except (ValueError, RefusedError) as error:
        raise CheckError(f"The result couldn't be stored. {error}") from None
    _keep_memo(job, value.digest, result.memo or {})
    if outcome.proposal:
        return CheckRun.Outcome.PROPOSED
    return (
        CheckRun.Outcome.CONFIRMED if value.digest == job.row.digest else CheckRun.Outcome.CHANGED
    )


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


def _back_off(recheck: Recheck, error: CheckError, now: int) -> None:
    delay = min(FIRST_RETRY * 2 ** min(recheck.failures, 20), LONGEST_RETRY)
    recheck.not_before = now + max(int(delay * random.uniform(1, 1.2)), error.retry_after)
    recheck.failures += 1
    recheck.error, recheck.lease, recheck.leased_until = str(error), "", 0
    recheck.save()
    if error.retry_after:
        until = now + error.retry_after
        Checker.objects.filter(pk=recheck.checker_id, paused_until__lt=until).update(
            paused_until=until
        )


def _close(done: list[int], started_at: int) -> None:
    finished = Recheck.objects.filter(pk__in=done)
    # Someone who asked while the check was under way wants one that starts after their asking.
    if finished.filter(requested_at__lte=started_at).delete()[0] < len(done):
        finished.update(lease="", leased_until=0, failures=0, error="")
