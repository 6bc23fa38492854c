"""Pages of a space that is too large to read whole. The bounds are made small instead."""

from importlib import import_module

import pytest

from checkers import dispatcher
from knowledge import clock as store_clock
from knowledge import sql
from knowledge.models import Census, Fact, Headcount, Traffic
from knowledge.pages import kinds
from knowledge.reads import review, sieves
from knowledge.services import uses
from knowledge.store import census
from stilltrue import checkup
from tests.support.agent import Agent, ago, on
from tests.transfer.files import bring, table


@pytest.fixture
def long_queue(agent, clock, monkeypatch):
    monkeypatch.setattr(review, "MOST_COUNTED", 4)
    agent.batch([{"key": str(n), "value": 1, "observed_at": ago(f"{80 - n}d")} for n in range(20)])


def test_a_long_queue_still_starts_with_what_let_agents_down(long_queue, agent, operator):
    agent.write("answer", 1, inputs=on("18"))
    for key in ["answer", "answer", "15"]:
        agent.read(key)
    uses.flush()
    assert [key for key, _ in operator.queue()[:4]] == ["18", "15", "0", "1"]


def paged(admin):
    uses.flush()
    keys, paging = [], {}
    while paging.get("cursor", "first"):
        page = admin.get("review", limit=3, **paging)
        keys += [int(item["fact"]["key"]) for item in page["items"]]
        paging = {"cursor": page["next"]}
        assert page["total"] == 5
    return keys


def test_paging_through_a_long_queue_gives_each_item_once(long_queue, agent, admin):
    agent.read("15")
    assert paged(admin) == [15, *range(15), *range(16, 20)]


def test_paging_passes_a_snooze_and_two_long_sorts(long_queue, agent, admin, operator, clock):
    inputs = [str(n) for n in range(20, 40)]
    agent.batch([{"key": key, "value": 1} for key in inputs])
    agent.batch([{"key": f"on {key}", "value": 1, "inputs": on(key)} for key in inputs[::-1]])
    clock.advance("1s")
    agent.batch([{"key": key, "value": 2} for key in inputs])
    agent.read("on 30")
    operator.press("snooze", "0")
    first, *others = paged(admin)
    assert (first, sorted(others)) == (30, [*range(1, 30), *range(31, 40)])


def test_a_filter_finds_what_is_far_down_a_long_queue(long_queue, agent, operator):
    agent.write("late", 1, observed_at=ago("40d"))
    operator.press("snooze", "19")
    assert operator.queue(q="late") == [("late", "stale")]
    assert operator.queue(why="snoozed") == [("19", "stale")]


def test_a_list_finds_the_few_that_match_among_many(agent, clock, monkeypatch):
    monkeypatch.setattr(sieves, "FIRST_STRETCH", 2)
    ages = ["40d" if n in (3, 58, 59) else "1d" for n in range(60)]
    agent.batch([{"key": str(n), "value": 1, "observed_at": ago(a)} for n, a in enumerate(ages)])
    agent.act("refute", "30")
    assert agent.keys(state="stale") == ["3", "58", "59"]
    assert agent.keys(verdict="out") == ["30"]
    assert agent.keys(state="fresh", verdict="in", limit=4) == ["0", "1", "2", "4"]


@pytest.mark.parametrize("few", [0, 5000])
def test_filters_combine_whichever_index_is_narrowest(agent, clock, monkeypatch, few):
    monkeypatch.setattr(sieves, "FIRST_STRETCH", 1)
    monkeypatch.setattr(sieves, "FEW", few)
    kinds = ["preference" if n % 10 == 9 else "general" for n in range(40)]
    other = Agent(space="other")
    for writer in (other, agent):
        writer.batch(
            {"entity": f"a/{n}" if n > 20 else f"a{n}", "key": str(n), "value": "oak", "kind": kind}
            for n, kind in enumerate(kinds)
        )
    wanted = {"kind": "preference", "within": "a", "verdict": "in"}
    assert agent.keys(**wanted) == ["29", "39"]
    assert sorted(agent.keys(q="oak", **wanted)) == ["29", "39"]


def test_the_worker_keeps_the_census_near_to_now(agent, operator, clock, monkeypatch):
    monkeypatch.setattr(dispatcher, "_send", lambda task, *arguments: task(*arguments))
    agent.batch([{"key": "brief", "value": 1, "ttl": "1h"}, {"key": "lasting", "value": 1}])
    clock.advance("2h")
    assert census.spaces_behind() == [agent.space.pk]
    assert operator.open().context["total"] == (1, 0, 1)
    dispatcher.Dispatcher().tick()
    assert (census.spaces_behind(), Census.objects.get().at) == ([], store_clock.now())
    assert operator.open().context["total"] == (1, 0, 1)


def test_doctor_takes_a_wrong_census_again(agent, operator):
    agent.write("k", 1)
    Headcount.objects.update(count=7)
    assert [fault.is_fixed for fault in dict(checkup.checks(fix=True))["Counts"]] == [True]
    assert operator.open().context["total"] == (1, 0, 0)


def test_sources_say_when_only_the_newest_facts_are_counted(agent, operator, monkeypatch):
    monkeypatch.setattr(kinds, "SOURCES_AMONG", 2)
    agent.batch([{"key": str(n), "value": 1, "source": name} for n, name in enumerate("abb")])
    page = operator.open("settings/sources/")
    assert [row[:2] for row in page.context["sources"]] == [("b", 2)]
    assert "of the newest 2" in page.text


def test_an_earlier_store_gets_the_totals_that_writes_would_have_kept(agent, operator, clock):
    def totals():
        shown = operator.open().context
        imported = Fact.objects.filter(only_imported=True).values_list("key", flat=True)
        return shown["total"], shown["reads"], list(imported)

    bring(table(*(f"e,{key},1,{ago('40d')}" for key in ["unused", "input", "refuted"])))
    agent.batch([{"key": "fresh", "value": 1}, {"key": "on", "value": 1, "inputs": on("input")}])
    agent.act("refute", "refuted")
    for key in ["on", "on", "refuted"]:
        agent.read(key)
    uses.flush()
    kept = totals()
    Headcount.objects.all().delete()
    Traffic.objects.all().delete()
    Fact.objects.update(only_imported=False)
    for statement in import_module("knowledge.migrations.0004_first_census")._FILLING:
        sql.execute(statement)
    assert totals() == kept == ((1, 3, 1), (0, 2, 1), ["unused"])
