"""Two spaces live through one random history. Only one is thinned, and nobody can tell which."""

import json
import random

import pytest
from django.db.models import Sum

from checkers.replay.history import rows_of_space
from knowledge import clock as store_clock
from knowledge.accounts.spaces import keeper
from knowledge.models import Checkpoint, Observation, Operation
from knowledge.operations.refolding import differences
from knowledge.reads import life
from knowledge.reads.lookup import examine
from knowledge.requests import Write
from knowledge.rules.addresses import Address
from knowledge.rules.times import DAY, HOUR, SECOND, format_instant
from knowledge.services import decisions, thinning
from knowledge.services.writes import write_many
from knowledge.store import timeline
from stilltrue.management.transfer import at_the_console
from tests.support.agent import Agent, Operator, on
from tests.thinning.support import rows, thin
from tests.transfer.files import bring, exported, fates, table, work_off

KEYS = ["fact", "answer"]


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(timeline, "CHECKPOINT_EVERY", 7)
    limits = {"NEWEST_KEPT": 2, "SHORTEST_RUN": 2, "LONGEST_RUN": 60, "CHECKPOINTS_A_TURN": 5}
    for name, limit in limits.items():
        monkeypatch.setattr(thinning, name, limit)


class Twin:
    def __init__(self, name):
        self.name = name
        self.agent = Agent("admin", name)
        self.operator = Operator(space=name, name=name)
        self.agent.kind("brief", fresh_for="30s", expire_after="70s", refute_half_life="1h")
        self.exports = []

    def write(self, role, writes):
        actor = keeper(self.agent.space, "writer")._replace(role=role)
        write_many(actor, [Write.model_validate({"entity": "e", **each}) for each in writes])

    def undo(self, choice):
        standing = Operation.objects.filter(decisions.UNDOABLE, space=self.agent.space)
        if ids := list(standing.order_by("id").values_list("id", flat=True)):
            self.operator.client.post(
                f"/spaces/{self.name}/undo/", {"operation": ids[choice % len(ids)]}
            )
            work_off()

    def lines(self):
        return self.anonymous(exported(self.name).decode()).splitlines()

    def anonymous(self, text):
        """Each has an operator of its own name, and ids of its own in derivations' hashes."""
        hashes = rows("answer", self.name).values_list("derivation", flat=True)
        for number, derivation in enumerate(dict.fromkeys(filter(None, hashes))):
            text = text.replace(derivation, str(number))
        return text.replace(self.name, "twin")

    def seen(self, queries):
        found = [self.agent.about("told", key, expect=None) for key in KEYS]
        found += [
            self.agent.read(key, None, last_known=True, **query)
            for key in KEYS
            for query in queries
        ]
        return [self.anonymous(reply.text) for reply in found]

    def drawn(self, at):
        judge, reading = examine(at_the_console(self.agent.space), Address("", "e", "fact"), at)
        versions = [version[:3] for version in life.versions(reading, 50)]
        return life.life(reading, judge.kinds["brief"]), versions


class Story:
    def __init__(self, seed, clock):
        self.dice, self.clock = random.Random(seed), clock
        self.twins = self.thinned, self.whole = Twin("thinned"), Twin("unaltered")
        self.start = store_clock.now()
        self.moments, self.dated = [self.start], []
        self.write("agent", [{"key": "fact", "value": "a", "kind": "brief"}])
        self.write("agent", [{"key": "answer", "value": "a", "inputs": on("fact")}])

    def write(self, role, writes):
        self.dated += [(role, each) for each in writes if "observed_at" in each]
        for twin in self.twins:
            twin.write(role, writes)

    def some_moment(self):
        nudge = self.dice.choice([0, 0, 1, -1, 11 * SECOND])
        return max(self.dice.choice(self.moments) + nudge, self.start)

    def some_write(self):
        if self.dice.random() < 0.25:
            return {"key": "answer", "value": "a", "inputs": on("fact")}
        return {"key": "fact", "value": self.dice.choice("aaab")}

    def times(self, count):
        """Up to the present, which they move on."""
        found, at = [], store_clock.now()
        for _ in range(count):
            at += self.dice.choice([0, 29 * SECOND, 30 * SECOND + 7, 90 * SECOND])
            found.append(at)
        self.clock.advance(f"{(at - store_clock.now()) // SECOND + 1}s")
        self.moments += found
        return [format_instant(at) for at in found]

    def report_many(self):
        write, sources = self.some_write(), self.dice.choice(["x", "xy"])
        write |= self.dice.choice([{}, {}, {"ttl": "45s"}, {"note": "fine"}])
        writes = [
            write | {"observed_at": at, "source": sources[n % len(sources)]}
            for n, at in enumerate(self.times(self.dice.choice([10, 90])))
        ]
        if self.dice.random() < 0.3:
            self.dice.shuffle(writes)
        self.write(self.dice.choice(["agent", "checker"]), writes)

    def report_one_by_one(self):
        write, field = self.some_write(), self.dice.choice(["observed_at", "valid_until", None])
        for _ in range(12):
            self.clock.advance("30s")
            self.moments.append(store_clock.now())
            soon = {field: format_instant(store_clock.now() + 50 * SECOND)} if field else {}
            self.write(self.dice.choice(["agent", "checker"]), [write | soon])

    def write_late(self):
        late = [{"observed_at": format_instant(self.some_moment())} for _ in range(3)]
        self.write("agent", [self.some_write() | each for each in late])

    def retry(self):
        for role, write in self.dice.sample(self.dated, min(len(self.dated), 4)):
            self.write(role, [write])

    def act(self):
        action = self.dice.choice(["refute", "refute", "confirm", "retract", "restore"])
        at = format_instant(self.dice.choice([self.some_moment(), store_clock.now()]))
        for twin in self.twins:
            twin.agent.act(action, "fact", None, observed_at=at)

    def decide(self):
        action = self.dice.choice(["confirm", "pin", "unpin", "correct", "refute"])
        for twin in self.twins:
            if action == "correct":
                twin.operator.correct("fact", "c")
            else:
                fields = {"targets": twin.operator.target("fact"), "action": action}
                twin.operator.client.post(f"/spaces/{twin.name}/decide/", fields)

    def undo(self):
        choice = self.dice.randrange(100)
        for twin in self.twins:
            twin.undo(choice)

    def import_table(self):
        value, late = self.dice.choice("ab"), [format_instant(self.some_moment())]
        content = table(
            *(f"e,fact,{value},{at}" for at in self.dice.choice([late, self.times(50)]))
        )
        assert len({str(fates(bring(content, space=twin.name))) for twin in self.twins}) == 1

    def import_undated(self):
        content = table(f"e,fact,{self.dice.choice('ab')}", header="entity,key,value")
        assert len({str(fates(bring(content, space=twin.name))) for twin in self.twins}) == 1

    def contest(self):
        """Whether a checker's confirmations then overrule it depends on the kind."""
        for action in ["refute"] * self.dice.choice([1, 25]) + ["confirm"] * 5:
            self.clock.advance("1s")
            key = "fact" if action == "refute" else self.dice.choice(KEYS)
            for twin in self.twins:
                twin.agent.act(action, key, None)
        self.report_many()

    def change_kind(self):
        half_life = self.dice.choice(["5s", "1h", "never"])
        for twin in self.twins:
            twin.agent.kind("brief", fresh_for="30s", refute_half_life=half_life)

    def export(self):
        for twin in self.twins:
            twin.exports.append(exported(twin.name))

    def restore(self):
        if self.whole.exports:
            reports = [bring(twin.exports[-1], space=twin.name) for twin in self.twins]
            assert fates(reports[0]) == fates(reports[1])

    def thin(self):
        self.clock.advance("25h")
        Checkpoint.objects.filter(fact__space=self.whole.agent.space).update(thin_at=None)
        thin()

    def compare(self, moments):
        times = [format_instant(self.some_moment()) for _ in range(moments)]
        later = [format_instant(self.some_moment() + gap) for gap in (HOUR, 2 * DAY)]
        queries = [{}, *({name: at} for at in times for name in ("at", "known_at"))]
        queries += [{"at": at, "known_at": known} for at, known in zip(times, later, strict=False)]
        assert self.thinned.seen(queries) == self.whole.seen(queries)


@pytest.mark.parametrize("seed", range(5))
def test_a_thinned_space_reads_as_its_twin(store, clock, seed):
    story = Story(seed, clock)
    steps = [story.report_many, story.report_one_by_one, story.write_late, story.retry, story.thin]
    steps = 3 * steps + 2 * [story.act, story.decide, story.undo, story.import_table]
    steps += [story.export, story.restore, story.import_undated, story.contest, story.change_kind]
    for step in [story.report_many, *story.dice.sample(steps, len(steps)), story.thin]:
        step()
        story.moments.append(store_clock.now())
        story.compare(1)

    thinned, whole = story.twins
    story.compare(20)
    assert thinned.lines() == whole.lines()
    assert list(rows_of_space(thinned.name)) == list(rows_of_space(whole.name))
    for at in [story.some_moment() for _ in range(5)]:
        assert thinned.drawn(at) == whole.drawn(at)
    assert list(differences(thinned.agent.space, fix=False)) == []
    stored = Observation.objects.filter(fact__space=thinned.agent.space)
    logged = sum(len(json.loads(line).get("log", [])) for line in whole.lines())
    in_runs = stored.aggregate(total=Sum("run_length"))["total"]
    assert in_runs + stored.filter(run=None).count() == logged > 1.5 * stored.count()
