"""What a change would do, worked out in memory before anything is saved."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from knowledge import clock
from knowledge.models import Fact
from knowledge.rules.addresses import Address
from knowledge.rules.ageing import Moments
from knowledge.rules.kinds import Kind
from knowledge.store import graph, rows, settling
from knowledge.store.catalog import current_catalog
from knowledge.store.rows import Row

MOST_FACTS_PREVIEWED = 50_000
ANSWERS_NAMED = 5

_TURNS = ("go out", "turn stale", "come back", "turn fresh")


class Effect(NamedTuple):
    noun: str
    turn: str
    total: int
    named: list[Address]

    def __str__(self) -> str:
        return f"{self.total:,} {self.noun}{'s' * (self.total != 1)} would {self.turn}"

    def as_json(self) -> dict[str, object]:
        return {"of": f"{self.noun}s", "would": self.turn, "count": self.total}


class Effects(NamedTuple):
    found: list[Effect]
    complete: bool = True


def effects_of(
    changed: Mapping[int, Row], also: Collection[int], kinds: Mapping[str, Kind]
) -> list[Effect]:
    """With `changed` in place of the stored rows, and `also` judged anew under `kinds`."""
    ids = {*changed, *also}
    if not ids:
        return []
    above = Fact.objects.filter(id__in=graph.resting_on(ids)).values_list("id", flat=True)
    found = rows.by_id(ids.union(above))
    before, now = {row.id: row.moments for row in found.values()}, clock.now()
    found |= changed
    settling.recompute(found, kinds)
    totals: Counter[tuple[str, str]] = Counter()
    named: dict[tuple[str, str], list[Address]] = {}
    for row in found.values():
        if row.held and (turn := _turn(before[row.id], row.moments, now)):
            group = ("answer" if row.inputs else "fact", turn)
            totals[group] += 1
            if totals[group] <= ANSWERS_NAMED and row.inputs:
                named.setdefault(group, []).append(row.address)
    groups = [(noun, turn) for noun in ("fact", "answer") for turn in _TURNS]
    return [
        Effect(*group, totals[group], named.get(group, [])) for group in groups if totals[group]
    ]


def effects_of_kind(space_id: int, name: str, kind: Kind) -> Effects:
    of_kind = Fact.objects.filter(space_id=space_id, kind=name).order_by("-id")
    ids = list(of_kind.values_list("id", flat=True)[: MOST_FACTS_PREVIEWED + 1])
    kinds = current_catalog(space_id).kinds | {name: kind}
    found = effects_of({}, ids[:MOST_FACTS_PREVIEWED], kinds)
    return Effects(found, complete=len(ids) <= MOST_FACTS_PREVIEWED)


def _turn(before: Moments, after: Moments, now: int) -> str | None:
    was, becomes = before.condition(now), after.condition(now)
    if was == becomes:
        return None
    return "go out" if becomes == "out" else "come back" if was == "out" else f"turn {becomes}"
