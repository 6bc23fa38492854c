from functools import partial

import numpy as np
import pytest

from benchmarks import worlds
from checkers.replay.baselines import KindTtl, OneTtl, OnRead
from checkers.replay.files import Row
from checkers.replay.harness import STEPS, Setting, replay
from checkers.replay.learned import Learned
from checkers.replay.policy import Policy
from checkers.replay.trace import trace_of
from knowledge.rules.times import DAY


def recording(policy):
    """Everything that the policy is told, and all that it chooses, by time."""
    calls = []

    def spy(method, *args):
        result = method(*args)
        calls.append((args[-1], [np.asarray(each).tolist() for each in (*args, result)]))
        return result

    for name in ("meet", "hear", "choose", "learn"):
        setattr(policy, name, partial(spy, getattr(policy, name)))
    return calls


def daily(*rows):
    """A trace whose steps are days."""
    return trace_of(Row(int(day * DAY), *rest) for day, *rest in rows)._replace(end=STEPS * DAY)


@pytest.mark.parametrize("gap", [20, 100])
def test_one_ttl_matches_the_closed_form_on_poisson_changes(gap):
    random, facts, period = np.random.default_rng(1), 1000, 20
    trace = worlds.world(worlds.poisson(random, gap) for _ in range(facts))
    score = replay(trace, OneTtl(), Setting(facts / period))

    # Scored before its checks, a fact is on average half a step older than in continuous time.
    half_step = worlds.DAYS / STEPS / 2
    right = np.exp(-half_step / gap) * (1 - np.exp(-period / gap)) * gap / period
    assert score.wrong == pytest.approx(1 - right, rel=0.02)
    assert score.checks == facts * worlds.DAYS / period


def test_a_policy_cannot_see_the_future():
    past = [(0, "a", "e", str(key), "0") for key in range(6)]
    past += [(day, "a", "e", str(day % 3), str(day)) for day in range(10, 1000, 20)]
    futures = [
        [(1500, "a", "e", "0", "x")],
        [(1000.5, "b", "new", "k", "x"), *((day, "a", "e", "5", str(day)) for day in (1001, 1900))],
    ]
    before, after = [], []
    for future in futures:
        policy = Learned(0.2)
        calls = recording(policy)
        replay(daily(*past, *future), policy, Setting(0.2))
        before.append([call for call in calls if call[0] <= 1000 * DAY])
        after.append(calls[len(before[-1]) :])
    assert len(before[0]) > 1000
    assert before[0] == before[1]
    assert after[0] != after[1]


def test_a_row_takes_effect_at_the_end_of_its_step_and_is_scored_before_checks():
    trace = daily((0, "a", "e", "k", "1"), (100, "a", "e", "k", "2"), (999.5, "a", "e", "k", "3"))
    wrong_at = []
    score = replay(
        trace, OneTtl(), Setting(1), lambda now, wrong: wrong_at.extend([now] * wrong.sum())
    )
    assert wrong_at == [1000 * DAY]
    assert score.wrong == 1 / 1500


def test_a_value_that_comes_back_between_checks_is_right_again():
    trace = daily((0, "a", "e", "k", "1"), (600, "a", "e", "k", ""), (750, "a", "e", "k", "1"))
    assert replay(trace, OneTtl(), Setting(1e-9)) == (0, 0.1)


def test_fractions_of_the_budget_carry_over_and_each_check_brings_ten_reads():
    trace = daily(*((0, "a", "e", str(key), "") for key in range(4)), (5, "a", "e", "0", "x"))
    policy, reads = OnRead(), []
    hear = policy.hear
    policy.hear = lambda counts, now: (reads.append(counts), hear(counts, now))
    assert replay(trace, policy, Setting(0.25, "zipf")).checks == pytest.approx(500, abs=5)
    by_rank = np.sort(np.sum(reads, axis=0))[::-1]
    assert by_rank == pytest.approx(5000 * 12 / 25 / np.arange(1, 5), rel=0.1)


def test_kind_ttl_checks_by_the_square_root_of_the_true_rate():
    rows = [(day, "fast", "e", "f", str(day)) for day in range(0, 2000, 10)]
    rows += [(day, "slow", "e", "s", str(day)) for day in range(0, 2000, 95)]
    trace = daily(*rows)
    policy = KindTtl(trace.kind_rates())
    calls = recording(policy)
    replay(trace, policy, Setting(1))
    chosen = [call[-1][0] for _, call in calls if len(call) == 3 and call[-1]]
    assert chosen.count(0) / chosen.count(1) == pytest.approx(3, rel=0.05)


def test_a_policy_cannot_overspend():
    greedy = Policy()
    greedy.choose = lambda checks, now: np.arange(2)
    with pytest.raises(ValueError, match="overspent"):
        replay(daily((0, "a", "e", "1", ""), (0.5, "a", "e", "2", "")), greedy, Setting(1))
