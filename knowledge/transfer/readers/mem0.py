"""What mem0's `get_all` and `search` return."""

import json
from datetime import UTC

from knowledge.requests import FactWrite
from knowledge.transfer.readers.common import (
    NOTE_LENGTH,
    Fields,
    Records,
    Source,
    either,
    identifier,
    memory,
    words,
)

_KEPT_IN_NOTE = ("id", "agent_id", "run_id", "categories", "metadata")


def recognises(row: Fields) -> bool:
    return "memory" in row


def read(source: Source) -> Records:
    def convert(row: Fields) -> list[FactWrite]:
        if "relationship" in row:
            source.report.notice("Graph relations name no user or time, and are left out.", 1)
            return []
        changed = "updated_at" if either(row, "updated_at") else "created_at"
        details = {name: given for name in _KEPT_IN_NOTE if (given := either(row, name))}
        note = json.dumps(details, ensure_ascii=False) if details else ""
        return [
            memory(
                text=words(row, "memory"),
                subject=_subject(row),
                source="import:mem0",
                observed_at=source.dates.moment(either(row, changed), changed),
                valid_until=source.dates.end(
                    either(row, "expiration_date"), "expiration_date", UTC
                ),
                note=note[:NOTE_LENGTH],
            )
        ]

    return source.convert_json(convert)


def _subject(row: Fields) -> object:
    # A run is somebody's conversation, even if it doesn't say whose.
    run = either(row, "run_id")
    return identifier(either(row, "user_id")) or (f"run:{run}" if run else None)
