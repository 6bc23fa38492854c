"""Instants and durations. Both are whole microseconds, so comparisons are exact everywhere."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

import durationpy

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 365 * DAY

# Stand-ins for the two ends of time that fit a 64-bit column and survive min() and max().
NEVER = 2**62
ALWAYS = -NEVER

LONGEST_DURATION = 1000 * YEAR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_UNITS = (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1000), ("us", 1))
_WORDS = (("year", YEAR), ("day", DAY), ("hour", HOUR), ("minute", MINUTE))


def after(instant: int, duration: int) -> int:
    return NEVER if duration >= NEVER else instant + duration


def times(duration: int, factor: float) -> int:
    """A multiple of a duration; any multiple of never is never."""
    return NEVER if duration >= NEVER else max(1, round(duration * factor))


def to_datetime(instant: int) -> datetime:
    return _EPOCH + instant * _TICK


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK


def parse_instant(text: object) -> int:
    example = "such as 2026-03-01T05:00:00Z"
    try:
        moment = datetime.fromisoformat(text.upper() if isinstance(text, str) else "")
    except ValueError:
        raise ValueError(f"Give an ISO 8601 time, {example}. In a URL, write + as %2B.") from None
    if moment.tzinfo is None:
        raise ValueError(f"This time has no zone. Add Z or an offset, {example}.")
    if not 2 <= moment.year <= 9999 or (moment.year, moment.month, moment.day) == (9999, 12, 31):
        raise ValueError('Give a time from the year 2 to 9999-12-30. For no end, say "never".')
    return from_datetime(moment)


@lru_cache(maxsize=64)  # A view repeats the same few instants.
def format_instant(instant: int) -> str:
    return to_datetime(instant).isoformat()[:-6] + "Z"


def parse_duration(text: object) -> int:
    compact = "".join(text.split()) if isinstance(text, str) else ""
    if compact.lower() == "never":
        return NEVER
    try:
        duration: int = durationpy.from_str(compact) // _TICK
    except ValueError:
        raise ValueError(
            "Give a duration with its unit, such as 30s, 5m, 24h, 90d or 1h30m, or never."
        ) from None
    if not 0 < duration <= LONGEST_DURATION:
        raise ValueError("A duration is above zero and at most 1000y, or never.")
    return duration


def format_duration(duration: int) -> str:
    if duration >= NEVER:
        return "never"
    parts = []
    for unit, size in _UNITS:
        count, duration = divmod(duration, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts)


def span_in_words(duration: int) -> str:
    """Rounded down, in the largest unit that fits twice: "31 hours", not "1 day"."""
    for word, size in _WORDS:
        if duration >= 2 * size:
            return f"{duration // size} {word}s"
    seconds = max(duration, 0) // SECOND
    return "1 second" if seconds == 1 else f"{seconds} seconds"


def ago(duration: int) -> str:
    return "just now" if duration < SECOND else f"{span_in_words(duration)} ago"
