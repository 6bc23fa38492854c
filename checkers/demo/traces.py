"""The slices of real histories that the demo is made of. See data/CREDITS.md."""

import csv
import gzip
from bisect import bisect_right
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.times import MINUTE, parse_instant


class Change(NamedTuple):
    at: int
    kind: str
    value: Any


class Trace(NamedTuple):
    """What comes before `present` is loaded as history. The rest is replayed once a `loop`."""

    file: str
    prefix: str
    present: int
    loop: int

    def value_at(self, address: Address, at: int) -> Any:
        changes = histories(self)[address]
        return changes[bisect_right(changes, at, key=lambda change: change.at) - 1].value

    def position(self, elapsed: int) -> int:
        end = max(changes[-1].at for changes in histories(self).values())
        return self.present + (end - self.present) * (elapsed % self.loop) // self.loop


TRACES = {
    "companies": Trace(
        "sp500_companies", "company", parse_instant("2024-09-01T00:00:00Z"), 60 * MINUTE
    ),
    "releases": Trace(
        "software_releases", "software", parse_instant("2025-11-01T00:00:00Z"), 45 * MINUTE
    ),
    "car-parks": Trace(
        "parking_muenster", "parking", parse_instant("2026-06-13T08:30:00Z"), 15 * MINUTE
    ),
}


@cache
def histories(trace: Trace) -> dict[Address, list[Change]]:
    found = defaultdict(list)
    path = Path(__file__).parent / "data" / f"{trace.file}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            address = Address(SHARED, f"{trace.prefix}:{row['entity']}", row["key"])
            text = row["value"]
            value = int(text) if row["kind"] == "parking.free" and text.isdigit() else text or None
            found[address].append(Change(parse_instant(row["time"]), row["kind"], value))
    return dict(found)
