"""Ending claimed jobs. An observation and the end of its job are one transaction."""

import random
from collections.abc import Collection, Iterator
from typing import NamedTuple

from checkers import health
from checkers.claiming import Claim, release
from checkers.interface import CheckError, Found, Refuted, Result, SourceDownError
from checkers.jobs import Job
from checkers.observing import Outcome, observe
from knowledge import sql
from knowledge.accounts.actors import Actor, Scope
from knowledge.models import Checker
from knowledge.rules.times import DAY
from knowledge.rules.values import Value
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.rows import to_json
from knowledge.store.timeline import Timeline

Reply = list[tuple[Job, Result]]  # All that one request settled.


class _Leased(NamedTuple):
    requested_at: int
    failures: int


class _Ended(NamedTuple):
    job: Job
    result: Result
    outcome: Outcome


def report(
    claim: Claim, replies: list[Reply], under_way: Collection[Job] = (), by: str = ""
) -> dict[int, Outcome]:
    """Record these, and hand back the rest of the claim except what is `under_way`."""
    space = claim.checker.space
    actor = Actor(space.pk, space.name, "checker", by or claim.checker.name, Scope.WRITE)
    with open_ledger(actor) as ledger:
        # A job whose lease has passed to another worker is theirs, so no evidence is doubled.
        leased = _still_leased(claim)
        checker = Checker.objects.filter(pk=claim.checker.pk).first()
        ended: list[list[_Ended]] = []
        if checker and checker.settings == claim.checker.settings:
            ours = [job for reply in replies for job, _ in reply if job.row.id in leased]
            ledger.by_id({row.id for job in ours for row in (job.row, *job.inputs)})
            ended = [list(_record(ledger, claim, reply, leased)) for reply in replies]
            exchanges = [_exchange(each, leased) for each in ended if each]
            health.note_exchanges(checker, exchanges, claim.checker.probes > 0, ledger.now)
            _close([each for reply in ended for each in reply], claim, checker, leased, ledger.now)
        release(claim.lease, leased.keys() - {job.row.id for job in under_way})
    return {each.job.row.id: each.outcome for reply in ended for each in reply}


def _still_leased(claim: Claim) -> dict[int, _Leased]:
    test, ids = sql.among([job.row.id for job in claim.jobs])
    query = f"""
        SELECT fact_id, requested_at, failures FROM knowledge_recheck
        WHERE fact_id {test} AND lease = %s
    """
    return {found[0]: _Leased(*found[1:]) for found in sql.many_rows(query, [ids, claim.lease], 3)}


def _record(
    ledger: Ledger, claim: Claim, reply: Reply, leased: Collection[int]
) -> Iterator[_Ended]:
    for job, result in reply:
        if job.row.id not in leased:
            continue
        [timeline] = ledger.by_id([job.row.id])
        if _asks_otherwise(ledger, timeline, job, claim.checker):
            continue
        try:
            if isinstance(result, CheckError):
                raise result
            yield _Ended(job, result, observe(ledger, timeline, job, result, claim.started_at))
        except CheckError as error:
            yield _Ended(job, error, Outcome.FAILED)


def _asks_otherwise(ledger: Ledger, timeline: Timeline, job: Job, checker: Checker) -> bool:
    """During its check it was pinned, or its checker, arguments or inputs became other ones."""
    row = timeline.row
    inputs = ledger.by_id([each.id for each in job.inputs]) if job.inputs else []
    return (
        (row.checker_name(ledger.catalog.kinds), row.check_args)
        != (checker.name, job.row.check_args)
        or row.inputs != job.row.inputs
        or [each.row.digest for each in inputs] != job.input_digests
    )


def _exchange(reply: list[_Ended], leased: dict[int, _Leased]) -> health.Exchange:
    errors = [each.result for each in reply if isinstance(each.result, CheckError)]
    if len(errors) < len(reply):
        return health.Exchange(None, is_retry=False)
    return health.Exchange(errors[0], all(leased[each.job.row.id].failures for each in reply))


def _close(
    ended: list[_Ended], claim: Claim, checker: Checker, leased: dict[int, _Leased], now: int
) -> None:
    """Log each run. Drop its job from the queue and from `leased`, or set its next try."""
    # One draw for all, so that facts which share a request are retried in one as well.
    jitter = random.uniform(1, 1.2)
    runs, memos, retries, done = [], [], [], []
    for job, result, outcome in ended:
        fact_id, words = job.row.id, result.why if isinstance(result, Refuted) else ""
        requested_at, failures = leased[fact_id]
        if isinstance(result, CheckError):
            # On a budget, a fact that always fails would otherwise spend 24 checks a day.
            pause = (
                health.backoff(3 * failures, 30 * DAY)
                if checker.budget
                else health.backoff(failures)
            )
            words, again = str(result), now + int(pause * jitter)
            if isinstance(result, SourceDownError):
                probed = checker.paused_until if checker.probes else again
                again = max(probed, now + result.retry_after)
            retries.append((again, failures + 1, words, fact_id))
        elif requested_at > claim.started_at:
            # Someone who asked while the check was under way wants one that starts after that.
            retries.append((now, 0, "", fact_id))
        else:
            done.append(fact_id)
            del leased[fact_id]
        if isinstance(result, Found) and _has_new_memo(job, result, outcome):
            memos.append((fact_id, Value.of(result.value).digest, to_json(result.memo or {})))
        runs.append((checker.pk, fact_id, claim.started_at, outcome.value, words))

    sql.insert("checkers_checkrun", "checker_id, fact_id, started_at, outcome, error", runs)
    sql.insert(
        "checkers_memo",
        "fact_id, digest, content",
        memos,
        "ON CONFLICT (fact_id) DO UPDATE SET digest = excluded.digest, content = excluded.content",
    )
    sql.execute_many(
        "UPDATE knowledge_recheck SET not_before = %s, failures = %s, error = %s "
        "WHERE fact_id = %s",
        retries,
    )
    if done:
        test, ids = sql.among(done)
        sql.execute(f"DELETE FROM knowledge_recheck WHERE fact_id {test}", [ids])


def _has_new_memo(job: Job, found: Found, outcome: Outcome) -> bool:
    memo = found.memo or {}
    return memo != job.question.memo or (bool(memo) and outcome != Outcome.CONFIRMED)
