import numpy as np
import pytest

from benchmarks import calibration, worlds
from checkers.replay.harness import Setting
from knowledge.learning.demand import demand, note_reads
from knowledge.learning.evidence import learn
from knowledge.learning.lifetimes import chance_still_true, suggest
from knowledge.learning.pools import new_pool
from knowledge.learning.siblings import REACH, Families
from knowledge.learning.state import Facts, first_sighted
from knowledge.rules.times import DAY, NEVER


class Kind:
    def __init__(self, size, keys_an_entity=1, guess=30 * DAY):
        self.rows = np.arange(size)
        self.facts = Facts(first_sighted(np.zeros(size), 0), self.rows * 0, new_pool(guess, 0))
        self.families = Families(self.rows // keys_an_entity)

    def check(self, day, changed, rows=None):
        rows = self.rows if rows is None else np.array(rows)
        return learn(self.facts, self.families, rows, np.resize(changed, len(rows)), day * DAY)

    def chances(self, day):
        return chance_still_true(self.facts, day * DAY)


def watched(gap, every, size=200, rounds=40):
    kind, random = Kind(size), np.random.default_rng(0)
    for day in range(every, every * rounds + 1, every):
        kind.check(day, random.poisson(every / gap, size) > 0)
    return kind


def test_changes_unseen_between_checks_are_allowed_for():
    # Counting only what was seen would put the gap at 16 days, and the chance at 0.53.
    kind = watched(gap=10, every=10)
    (pool,) = kind.facts.pools
    assert pool["watched"] / pool["changes"] / DAY == pytest.approx(10, rel=0.1)
    assert kind.chances(410).mean() == pytest.approx(np.exp(-1), abs=0.04)


def test_a_fact_with_no_history_is_taken_to_be_like_its_kind():
    for gap in (20, 500):
        pools = watched(gap, every=5).facts.pools
        newcomer = Facts(first_sighted(200 * DAY, 200 * DAY), np.zeros(1, np.int64), pools)
        expected = -np.log(chance_still_true(newcomer, 205 * DAY))
        assert expected == pytest.approx(5 / gap, rel=0.4)


def test_a_siblings_check_is_evidence_either_way():
    kind = Kind(6, keys_an_entity=2)
    for day in range(1, 40):
        kind.check(day, False)
    assert list(kind.check(60, [True, False], rows=[0, 2])) == [0, 1, 2, 3]
    beside_changed, beside_quiet, alone = kind.chances(60)[[1, 3, 5]]
    assert beside_changed < alone < beside_quiet


def test_news_reaches_only_so_far_in_a_huge_entity():
    assert len(Kind(5000, keys_an_entity=5000).check(1, True, rows=[2500])) == 2 * REACH + 1


@pytest.mark.parametrize("day", [-5, 0, 1e6])
@pytest.mark.parametrize("changed", [True, False])
def test_late_simultaneous_and_far_off_sightings_leave_it_sound(day, changed):
    kind = Kind(40, keys_an_entity=4, guess=NEVER)
    for n in range(6):
        kind.check(day, changed, rows=range(n % 2, 40, 2))
    for later in range(1, 4):
        kind.check(max(day, 0) + later, [True, False, False])
    chances = kind.chances(max(day, 0) + 4)
    assert ((chances >= 0) & (chances <= 1)).all()


def test_demand_follows_the_latest_reads():
    states = first_sighted([0, 0], 0)
    for day in range(1, 201):
        note_reads(states, np.array([50.0 if day > 170 else 1.0, 0.0]), day * DAY)
    hot, unread = demand(states, 1 / DAY, 200 * DAY)
    assert hot > 30
    assert 0 < unread < 0.02


def test_nothing_is_said_before_there_is_history():
    kind = Kind(10)
    for day in range(1, 5):
        kind.check(day / 100, False)
        assert np.isnan(kind.chances(1)).all()
        assert suggest(kind.facts) is None


def test_a_suggestion_matches_the_true_rate_and_shows_its_evidence():
    said = suggest(watched(gap=400, every=20).facts)
    assert said.fresh_for / DAY == pytest.approx(-400 * np.log(0.95), rel=0.15)
    assert said.expire_after / DAY == pytest.approx(400 * np.log(2), rel=0.4)
    assert (np.diff(said.curve.still_right) <= 0).all()
    assert said.evidence == (
        f"checked 8,000 times, changed {said.changes} times: "
        f"95% are still right after {said.fresh_for // DAY} days"
    )


def test_no_suggestion_outruns_the_time_that_was_watched():
    said = suggest(watched(gap=1e9, every=1, rounds=10).facts)
    assert (said.fresh_for, said.changes) == (10 * DAY, 0)
    assert "never changed" in said.evidence


def test_the_chance_is_calibrated_and_beats_any_fixed_half_life():
    trace = worlds.WORLDS["mixed"](np.random.default_rng(2))
    seen, _ = calibration.observe(trace, Setting(worlds.CHECKS_PER_DAY))
    assert seen.brier < 0.95 * seen.brier_of_best_half_lives
    for said, right, size in seen.bands():
        assert size < 1000 or said == pytest.approx(right, abs=0.04)
