"""Whatever happens in whatever order, the queue comes to rest with every answer right."""

import random
from urllib.parse import parse_qsl, urlsplit

import pytest

from knowledge.models import Recheck
from knowledge.services import uses
from knowledge.services.rechecks import queue_scheduled
from tests.support.agent import on
from tests.support.queue import deliver, finish, take, work

FACTS = ["a", "b", "c"]
ANSWERS = {"x": ["a", "b"], "y": ["x", "c"], "z": ["x", "y"], "top": ["z", "a"]}


@pytest.mark.parametrize("seed", range(8))
def test_random_writes_checks_and_decisions(admin, operator, source, clock, seed):
    dice, world, under_way, decisions = random.Random(seed), dict.fromkeys(FACTS, 0), [], []
    keys, down = [*FACTS, *ANSWERS], set()

    def respond(request):
        clock.advance("1s")  # An equal result at the very same moment would be taken for a repeat.
        url = urlsplit(request.path)
        key, inputs = url.path[1:], [int(value) for _, value in parse_qsl(url.query)]
        request.reply(world.get(key, sum(inputs) % 3), 503 if key in down else 200)

    source.respond = respond
    admin.checker("facts", url=source.url + "/{key}")
    admin.kind("price", fresh_for="1h", expire_after="2h", checker="facts")
    admin.batch([{"key": key, "value": 0, "kind": "price"} for key in FACTS])
    for key, (left, right) in ANSWERS.items():
        admin.checker(key, url=f"{source.url}/{key}?i={{inputs.{left}}}&i={{inputs.{right}}}")
        admin.write(key, 0, inputs=on(left, right), check={"checker": key})

    def start_a_check():
        uses.flush()
        queue_scheduled()
        if claimed := take(dice.choice(["facts", *ANSWERS]), dice.choice([1, 3])):
            under_way.append(claimed)

    def undo():
        if decisions:
            operator.undo(decisions.pop())

    steps = [
        lambda: world.update({dice.choice(FACTS): dice.randrange(3)}),
        lambda: admin.write(dice.choice(FACTS), dice.randrange(3), None),
        lambda: admin.act(dice.choice(["refute", "recheck"]), dice.choice(keys), None),
        lambda: admin.read(dice.choice([*ANSWERS])),
        lambda: decisions.append(operator.correct(dice.choice(FACTS), dice.randrange(3, 9))),
        lambda: admin.kind("price", fresh_for=dice.choice(["20m", "1h"]), checker="facts"),
        lambda: down.symmetric_difference_update([dice.choice(keys)]),
        lambda: clock.advance(dice.choice(["1s", "30s", "50m", "3h"])),
        lambda: under_way and finish(under_way.pop(dice.randrange(len(under_way)))),
        start_a_check,
        undo,
        work,
    ]
    for step in dice.choices(steps, [2, 3, 1, 1, 1, 1, 1, 2, 4, 6, 1, 1], k=80):
        clock.advance("1s")
        step()

    down.clear()
    for pause in ["1h", "1h", "1h", "10m", "1s", "11s", "1s", "11s", "1s", "11s"]:
        clock.advance(pause)
        admin.read("top")
        work()
    deliver()
    for key, inputs in ANSWERS.items():
        world[key] = sum(world[each] for each in inputs) % 3
    assert {view["key"]: view.get("value") for view in admin.get("facts")["items"]} == world
    assert not Recheck.objects.exclude(priority=Recheck.Priority.SCHEDULED)
    told = dict.fromkeys(ANSWERS, "answer.back")
    for event in admin.get("events", types="answer.out,answer.back", limit=500)["items"]:
        for answer in event["answers"]:
            assert told[answer["key"]] != event["type"]
            told[answer["key"]] = event["type"]
    assert set(told.values()) == {"answer.back"}
