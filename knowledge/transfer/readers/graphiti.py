"""Graphiti's edges, each a sentence with the span in which it held."""

from knowledge import clock
from knowledge.requests import FactWrite
from knowledge.rules.times import to_datetime
from knowledge.transfer.readers.common import (
    NOTE_LENGTH,
    Fields,
    Records,
    Source,
    identifier,
    memory,
    words,
)

_NO_GROUP = ("_", "\\_")  # On FalkorDB. Elsewhere it is empty.


def recognises(row: Fields) -> bool:
    return "fact" in row


def read(source: Source) -> Records:
    def convert(row: Fields) -> list[FactWrite]:
        *starts, invalidated, superseded = (
            source.dates.moment(row.get(name), name)
            for name in ("valid_at", "reference_time", "created_at", "invalid_at", "expired_at")
        )
        # It may have been ingested long after it was said, or be about something still to come.
        now = to_datetime(clock.now())
        seen = min((each for each in starts if each and each <= now), default=None)
        group = row.get("group_id")
        return [
            memory(
                text=words(row, "fact"),
                subject=None if group in _NO_GROUP else identifier(group),
                source="import:graphiti",
                observed_at=seen,
                # A fixed end and no ttl, which each confirmation would start again.
                valid_until=min(filter(None, (invalidated, superseded)), default="never"),
                note=str(row.get("name") or "")[:NOTE_LENGTH],
            )
        ]

    return source.convert_json(convert)
