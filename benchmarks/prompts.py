"""Packed prompts beside two plain baselines, on a real trace. Prints a Markdown table.

The changes are real. When an agent sees a fact, and what is asked, are simulated.
"""

import json
import os
import random
import tempfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import django
import time_machine

from checkers.replay.files import SHIPPED, Row, read_rows
from knowledge.rules.sentences import label
from knowledge.rules.times import DAY, format_instant, to_datetime
from knowledge.rules.tokens import estimate_tokens

if TYPE_CHECKING:
    from knowledge.accounts.actors import Actor
    from knowledge.rules.reading import Reading

TRACE = "software_releases"
LIFETIMES = [("7d", "28d"), ("30d", "120d")]
SEEN_EVERY = 60 * DAY
MOMENTS, QUESTIONS_A_MOMENT, BUDGET = 40, 50, 300

Histories = dict[tuple[str, str], list[Row]]


class Given(NamedTuple):
    reading: Reading
    labelled: bool = False


def value_at(history: list[Row], at: int) -> Row:
    return history[bisect_right(history, at, key=lambda row: row.at) - 1]


def sightings(histories: Histories, end: int, dice: random.Random) -> Iterator[Row]:
    for history in histories.values():
        at = history[0].at
        while at < end:
            yield value_at(history, at)._replace(at=at)
            at += int(dice.expovariate(1 / SEEN_EVERY))


def prompts(actor: Actor, question: str) -> dict[str, list[Given]]:
    """The baselines have the same search and budget, and shorter lines, with no ages."""
    from knowledge.reads.listing import Filters, list_facts
    from knowledge.reads.prompt import PromptQuery, pack

    def plainly(readings: list[Reading]) -> Iterator[Given]:
        room = BUDGET
        for reading in readings:
            room -= estimate_tokens(f"- {label(reading.node.address)}: {reading.node.value}")
            if room >= 0:
                yield Given(reading)

    found = [reading for _, reading in list_facts(actor, Filters(q=question)).found]
    packed = pack(actor, PromptQuery(query=question, budget_tokens=BUDGET)).items
    return {
        "No freshness": list(plainly(found)),
        "Expiry filter": list(plainly([each for each in found if each.state != "expired"])),
        "Stilltrue": [Given(each.reading, "STALE" in each.line) for each in packed],
    }


def compare(histories: Histories, fresh_for: str, expire_after: str) -> dict[str, Counter[str]]:
    from knowledge.accounts.spaces import ensure_space, keeper
    from knowledge.requests import KindSettings, Write
    from knowledge.services.policy import put_kind
    from knowledge.services.writes import write_many

    times, dice = [row.at for rows in histories.values() for row in rows], random.Random(1)
    start, end = min(times), max(times)
    actor = keeper(ensure_space(f"fresh-{fresh_for}"), "bench")._replace(role="agent")
    put_kind(actor, "release", KindSettings(fresh_for=fresh_for, expire_after=expire_after))
    unwritten = sorted(sightings(histories, end, dice), reverse=True)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for now in sorted(dice.randrange(start + (end - start) // 4, end) for _ in range(MOMENTS)):
        with time_machine.travel(to_datetime(now), tick=False):
            writes = []
            while unwritten and unwritten[-1].at <= now:
                at, _, entity, key, value = unwritten.pop()
                seen = {"entity": entity, "key": key, "value": value, "kind": "release"}
                writes.append(Write.model_validate(seen | {"observed_at": format_instant(at)}))
            write_many(actor, writes)
            known = sorted({entity for (entity, _), rows in histories.items() if rows[0].at <= now})
            for entity in dice.choices(known, k=QUESTIONS_A_MOMENT):
                question = f"What are the newest versions of {entity}?"
                for name, given in prompts(actor, question).items():
                    about = [each for each in given if each.reading.node.address.entity == entity]
                    tallies[name].update(questions=1, empty=int(not about), values=len(given))
                    for reading, labelled in given:
                        truth = value_at(histories[reading.node.address[1:]], now).value
                        wrong = int(json.loads(reading.node.value) != truth)
                        tallies[name].update(
                            wrong=wrong, unlabelled=wrong * (not labelled), labelled=int(labelled)
                        )
    return tallies


def main() -> None:
    histories: Histories = defaultdict(list)
    for row in sorted(read_rows(SHIPPED[TRACE])):
        histories[row.entity, row.key].append(row)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(STILLTRUE_HOME=home, DJANGO_SETTINGS_MODULE="stilltrue.settings")
        os.environ.pop("DATABASE_URL", None)
        django.setup()
        from stilltrue.management.base import migrate

        migrate()
        print(
            "| Stale, expired after | Packing | Wrong | Wrong and unlabelled | Left with nothing "
            "| Labelled stale | Values a prompt |"
        )
        print("|---|---|--:|--:|--:|--:|--:|")
        for lifetime in LIFETIMES:
            for name, n in compare(histories, *lifetime).items():
                shares = [
                    n["wrong"] / n["values"],
                    n["unlabelled"] / n["values"],
                    n["empty"] / n["questions"],
                    n["labelled"] / n["values"],
                ]
                cells = [
                    *(f"{share:.1%}" for share in shares),
                    f"{n['values'] / n['questions']:.1f}",
                ]
                print(f"| {', '.join(lifetime)} | {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
