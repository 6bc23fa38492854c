"""Turning what a check found into an observation."""

from checkers.interface import CheckError, Found, Refuted
from checkers.jobs import Job
from checkers.models import CheckRun
from knowledge.errors import RefusedError
from knowledge.requests import Action, Input, Write
from knowledge.rules.ageing import next_check, stand
from knowledge.rules.times import DAY, NEVER
from knowledge.rules.values import Value
from knowledge.services.actions import apply_action
from knowledge.services.writes import apply_write
from knowledge.store.ledger import Ledger
from knowledge.store.rows import inputs_digest
from knowledge.store.timeline import Timeline

Outcome = CheckRun.Outcome

# Copying this is several times quicker than constructing each write.
_BLANK = Write.model_construct()


def observe(
    ledger: Ledger, timeline: Timeline, job: Job, result: Found | Refuted, started_at: int
) -> Outcome:
    try:
        if isinstance(result, Found):
            outcome = _record_value(ledger, timeline, job, result, started_at)
        else:
            outcome = _record_refutation(ledger, timeline, job, result, started_at)
    except (ValueError, RefusedError) as error:
        raise CheckError(f"The result couldn't be stored. {error}") from None
    timeline.row.asked_at = started_at
    _rest_if_uncured(timeline, job, started_at, ledger.now)
    return outcome


def _record_refutation(
    ledger: Ledger, timeline: Timeline, job: Job, refuted: Refuted, started_at: int
) -> Outcome:
    place = job.row.address._asdict()
    apply_action(
        ledger, "refute", Action.model_construct(**place, observed_at=started_at, note=refuted.why)
    )
    return Outcome.REFUTED


def _record_value(
    ledger: Ledger, timeline: Timeline, job: Job, found: Found, started_at: int
) -> Outcome:
    value = Value.of(found.value)
    write = _BLANK.__copy__()
    vars(write).update(
        job.row.address._asdict(),
        value=value,
        observed_at=_date(job, found, value, started_at),
        inputs=[Input(**i.address._asdict(), digest=i.digest) for i in job.inputs],
    )
    if apply_write(ledger, write).proposal:
        return Outcome.PROPOSED
    if (held := timeline.held()) and held.digest != value.digest:
        return Outcome.OUTDATED
    return Outcome.CHANGED if value.digest != job.row.digest else Outcome.CONFIRMED


def _date(job: Job, found: Found, value: Value, started_at: int) -> int:
    """No later than the check's start, so that a slow check can't displace a newer write."""
    held = job.row.held
    if found.observed_at is None or job.inputs or held is None:
        return started_at
    # A value saved without a time may be any age, so it mustn't outrank a source that differs.
    overrules = held.basis != "source" and held.digest != value.digest
    earliest = held.checked_at if overrules else found.observed_at
    return min(max(found.observed_at, earliest), started_at)


def _rest_if_uncured(timeline: Timeline, job: Job, started_at: int, now: int) -> None:
    """Asking again at once would get the same reply: an old source date, say, or a proposal."""
    held, row = timeline.held(), timeline.row
    timeline.touched = True  # Saving the row also hands it back to the schedule.
    row.rest_until, row.tried_inputs = 0, ""
    written_meanwhile = timeline.before.recorded_at != job.row.recorded_at
    # A stated end is dropped only by a check that starts after it.
    if held is None or written_meanwhile or started_at < held.valid_until <= now:
        return
    life, standing = timeline.kind.lifetime(held.digest), stand(held, timeline.kind, now)
    unbound = [digest for _, digest in held.inputs] != job.input_digests
    if standing.reason or standing.state != "fresh" or unbound:
        span = min(life.fresh_for, held.ttl)
        row.rest_until = now + (DAY if span >= NEVER else span)
        row.tried_inputs = inputs_digest(job.input_digests) if job.inputs else ""
    elif next_check(held, life) <= now:
        row.rest_until = standing.moments.stale_at
