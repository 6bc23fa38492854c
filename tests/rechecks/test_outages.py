"""A source that is down, and lanes that make several requests for one claim."""

from unittest.mock import Mock

import pytest
from django.db import connections

from checkers import lane, tasks
from checkers.models import CheckRun
from checkers.reporting import report
from checkers.running import work_on
from knowledge.models import Checker, Recheck
from knowledge.services.rechecks import queue_scheduled
from tests.rechecks.test_queue import stale
from tests.support.queue import finish, take, work

KEYS = [str(n) for n in range(40)]


def told(agent):
    return [event["type"] for event in agent.get("events")["items"]]


def test_a_source_that_is_down_is_probed_and_no_read_bypasses_that(checked, source, clock):
    agent = checked()
    stale(agent, *KEYS)
    source.says(status=503)
    for _ in range(120):
        agent.keys()
        work()
        clock.advance("30s")
    # Five to find out, then gaps that double to five minutes.
    assert 15 <= len(source.paths) <= 25
    tasks.beat()
    status = agent.get("checkers/prices/status")
    assert (status["condition"], status["queued"]) == ("down", 40)
    assert "status 503" in status["why"]

    source.says({"price": 1})
    clock.advance("5m")
    work()
    assert agent.keys(state="stale") == []
    assert told(agent) == ["checker.failing", "checker.recovered"]


def test_one_probe_at_a_time_across_workers(checked, source, clock):
    stale(checked(), *KEYS)
    source.says(status=503)
    work()
    clock.advance("6s")
    assert (len(take(requests=10).jobs), take()) == (1, None)


def test_facts_that_fail_alone_do_not_stop_the_rest(checked, source, clock):
    agent = checked()
    stale(agent, *(f"gone{n}" for n in range(20)))
    source.respond = lambda r: r.reply({"price": 1}, 404 if "gone" in r.path else 200)
    work()
    stale(agent, *KEYS)
    work()
    assert len(agent.keys(state="fresh")) == 40
    clock.advance("20m")
    work()
    assert told(agent) == ["checker.failing", "checker.recovered"]


def test_a_run_of_facts_that_crash_the_source_does_not_starve_the_rest(checked, source, clock):
    agent = checked()
    stale(agent, *(f"bad{n}" for n in range(20)))
    queue_scheduled()
    clock.advance("10m")
    stale(agent, *KEYS)
    source.respond = lambda r: r.reply({"price": 1}, 500 if "bad" in r.path else 200)
    for _ in range(10):
        work()
        clock.advance("6s")
    assert len(agent.keys(state="fresh")) == 40


def test_an_operator_can_say_that_the_source_is_back(checked, source, operator):
    agent = checked()
    stale(agent, *KEYS)
    source.says(status=503)
    work()
    source.says({"price": 1})
    operator.post("checkers/prices/retry/")
    work()
    assert agent.keys(state="stale") == []


def test_a_lane_stops_at_an_outage_and_hands_the_rest_back(checked, source):
    stale(checked(), *KEYS)
    source.says(status=429, Retry_After=60)
    queue_scheduled()
    finish(take(requests=40))
    assert (len(source.paths), Recheck.objects.filter(lease="", failures=0).count()) == (1, 39)


@pytest.mark.django_db(transaction=True)
def test_a_hung_request_holds_up_no_other_job_of_its_claim(checked, source, monkeypatch):
    timer = Mock()
    monkeypatch.setattr(lane.threading, "Timer", timer)
    stale(checked(concurrency=1), "a", "b", "c")
    queue_scheduled()
    claimed, meanwhile = take(requests=3), []

    def respond(request):
        if len(source.paths) == 2:
            _, run_out_of_patience = timer.call_args.args
            run_out_of_patience()
            unclaimed = Recheck.objects.filter(lease="")
            meanwhile.extend([CheckRun.objects.count(), Recheck.objects.count(), unclaimed.count()])
            connections.close_all()
        request.reply({"price": 1})

    source.respond = respond
    finish(claimed)
    assert meanwhile == [1, 2, 1]
    work()
    assert sorted(source.paths) == ["/a", "/b", "/c"]


def test_a_task_that_is_delivered_twice_doubles_nothing(checked, source):
    agent = checked()
    stale(agent, *KEYS)
    queue_scheduled()
    checker = Checker.objects.get()
    for _ in range(2):
        work_on(checker.space_id, checker.pk)
    assert sorted(source.paths) == sorted(f"/{key}" for key in KEYS)
    assert {view["stamp"]["n"] for view in agent.get("facts")["items"]} == {2}


def test_a_budget_is_exact_however_many_a_lane_would_take(checked, source):
    agent = checked(checks_per_day=7)
    stale(agent, *KEYS)
    for key in KEYS:
        agent.act("recheck", key)
    checker = Checker.objects.get()
    work_on(checker.space_id, checker.pk)
    assert len(source.paths) == 7


def test_removing_a_checker_hands_its_facts_to_their_kinds(checked, source):
    agent = checked()
    agent.checker("other", url=source.url + "/other/{key}")
    stale(agent, "k", check={"checker": "other", "args": {"id": 1}})
    queue_scheduled()
    assert agent.read("k")["check"] == {"checker": "other", "args": {"id": 1}}
    under_way = take("other")
    assert "price" in agent.call("DELETE", "checkers/prices", expect=409)["detail"]
    assert agent.call("DELETE", "checkers/other", expect=None).status_code == 204
    finish(under_way)
    work()
    view = agent.read("k")
    assert (view["value"], view["source"], "check" in view) == (1, "checker:prices", False)


def test_a_fact_that_always_fails_is_not_the_only_probe(checked, source, clock):
    agent = checked()
    stale(agent, "bad", "a", "b")
    agent.act("recheck", "bad")
    source.says(status=503)
    for _ in range(12):
        work()
        clock.advance("5m")
    source.respond = lambda r: r.reply({"price": 1}, 500 if "bad" in r.path else 200)
    for _ in range(3):
        work()
        clock.advance("5m")
    assert agent.keys(state="fresh") == ["a", "b"]


def test_only_a_check_that_works_is_a_recovery(checked, source, operator):
    agent = checked()
    stale(agent, *KEYS)
    queue_scheduled()
    under_way = take()
    source.says(status=503)
    work()
    operator.post("checkers/prices/retry/")
    report(under_way, [])
    assert told(agent) == ["checker.failing"]
