"""The mixed load. Each role repeats one step in a thread of its own."""

import itertools
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from tests.machines.journal import Caller, Journal
from tests.support.programs import until


def at(entity, key):
    return {"entity": entity, "key": str(key)}


def addresses(entity, count):
    return [at(entity, n) for n in range(count)]


OWNED = {name: addresses(name, 10) for name in ("ann", "bob", "cyd")}  # Each has one writer.
POOL = addresses("pool", 100)  # Batches fight over these.
JUDGED = addresses("judged", 10)
BRIEF = addresses("brief", 10)
PRICES = addresses("price", 10)
QUOTES = addresses("quote", 5)  # Answers that a checker recomputes from the prices.
DERIVED = addresses("derived", 40)
HUB, ROOT = at("hub", 0), at("root", 0)
FACTS = [*itertools.chain(*OWNED.values()), *POOL, *JUDGED, *BRIEF, *PRICES]

FILTERS = [("state", "fresh"), ("state", "stale"), ("state", "expired")]
FILTERS += [("verdict", "in"), ("verdict", "out")]


class Load(ExitStack):
    def __init__(self, fleet, source, *, spokes):
        super().__init__()
        self._spokes = addresses("spoke", spokes)  # Answers that all rest on the hub.
        self.journal, self.steps = Journal(), Counter()
        self.events, self.price = [], 0
        self.checks_by, self.checks_of = Counter(), Counter()
        self._fleet, self._source, self._agents = fleet, source, fleet.agents()
        self._cursor, self._values = "0", itertools.count(1)
        self._stopping, self._roles = threading.Event(), {}
        source.respond = self._answer_a_check

    def caller(self, name):
        return Caller(name, self._agents, self.journal)

    def start(self):
        self._load_policy()
        self._seed(self.caller("seed"))
        pauses = {
            **{name: (partial(self._write, own), 0.1) for name, own in OWNED.items()},
            "batches": (self._batch, 0.3),
            "rival batches": (self._batch, 0.3),
            "answers": (self._derive, 0.2),
            "races": (partial(self._race, self.caller("rival")), 0.3),
            "verdicts": (self._judge, 0.2),
            "lifetimes": (self._age, 0.5),
            "lookups": (self._look_up, 0.05),
            "lists": (self._list, 0.3),
            "prompts": (self._prompt, 0.5),
            "feed": (self.follow, 0.1),
        }
        pool = self.enter_context(ThreadPoolExecutor(len(pauses)))
        self.callback(self._stopping.set)
        self._roles = {name: pool.submit(self._play, name, *role) for name, role in pauses.items()}

    def stop(self):
        self._stopping.set()
        for role in self._roles.values():
            role.result()

    def goes_on(self, seconds=0, *, workers=()):
        """Wait until every role has begun and ended a step, and these workers have checked."""
        steps, checks, ends = self.steps.copy(), self.checks_by.copy(), time.monotonic() + seconds

        def has_moved():
            for role in self._roles.values():
                if role.done():
                    role.result()
            return (
                time.monotonic() >= ends
                and all(self.steps[name] >= steps[name] + 2 for name in self._roles)
                and all(self.checks_by[each.name] > checks[each.name] for each in workers)
            )

        until(has_moved, seconds + 120)

    def new_values(self, places):
        return [{**place, "value": next(self._values)} for place in places]

    def follow(self, caller):
        page = caller.get("events", cursor=self._cursor, limit=500)
        assert not page["missed"]
        self.events += page["items"]
        self._cursor = page["next"]
        return page["items"]

    def _play(self, name, step, pause):
        caller = self.caller(name)
        while not self._stopping.wait(caller.dice.uniform(0, 2 * pause)):
            step(caller)
            self.steps[name] += 1

    def _load_policy(self):
        # Each worker has its own value of this secret, so the source knows which of them asks.
        http = {"type": "http", "timeout": "3s", "headers": {"Machine": "{secret.MACHINE}"}}
        policy = {
            "secrets": ["MACHINE"],
            "checkers": {"shop": http | {"url": self._source.url + "/{entity}/{key}"}},
            "types": {
                "price": {"fresh_for": "2s", "expire_after": "3s", "checker": "shop"},
                "hearsay": {"fresh_for": "1s", "expire_after": "never"},
            },
        }
        machine = self._fleet.webs[0]
        (file := machine.home / "policy.yaml").write_text(json.dumps(policy))
        machine.run("policy", "load", str(file))

    def _answer_a_check(self, request):
        self.checks_by[request.headers["Machine"]] += 1
        self.checks_of[request.path] += 1
        request.reply(self.price)

    def _seed(self, caller):
        facts = [{**place, "value": 0} for place in [*FACTS, HUB, ROOT]]
        for fact in facts:
            if kind := {"price": "price", "judged": "hearsay"}.get(fact["entity"]):
                fact["kind"] = kind
        quotes = [
            {**quote, "value": 0, "inputs": PRICES[n::5], "check": {"checker": "shop"}}
            for n, quote in enumerate(QUOTES)
        ]
        answers = [{**place, "value": 0, "inputs": [HUB]} for place in [*self._spokes, *DERIVED]]
        caller.change("batch", *facts, *quotes, *answers)

    def _write(self, own, caller):
        place = caller.dice.choice(own)
        [write] = self.new_values([place])
        _, other = caller.change("facts", write)
        assert caller.read(place, other)["value"] == write["value"], "A read was out of date"
        self.journal.count("reads straight after a write")

    def _batch(self, caller):
        writes = self.new_values(caller.dice.sample(POOL, 10))
        if caller.dice.random() < 0.5:
            caller.change("batch", *writes)
        else:
            caller.batch_once(writes, caller.any_server())

    def _derive(self, caller):
        n = caller.dice.randrange(len(DERIVED))
        inputs = caller.dice.sample([*FACTS, *QUOTES, *DERIVED[:n]], caller.dice.randint(1, 3))
        [write] = self.new_values([DERIVED[n]])
        _, other = caller.change("answers", write | {"inputs": inputs})
        assert caller.read(DERIVED[n], other)["value"] == write["value"], "A read was out of date"
        self.journal.count("reads straight after a write")

    def _race(self, rival, caller):
        """Two answers that would close a ring of two to four, each sent to its own server."""
        ring = addresses(f"ring {self.steps['races']}", caller.dice.randint(2, 4))
        resting = [{**place, "value": 1, "inputs": [ring[n - 1]]} for n, place in enumerate(ring)]
        loose = [{**place, "value": 0, "inputs": [ROOT]} for place in ring]
        caller.change("batch", *loose, *resting[2:])
        together = threading.Barrier(2)

        def close(server, sender):
            together.wait()
            return sender.change("answers", resting[server], server=server, may_refuse=True)[0]

        with ThreadPoolExecutor(2) as pool:
            replies = list(pool.map(close, [0, 1], [caller, rival]))
        refused = sum("cycle" in reply.get("detail", "") for reply in replies)
        self.journal.count("races")
        self.journal.count("races with one winner", refused == 1)

    def _judge(self, caller):
        action = caller.dice.choice(["confirm", "confirm", "refute", "retract", "restore"])
        is_wide = self.steps["verdicts"] % 25 == 3
        if is_wide:
            action = "restore" if self.steps["verdicts"] // 25 % 2 else "retract"
        place = HUB if is_wide else caller.dice.choice(JUDGED)
        reply, other = caller.change(f"facts/{action}", place)
        seen = caller.read(place, other)
        assert (seen["stamp"], seen["because"]) == (reply["stamp"], reply["because"])
        if is_wide:  # Whether or not a worker has settled it yet.
            spoke = caller.dice.choice(self._spokes)
            assert caller.read(spoke, other)["verdict"] == reply["verdict"]
        self.journal.count("reads straight after a write")

    def _age(self, caller):
        [write] = self.new_values([caller.dice.choice(BRIEF)])
        caller.change("facts", write | {"ttl": "2s"})
        self.price += caller.dice.random() < 0.3

    def _look_up(self, caller):
        caller.read(caller.dice.choice([*FACTS, *QUOTES, *DERIVED]))

    def _list(self, caller):
        field, wanted = caller.dice.choice(FILTERS)
        items = caller.get("facts", limit=20, **{field: wanted})["items"]
        assert {item[field] for item in items} <= {wanted}
        self.journal.count("lists")

    def _prompt(self, caller):
        packed = caller.prompt(caller.dice.choice(["price", "judged", "pool", "derived"]))
        assert {item["verdict"] for item in packed["items"]} <= {"in"}
        self.journal.count("prompts")
