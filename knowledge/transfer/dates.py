"""Times as other tools and spreadsheets write them. What could mean two days isn't guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

from knowledge.errors import InvalidError
from knowledge.transfer.options import Options
from knowledge.transfer.report import Report

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?![\d:./-])")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_WITH_A_TIME = re.compile(r":|\dT\d|\d{9}")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# If a parse depends on which of these fills its gaps, part of the date was missing.
_FILLERS = [datetime.combine(day, time.min) for day in (date(2000, 1, 1), date(2004, 3, 2))]


class Dates:
    def __init__(self, options: Options, report: Report) -> None:
        self._order = options.dates
        self._zone = ZoneInfo(options.timezone) if options.timezone else None
        self._report = report

    def moment(self, given: object, field: str, zone: tzinfo | None = None) -> datetime | None:
        """A bare day counts from its start. `zone` is for a format that fixes its own."""
        if given is None or not (text := str(given).strip()):
            return None
        try:
            moment, zone = self._parse(text, field), zone or self._zone
            if moment.utcoffset() is None and zone is None:
                self._report.notice("Times without a zone are read as UTC. See --timezone.")
            return moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC)
        except ValueError, OverflowError:
            raise InvalidError(
                f"{text[:60]!r} isn't a time that can be read. Write it as 2026-03-01, or as "
                "2026-03-01T05:00:00Z.",
                field,
            ) from None

    def end(self, given: object, field: str, zone: tzinfo | None = None) -> datetime | None:
        """A bare day is valid through its end. The year 9999 is how databases say never."""
        moment = self.moment(given, field, zone)
        if moment is None or moment.year == date.max.year:
            return None
        is_bare = moment.time() == time.min and not _WITH_A_TIME.search(str(given))
        return moment + timedelta(days=1) if is_bare else moment

    def _parse(self, text: str, field: str) -> datetime:
        if _NUMBER.fullmatch(text) and not (len(text) == 8 and text.isdigit()):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if len(text) > 100:
            raise ValueError
        text = _YEAR_LAST.sub(lambda found: self._year_first(found, field), text, count=1)
        # dateutil takes GMT+1 for an hour behind, as POSIX does and nobody who writes it means.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", text)
        one, other = (parser.parse(text, default=each, tzinfos=_offset) for each in _FILLERS)
        if one != other:
            raise ValueError
        return one

    def _year_first(self, found: re.Match[str], field: str) -> str:
        first, second, year = map(int, found.groups())
        order = self._order
        if order is None and first != second and max(first, second) <= 12:
            raise InvalidError(
                f"{found[0]!r} could be day-first or month-first. Say which, with --dates "
                "day-first or --dates month-first.",
                field,
            )
        day_first = order == "day-first" if order else first > 12
        day, month = (first, second) if day_first else (second, first)
        return date(parser.parserinfo().convertyear(year), month, day).isoformat()


def _from_number(number: float) -> datetime:
    """Each unit is known by the range that it has from the 1950s or 1970s to the next century."""
    if 20_000 <= number < 80_000:
        midnight = datetime.combine(_SPREADSHEET_EPOCH, time.min)
        return midnight + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1000):
        if 1e8 <= number / per_second < 5e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError


def _offset(name: str | None, seconds: int | None) -> int | None:
    """An abbreviation such as IST names several zones, so it isn't guessed either."""
    if name and seconds is None:
        raise ValueError
    return seconds
