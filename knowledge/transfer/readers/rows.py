"""Rows with the API's own field names, as JSON here and as columns in `table`."""

import re
from functools import lru_cache

from knowledge.errors import InvalidError
from knowledge.requests import FactWrite
from knowledge.transfer.readers.common import Fields, Records, Source, identifier, memory

FIELDS = {
    *("subject", "entity", "key", "value", "text", "kind", "source", "note"),
    *("observed_at", "ttl", "valid_until"),
}

_OTHER_NAMES = {
    **dict.fromkeys(["time", "timestamp", "date"], "observed_at"),
    **dict.fromkeys(["user", "user_id"], "subject"),
}
_BY_LETTERS = {
    name.replace("_", ""): _OTHER_NAMES.get(name, name)
    for name in (*FIELDS, *_OTHER_NAMES, "value_type")
}


def recognises(row: Fields) -> bool:
    return is_enough({field_named(name) for name in row})


def is_enough(fields: set[str | None]) -> bool:
    return "text" in fields or fields >= {"entity", "key", "value"}


@lru_cache(maxsize=256)
def field_named(heading: str) -> str | None:
    """Whatever its case and spacing: `Observed At` and `observedAt` are `observed_at`."""
    return _BY_LETTERS.get(re.sub(r"[\W_]", "", heading).lower())


def read(source: Source) -> Records:
    def convert(row: Fields) -> list[FactWrite]:
        if row.get("inputs") or row.get("replaces") or row.get("check"):
            raise InvalidError("A row can't have inputs, replaces or check. Send it to the API.")
        fields: Fields = {}
        for name, given in row.items():
            field = field_named(name)
            if field in fields:
                raise InvalidError(f"Two fields here mean {field}. Remove one.")
            if field in FIELDS:
                fields[field] = given
            else:
                source.report.notice(f"The field {name[:60]!r} is ignored.")
        return [to_memory(source, fields)]

    return source.convert_json(convert)


def to_memory(source: Source, fields: Fields) -> FactWrite:
    ends = fields.get("valid_until")
    endless = isinstance(ends, str) and ends.lower() == "never"
    checked = {
        "subject": identifier(fields.get("subject")),
        "source": fields.get("source") or "import:file",
        "observed_at": source.dates.moment(fields.get("observed_at"), "observed_at"),
        "valid_until": "never" if endless else source.dates.end(ends, "valid_until"),
    }
    return memory(**fields | checked)
