"""Reading the date that a source gives for its own data."""

import re
from contextlib import suppress
from typing import Any

from checkers.interface import CheckError
from checkers.outbound import http_date
from knowledge.rules.times import SECOND, parse_instant


def source_date(given: Any) -> int:
    text = str(given)
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return round(float(text) * SECOND)
    with suppress(ValueError):
        return parse_instant(f"{text}T00:00:00Z" if len(text) == len("2026-03-01") else text)
    if (instant := http_date(text)) is not None:
        return instant
    raise CheckError("The source's date isn't a day, a time with a zone, or Unix seconds.")
