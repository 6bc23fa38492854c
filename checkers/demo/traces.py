"""The slices of real histories that the demo is made of. See checkers/replay/data/CREDITS.md."""

from bisect import bisect_right
from collections import defaultdict
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from checkers.replay.files import SHIPPED, read_rows
from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.times import ALWAYS, MINUTE, NEVER, parse_instant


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
    facts: frozenset[tuple[str, ...]]  # Entity and key.
    start: int = ALWAYS
    end: int = NEVER

    def value_at(self, address: Address, at: int) -> Any:
        changes = histories(self)[address]
        return changes[bisect_right(changes, at, key=lambda change: change.at) - 1].value

    def position(self, elapsed: int) -> int:
        end = max(changes[-1].at for changes in histories(self).values())
        return self.present + (end - self.present) * (elapsed % self.loop) // self.loop


_TICKERS = "AAPL AON APD AVGO BA GE KO MSFT NKE PCG TEL VRTX"
_CYCLES = """
    bun/1 debian/12 django/4.2 django/5.2 etcd/3.5 go/1.24 haproxy/3.0 jenkins/2 kubernetes/1.33
    laravel/12 mongodb/8.0 nextjs/15 python/3.13 sqlite/3 tomcat/10.1 vue/3.5
"""
_WITH_STATUS = ("PH Stubengasse", "PH Theater")
_CAR_PARKS = ("PH Aegidii", "PH Alter Steinweg", "PH Bahnhofstraße", "PH Münster Arkaden")

TRACES = {
    "companies": Trace(
        "sp500_companies",
        "company",
        parse_instant("2024-09-01T00:00:00Z"),
        60 * MINUTE,
        frozenset(product(_TICKERS.split(), ["headquarters", "name", "sector"])),
    ),
    "releases": Trace(
        "software_releases",
        "software",
        parse_instant("2025-11-01T00:00:00Z"),
        45 * MINUTE,
        frozenset(tuple(cycle.split("/")) for cycle in _CYCLES.split()),
    ),
    "car-parks": Trace(
        "parking_muenster",
        "parking",
        parse_instant("2026-06-13T08:30:00Z"),
        15 * MINUTE,
        frozenset(product(_CAR_PARKS + _WITH_STATUS, ["free_spaces"]))
        | frozenset(product(_WITH_STATUS, ["status"])),
        parse_instant("2026-06-12T16:00:00Z"),
        parse_instant("2026-06-13T14:00:00Z"),
    ),
}


@cache
def histories(trace: Trace) -> dict[Address, list[Change]]:
    found: dict[Address, list[Change]] = defaultdict(list)
    for at, kind, entity, key, text in read_rows(SHIPPED[trace.file]):
        if (entity, key) in trace.facts and at <= trace.end:
            changes = found[Address(SHARED, f"{trace.prefix}:{entity}", key)]
            if at <= trace.start:
                changes.clear()  # The slice opens with what then held.
            value = int(text) if kind == "parking.free" and text.isdigit() else text or None
            changes.append(Change(max(at, trace.start), kind, value))
    return dict(found)
