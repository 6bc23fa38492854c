"""CSV: each fact's present value, for a spreadsheet. It imports back to the same values."""

import csv
import io
from collections.abc import Iterable, Iterator

import msgspec

from knowledge.models import Fact
from knowledge.reads.lookup import judge_now
from knowledge.rules.reading import Reading
from knowledge.rules.times import NEVER, format_duration, format_instant
from knowledge.transfer.spreadsheet import guarded
from knowledge.transfer.writers.snapshot import id_pages

COLUMNS = [
    *("subject", "entity", "key", "value", "value_type", "kind", "source"),
    *("observed_at", "ttl", "valid_until"),
]


def write(space_id: int, subject: str | None) -> Iterator[bytes]:
    """Answers and rejected values are left out: a row would bring them back as plain facts."""
    facts = Fact.objects.filter(space_id=space_id, is_answer=False).exclude(digest="")
    if subject is not None:
        facts = facts.filter(subject=subject)
    # Without the byte order mark, Excel doesn't take it for UTF-8.
    yield "\ufeff".encode() + _encoded([COLUMNS])
    for ids in id_pages(facts):
        judge = judge_now(space_id, ids)
        readings = map(judge.read, ids)
        yield _encoded(_cells(each) for each in readings if each.own.reason in (None, "expired"))


def _cells(reading: Reading) -> list[str]:
    node, held = reading.node, reading.held
    is_text = node.value.startswith('"')
    return [
        *node.address,
        *((msgspec.json.decode(node.value), "text") if is_text else (node.value, "json")),
        node.kind,
        held.source,
        "" if held.basis == "unknown" else format_instant(held.checked_at),
        format_duration(held.ttl) if held.ttl < NEVER else "",
        format_instant(held.valid_until) if held.valid_until < NEVER else "",
    ]


def _encoded(rows: Iterable[list[str]]) -> bytes:
    text = io.StringIO()
    # All quoted, or a spreadsheet that splits at semicolons would find a formula after one.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(guarded, row) for row in rows)
    return text.getvalue().encode()
