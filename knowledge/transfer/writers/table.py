"""CSV: each fact's present value, for a spreadsheet. It imports back to the same values."""

import csv
import io
from collections.abc import Iterable, Iterator

import msgspec

from knowledge import clock
from knowledge.models import Fact
from knowledge.rules.ageing import stand
from knowledge.rules.log import Held
from knowledge.rules.reading import Node
from knowledge.rules.times import NEVER, format_duration, format_instant
from knowledge.store import rows
from knowledge.store.catalog import current_catalog
from knowledge.transfer.spreadsheet import guarded
from knowledge.transfer.writers.snapshot import id_pages

COLUMNS = [
    *("subject", "entity", "key", "value", "value_type", "kind", "source"),
    *("observed_at", "ttl", "valid_until"),
]


def write(space_id: int, subject: str | None) -> Iterator[bytes]:
    """Answers and rejected values are left out: a row would bring them back as plain facts."""
    facts = Fact.objects.filter(space_id=space_id, is_answer=False)
    if subject is not None:
        facts = facts.filter(subject=subject)
    # Without the byte order mark, Excel doesn't take it for UTF-8.
    yield "\ufeff".encode() + _encoded([COLUMNS])
    kinds, now = current_catalog(space_id).kinds, clock.now()
    for ids in id_pages(facts):
        yield _encoded(
            _cells(row, row.held)
            for row in map(rows.by_id(ids).__getitem__, ids)
            if row.held and stand(row.held, kinds[row.kind], now).reason in (None, "expired")
        )


def _cells(node: Node, held: Held) -> list[str]:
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


def _encoded(lines: Iterable[list[str]]) -> bytes:
    text = io.StringIO()
    # All quoted, or a spreadsheet that splits at semicolons would find a formula after one.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(guarded, cells) for cells in lines)
    return text.getvalue().encode()
