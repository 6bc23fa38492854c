"""The real queue, services and database, on a budget."""

from urllib.parse import unquote

import numpy as np
import pytest
import time_machine

from checkers.replay import harness
from checkers.replay.files import SHIPPED, read_rows
from checkers.replay.trace import trace_of
from knowledge.accounts.tokens import authenticate
from knowledge.models import Checker, Estimate, Fact, Recheck
from knowledge.rules.times import DAY, to_datetime
from knowledge.services import uses
from knowledge.services.learning import spaces_with_news
from knowledge.services.recall import Lookup, recall
from tests.rechecks.test_queue import stale
from tests.support.agent import ago, on
from tests.support.queue import learn, plan, work

KEYS = [str(n) for n in range(40)]


@pytest.fixture
def budgeted(admin, source, clock):
    def set_up(checks_per_day, fresh_for="1h"):
        url = source.url + "/{key}"
        admin.checker("prices", url=url, select="$.price", checks_per_day=checks_per_day)
        admin.kind("price", fresh_for=fresh_for, expire_after="never", checker="prices")
        return admin

    return set_up


def live(clock, hours, each_hour=lambda: None):
    for _ in range(hours):
        each_hour()
        work()
        clock.advance("1h")


@pytest.mark.django_db(transaction=True)  # In one transaction, dead rows would slow PostgreSQL.
@pytest.mark.parametrize("demand", ["uniform", "zipf"])
def test_a_slice_of_a_trace_lands_near_its_replay(admin, source, demand):
    days, per_day = 250, 8  # So that each of a replay's steps has one check.
    everything = sorted(read_rows(SHIPPED["software_releases"]))
    products, start = sorted({row.entity for row in everything})[::5], everything[0].at
    rows = [row for row in everything if row.entity in products and row.at <= start + days * DAY]
    trace, setting = trace_of(rows), harness.Setting(per_day, demand)
    replayed = harness.compare(trace, setting)

    order, truth = list(dict.fromkeys((row.entity, row.key) for row in rows)), {}
    dice = np.random.default_rng(setting.seed)
    popularity = 1 / (1 + dice.permutation(len(order))) if demand == "zipf" else np.ones(len(order))
    source.respond = lambda asked: asked.reply(
        truth[tuple(map(unquote, asked.path[1:].split("/")))]
    )
    shares = []
    with time_machine.travel(to_datetime(start), tick=False) as traveller:
        admin.checker("releases", url=source.url + "/{entity}/{key}", checks_per_day=per_day)
        admin.kind("release", fresh_for="never", checker="releases")
        reader = authenticate(f"Bearer {admin.token}")
        for step in range(1, harness.STEPS + 1):
            now, today = start + trace.span * step // harness.STEPS, {}
            traveller.move_to(to_datetime(now))
            while rows and rows[0].at <= now:
                _, _, entity, key, value = rows.pop(0)
                today[entity, key] = value
            new = [
                {"entity": e, "key": k, "value": v}
                for (e, k), v in today.items()
                if (e, k) not in truth
            ]
            truth |= today
            if new:
                admin.batch([each | {"kind": "release"} for each in new])
            wanted = popularity[: len(truth)] / popularity[: len(truth)].sum()
            if step > harness.UNSCORED_STEPS:
                held = {(e, k): v for e, k, v in Fact.objects.values_list("entity", "key", "value")}
                shares.append(
                    wanted @ [held[place] != f'"{truth[place]}"' for place in order[: len(truth)]]
                )
            for number in dice.choice(len(truth), harness.READS_A_CHECK, p=wanted):
                recall(reader, Lookup(entity=order[number][0], key=order[number][1]))
            work()

    ours, best = replayed[harness.OURS], replayed[harness.best_baseline(replayed)]
    print(f"live {np.mean(shares):.2%}, replay {ours.wrong:.2%}, baseline {best.wrong:.2%}")
    assert len(source.paths) == pytest.approx(ours.checks, rel=0.02)
    assert np.mean(shares) == pytest.approx(ours.wrong, rel=0.1)
    assert np.mean(shares) < best.wrong


def test_the_budget_is_spread_through_the_day(budgeted, source, clock):
    stale(budgeted(24), *KEYS)
    spent = []
    live(clock, 25, lambda: spent.append(len(source.paths)))
    assert spent == list(range(25))


def test_it_goes_to_what_is_read_even_through_an_answer(budgeted, source, clock):
    agent = budgeted(24, fresh_for="365d")
    agent.batch([{"entity": key, "key": key, "value": 1, "kind": "price"} for key in KEYS])
    agent.write("answer", 1, inputs=on("7", entity="7"))
    live(clock, 72, lambda: [agent.read("answer") for _ in range(5)])
    counts = [source.paths.count(f"/{key}") for key in KEYS]
    assert counts[7] > 3 * np.median(counts)


def test_reads_of_stale_facts_are_served_at_once_but_leave_the_schedule_its_share(budgeted, source):
    agent = budgeted(10)
    stale(agent, *KEYS)
    for _ in range(2):
        agent.keys()
        work()
    assert len(source.paths) == 8
    agent.act("recheck", "39")
    work()
    assert source.paths[8:] == ["/39"]


def test_an_ample_budget_hammers_nothing(budgeted, source, clock):
    stale(budgeted(1_000_000), "k")
    for _ in range(12):
        work()
        clock.advance("1m")
    assert len(source.paths) == 2


def test_a_fact_that_always_fails_takes_little_of_the_budget(budgeted, source, clock):
    stale(budgeted(24), "bad", "good", "fine")
    source.respond = lambda r: r.reply({"price": 1}, 404 if "bad" in r.path else 200)
    live(clock, 72)
    assert (source.paths.count("/bad") <= 7, len(source.paths) >= 70) == (True, True)


def test_a_source_that_dates_its_values_is_not_asked_for_one_fact_alone(admin, source, clock):
    source.says({"price": 1, "as_of": ago("9d")})
    url = source.url + "/{key}"
    admin.checker("prices", url=url, select="$.price", observed_at="$.as_of", checks_per_day=24)
    admin.kind("price", fresh_for="365d", checker="prices")
    admin.batch(
        [
            {"entity": key, "key": key, "value": 1, "kind": "price", "observed_at": ago("9d")}
            for key in "abcdef"
        ]
    )
    live(clock, 12)
    assert len(set(source.paths)) == 6


def test_pins_and_retracted_facts_do_not_compete(budgeted, source, clock):
    agent = budgeted(24)
    stale(agent, "k", "pinned", "retracted")
    learn()
    agent.act("pin", "pinned")
    agent.act("retract", "retracted")
    live(clock, 5)
    assert (set(source.paths), Checker.objects.get().competing) == ({"/k"}, 1)


def test_facts_pass_between_the_schedules_as_a_budget_comes_and_goes(budgeted, source, clock):
    agent = budgeted(None)
    stale(agent, *KEYS[:20])
    stale(agent, *KEYS[20:], check={"checker": "prices"})
    budgeted(1)
    work()
    assert (len(source.paths), Checker.objects.get().competing) == (1, 40)
    budgeted(None)
    learn()
    work()
    assert (len(source.paths), Estimate.objects.exclude(checker=None).count()) == (40, 0)


def test_planning_ranks_a_few_hundred_however_many_there_are(budgeted, clock):
    stale(budgeted(240), *map(str, range(1500)))
    learn()
    clock.advance("1h")
    before = dict(Estimate.objects.values_list("pk", "due"))
    assert plan() == Recheck.objects.count() == 11
    assert (
        11 <= sum(before[pk] != due for pk, due in Estimate.objects.values_list("pk", "due")) <= 256
    )


def test_a_job_left_with_a_former_checker_does_not_hold_a_fact_back(budgeted, admin, source):
    admin.checker("nobody", type="agent")
    admin.kind("price", fresh_for="1h", checker="nobody")
    stale(admin, "k")
    work()
    budgeted(24)
    work()
    assert source.paths == ["/k"]


def test_a_fact_retracted_after_it_was_chosen_is_not_checked(budgeted, source):
    agent = budgeted(24)
    stale(agent, "k", value=0)
    assert plan() == 1
    agent.act("retract", "k")
    work()
    assert (source.paths, agent.read("k")["verdict"]) == ([], "out")


def test_reads_alone_call_for_the_learner(budgeted):
    agent = budgeted(1)
    stale(agent, "k")
    work()
    agent.read("k")
    uses.flush()
    assert list(spaces_with_news()) == [agent.space]
    learn()
    assert not spaces_with_news()


def test_probing_a_source_that_is_down_leaves_the_day_its_budget(budgeted, source, clock):
    stale(budgeted(24), *KEYS)
    source.says(status=503)
    for _ in range(36):
        work()
        clock.advance("5m")
    failed = len(source.paths)
    source.says({"price": 1})
    live(clock, 21)
    assert (failed, len(source.paths)) == (5, 24)
