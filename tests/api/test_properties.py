"""Random histories, through the API and the database."""

import itertools
import json
from collections import Counter
from unittest import mock

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge import clock as store_clock
from knowledge.reads import sieves
from knowledge.rules.times import HOUR, MINUTE, format_instant
from knowledge.store import census, settling, timeline
from tests.support.agent import Agent, on
from tests.support.queue import settle

spaces = (f"space{number}" for number in itertools.count())
STATES = ["expired", "stale", "fresh"]
KINDS = {
    "brief": {"fresh_for": "2h", "expire_after": "6h"},
    "forgiving": {"fresh_for": "20h", "refute_half_life": "1h", "expire_after": "never"},
    "grudging": {"fresh_for": "3h", "refute_half_life": "50h", "expire_after": "40h"},
}

writes = st.fixed_dictionaries(
    {"value": st.sampled_from(["a", "b", None])},
    optional={"ttl": st.sampled_from(["1h", "9h", "never"]), "source": st.sampled_from("xy")},
)
actions = st.sampled_from(["confirm"] * 3 + ["refute"] * 3 + ["retract", "restore", "pin", "unpin"])
# Facts 0 to 2, then answers 3 to 6, each of which rests on some of those before it.
steps = st.lists(
    st.tuples(st.integers(0, 6), st.integers(0, 12), writes | actions, st.sets(st.integers(0, 5))),
    max_size=25,
)


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(timeline, "CHECKPOINT_EVERY", 3)
    monkeypatch.setattr(sieves, "FIRST_STRETCH", 1)
    monkeypatch.setattr(census, "TURNS_AT_ONCE", 1)


def lived_through(history):
    """Every time is half past the hour, so no threshold is near while the test runs."""
    agent, now = Agent("admin", next(spaces)), store_clock.now()
    for name, kind in KINDS.items():
        agent.kind(name, **kind)
    opening = [(key, 13, {"value": "a"}, {key - 1, key - 3}) for key in range(7)]
    for key, hours, step, inputs in opening + history:
        at = format_instant(now - hours * HOUR - 30 * MINUTE)
        if isinstance(step, dict):
            below = [str(each) for each in inputs if each < key] or ["0"]
            derived = {"inputs": on(*below)} if key > 2 else {}
            agent.write(str(key), **step, **derived, kind=list(KINDS)[key % 3], observed_at=at)
        elif key <= 2 or step != "pin":
            agent.act(step, str(key), observed_at=at)
    return agent


def assert_lists_agree(agent):
    views = [agent.read(str(key)) for key in range(7)]
    for field, options in {"state": STATES, "verdict": ["in", "out"]}.items():
        for option in options:
            assert agent.keys(**{field: option}) == [v["key"] for v in views if v[field] == option]
    with connection.cursor() as cursor:
        query = (
            "SELECT key, state, verdict, value, age FROM facts_now WHERE space = %s ORDER BY key"
        )
        cursor.execute(query, [agent.space.name])
        for view, (key, state, verdict, value, age) in zip(views, cursor.fetchall(), strict=True):
            assert (key, state, verdict) == (view["key"], view["state"], view["verdict"])
            assert value == (json.dumps(view["value"]) if "value" in view else None)
            assert age == pytest.approx(view["age_seconds"], abs=60)


@settings(max_examples=25)
@given(st.lists(writes, min_size=2, max_size=12), st.randoms(use_true_random=False))
def test_values_may_arrive_in_any_order(store, clock, values, dice):
    times = [format_instant(store_clock.now() - (13 - n) * HOUR) for n in range(len(values))]
    in_order = [
        {"key": "k", "kind": "brief", "observed_at": at, **write}
        for at, write in zip(times, values, strict=True)
    ]
    shuffled = dice.sample(in_order, len(in_order)) + dice.sample(in_order, 2)
    tidy, single, batched = (Agent("admin", next(spaces)) for _ in range(3))
    for agent in (tidy, single, batched):
        agent.kind("brief", **KINDS["brief"])
    tidy.batch(in_order)
    for write in shuffled:
        single.write(**write)
    cut = dice.randrange(len(shuffled))
    batched.batch(shuffled[:cut])
    batched.batch(shuffled[cut:])

    for query in [{}, *({"at": at} for at in times)]:
        expected = tidy.read("k", last_known=True, **query)
        assert single.read("k", last_known=True, **query) == expected
        assert batched.read("k", last_known=True, **query) == expected


@settings(max_examples=30)
@given(steps)
def test_lists_and_the_sql_view_agree_with_reads(store, history):
    agent = lived_through(history)
    assert_lists_agree(agent)
    agent.kind("brief", fresh_for="7h", expire_after="8h", refute_half_life="1h")
    assert_lists_agree(agent)


@settings(max_examples=15)
@given(steps)
def test_lists_agree_once_a_change_has_settled_in_the_background(store, history):
    with mock.patch.object(settling, "AT_ONCE", 1):
        agent = lived_through(history)
        agent.kind("grudging", fresh_for="1h")
        settle(agent.space)
    assert not agent.get("facts")["settling"]
    assert_lists_agree(agent)


@settings(max_examples=25)
@given(steps, st.lists(st.tuples(st.integers(-3, 9), st.booleans(), actions), max_size=6))
def test_counts_agree_with_reads_however_far_the_census_is_from_now(store, clock, history, later):
    agent = lived_through(history)
    for number, (hours, advances, action) in enumerate(later):
        if advances:
            census.advance(agent.space.pk)
        agent.act(action, str(number % 3))
        clock.advance(f"{hours + 4}h")
        at = store_clock.now() + max(hours, 0) * HOUR
        if hours < 0:  # A worker whose clock is ahead.
            with mock.patch.object(store_clock, "now", lambda at=at: at + 20 * HOUR):
                census.advance(agent.space.pk)
        views = [agent.read(str(key), at=format_instant(at)) for key in range(7)]
        assert census.count(agent.space.pk, at) == Counter(
            (
                view["kind"],
                int(view["key"]) > 2,
                view["state"] if view["verdict"] == "in" else "out",
            )
            for view in views
        )


@settings(max_examples=25)
@given(steps, st.integers(-12, 30))
def test_an_answer_never_outranks_an_input(store, clock, history, hours):
    agent, at = lived_through(history), format_instant(store_clock.now() + hours * HOUR)
    views = {str(key): agent.read(str(key), at=at) for key in range(7)}
    for key, answer in views.items():
        edges = agent.about("tree", key, at=at)["nodes"][0]["inputs"]
        for edge in edges:
            rested_on = views[edge["key"]]
            assert answer["freshness"] <= rested_on["freshness"]
            assert answer["belief"]["p"] <= rested_on["belief"]["p"]
            assert STATES.index(answer["state"]) <= STATES.index(rested_on["state"])
            if edge["changed"] or rested_on["verdict"] == "out":
                assert answer["verdict"] == "out"
