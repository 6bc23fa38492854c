import numpy as np
import pytest

from benchmarks import schedule as benchmark
from benchmarks import worlds
from checkers.replay.baselines import OneTtl
from checkers.replay.harness import Setting, replay
from checkers.replay.learned import Learned
from knowledge.learning import schedule
from knowledge.learning.pools import POOL
from knowledge.learning.state import FACT, Facts, unpack
from knowledge.rules.times import DAY, SECOND


def crowd(size, checks_per_day):
    policy = Learned(checks_per_day)
    policy.meet(np.zeros(size, np.int64), np.arange(size), 0)
    return policy


def check_once(policy, checks, now, changing=()):
    chosen = policy.choose(checks, now)
    policy.learn(chosen, np.isin(chosen, changing), now)
    return chosen


def test_it_keeps_its_lead_on_real_releases():
    runs = benchmark.settings(100, "uniform")
    assert benchmark.best_baseline("software_releases", runs) == pytest.approx(0.0436, abs=0.0005)
    assert float(benchmark.share("software_releases", runs)) < 0.45


def test_it_follows_demand_on_real_companies():
    assert float(benchmark.share("sp500_companies", benchmark.settings(20, "zipf", 1))) < 0.5


@pytest.mark.parametrize(("world", "most"), [("alike", 1.05), ("drifting", 0.9), ("together", 0.7)])
def test_simulated_worlds(world, most):
    trace, setting = benchmark.load(world), Setting(worlds.CHECKS_PER_DAY)
    ours = replay(trace, Learned(setting.checks_per_day), setting)
    oldest_first = replay(trace, OneTtl(), setting)
    assert ours.checks == oldest_first.checks
    assert ours.wrong < most * oldest_first.wrong


def test_no_choice_depends_on_the_unit_of_time():
    def choices(day):
        policy = crowd(40, 5 * DAY / day)
        checked = [check_once(policy, 5, n * day, [n % 7]) for n in range(1, 200)]
        return np.bincount(np.concatenate(checked))

    assert choices(1000 * SECOND) == pytest.approx(choices(DAY), abs=2)


def test_a_quiet_unread_fact_never_starves():
    policy, lap = crowd(20, 2), 10
    reads, last_checked = np.repeat([1000, 0], 10), np.zeros(20)
    longest = 0
    for day in range(1, 400):
        policy.hear(reads, day * DAY)
        last_checked[check_once(policy, 2, day * DAY, range(10 * (day % 2)))] = day
        longest = max(longest, day - last_checked.min())
    assert 2 * lap < longest <= (schedule.LONGEST_WAIT + 1) * lap


def test_a_crowd_is_planned_from_a_few_rows_and_its_budget_goes_round(monkeypatch):
    size, read, plan = 200_000, [], schedule.plan

    def counting(shortlist, *rest):
        read.append(len(shortlist.states))
        return plan(shortlist, *rest)

    monkeypatch.setattr(schedule, "plan", counting)
    policy, reads = crowd(size, 3200), np.zeros(size, np.int64)
    reads[123_456] = 1000
    chosen = []
    for step in range(1, 301):
        policy.hear(reads, step * DAY // 100)
        chosen.extend(check_once(policy, 32, step * DAY // 100))
    assert max(read) <= 256
    assert chosen.count(123_456) > 3
    assert len(set(chosen)) > 0.9 * len(chosen)


def test_it_carries_on_from_bytes_as_if_it_had_never_stopped():
    def choices(restart):
        policy, chosen = crowd(50, 5), []
        for day in range(1, 60):
            if restart:
                states, kinds, pools = policy.facts
                states = unpack([state.tobytes() for state in states], FACT)
                policy.facts = Facts(states, kinds, unpack([pools[0].tobytes()], POOL))
                policy.pace = unpack([policy.pace.tobytes()], schedule.PACE)
            chosen.extend(check_once(policy, 5, day * DAY, range(5)))
        return chosen

    assert choices(restart=True) == choices(restart=False)
