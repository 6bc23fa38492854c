"""A checker as a whole: backing off, probing a source that is down, and saying so once."""

from collections.abc import Collection
from typing import NamedTuple

from checkers.interface import CheckError, SourceDownError
from knowledge.models import Checker, Event, Recheck
from knowledge.rules.times import HOUR, MINUTE, SECOND
from knowledge.store import events

FAILURES_TO_ALARM = 5
FIRST_RETRY = 5 * SECOND
LONGEST_RETRY = HOUR
LONGEST_PROBE_GAP = 5 * MINUTE
# A source that comes and goes is reported no more often than this.
QUIET_AFTER_ALARM = 15 * MINUTE

_STATE = ["failures", "error", "probes", "paused_until", "told_failing", "told_at"]


class Exchange(NamedTuple):
    """How one request went. It has an error only if it settled none of its facts."""

    error: CheckError | None
    is_retry: bool


def backoff(failures: int, longest: int = LONGEST_RETRY) -> int:
    return int(min(FIRST_RETRY * 2 ** min(failures, 20), longest))


def note_exchanges(
    checker: Checker, exchanges: Collection[Exchange], was_probe: bool, now: int
) -> None:
    before = [getattr(checker, name) for name in _STATE]
    was_down = checker.probes > 0
    for error, is_retry in exchanges:
        if error is None:
            checker.failures, checker.error, checker.probes = 0, "", 0
        # A fact that goes on failing while others work says nothing about the source.
        elif checker.failures or not is_retry:
            checker.failures, checker.error = checker.failures + 1, str(error)
            if not isinstance(error, SourceDownError):
                checker.probes = 0
            elif checker.failures >= FAILURES_TO_ALARM and (was_probe or not checker.probes):
                _pause(checker, now + backoff(checker.probes, LONGEST_PROBE_GAP))
                checker.probes += 1
        if isinstance(error, SourceDownError) and error.retry_after:
            _pause(checker, now + error.retry_after)
    if was_down and not checker.probes:
        outage = Recheck.objects.filter(checker=checker, failures__gt=0, not_before__gt=now)
        outage.update(not_before=now)
    _tell(checker, now, worked=any(error is None for error, _ in exchanges))
    if before != [getattr(checker, name) for name in _STATE]:
        checker.save(update_fields=_STATE)


def _pause(checker: Checker, until: int) -> None:
    checker.paused_until = max(checker.paused_until, until)


def _tell(checker: Checker, now: int, *, worked: bool) -> None:
    named = {"checker": checker.name}
    if checker.told_failing and worked and not checker.failures:
        checker.told_failing = False
        events.add(checker.space_id, now, [events.News(Event.Type.CHECKER_RECOVERED, named)])
    may_alarm = not checker.told_failing and now - checker.told_at >= QUIET_AFTER_ALARM
    if may_alarm and checker.failures >= FAILURES_TO_ALARM:
        checker.told_failing, checker.told_at = True, now
        news = events.News(Event.Type.CHECKER_FAILING, named | {"error": checker.error})
        events.add(checker.space_id, now, [news])
