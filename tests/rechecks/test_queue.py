import pytest

from checkers.interface import Refuted
from checkers.models import CheckRun
from checkers.reporting import report
from checkers.types.http import HttpChecker
from knowledge.models import Recheck
from knowledge.services import uses
from knowledge.services.rechecks import queue_scheduled
from tests.support.agent import ago, ahead, now, on, reasons
from tests.support.queue import finish, take, work


def stale(agent, *keys, value=1, **fields):
    write = {"value": value, "kind": "price", "observed_at": ago("2h"), **fields}
    agent.batch([{"key": key, **write} for key in keys])


def test_stale_reads_return_at_once_and_queue_one_check(checked, source):
    agent = checked()
    stale(agent, "k")
    for _ in range(3):
        assert agent.read("k")["state"] == "stale"
        uses.flush()
    assert (Recheck.objects.count(), source.paths) == (1, [])
    work()
    view = agent.read("k")
    assert (view["state"], view["source"], source.paths) == ("fresh", "checker:prices", ["/k"])


def test_a_read_that_a_check_has_overtaken_queues_nothing(checked, source):
    agent = checked()
    stale(agent, "k")
    queue_scheduled()
    claimed = take()
    agent.read("k")
    finish(claimed)
    uses.flush()
    assert not Recheck.objects.exists()


def test_fresh_reads_pins_and_reads_of_another_time_queue_nothing(checked):
    agent = checked()
    stale(agent, "old", "pinned")
    agent.act("pin", "pinned")
    agent.write("fresh", 1, kind="price")
    agent.read("fresh")
    agent.read("pinned")
    agent.read("old", at=now())
    uses.flush()
    assert not Recheck.objects.exists()
    assert "pinned" in agent.act("recheck", "pinned", 409)["detail"]


def test_a_read_of_an_answer_queues_the_inputs_at_fault(checked, source):
    agent = checked()
    agent.batch([{"key": key, "value": 1, "kind": "price"} for key in ("good", "bad")])
    agent.write("answer", 1, inputs=on("good", "bad"))
    agent.act("refute", "bad")
    agent.read("answer")
    work()
    assert (source.paths, agent.read("answer")["verdict"]) == (["/bad"], "in")


def test_a_changed_value_knocks_its_answers_out(checked, source):
    agent = checked()
    stale(agent, "k", value=7)
    agent.write("answer", 1, inputs=on("k"))
    work()
    assert reasons(agent.read("answer")) == [("k", "changed")]
    assert CheckRun.objects.get().outcome == "changed"


def test_a_refutation_with_no_replacement(checked):
    agent = checked()
    stale(agent, "k")
    queue_scheduled()
    claimed = take()
    report(claimed, [[(claimed.jobs[0], Refuted())]])
    assert reasons(agent.read("k")) == [("k", "refuted")]


def test_the_schedule_checks_shortly_before_a_fact_turns_stale(checked, source, clock):
    agent = checked()
    agent.batch([{"key": str(n), "value": 1, "kind": "price"} for n in range(30)])
    clock.advance("47m")
    work()
    assert source.paths == []
    clock.advance("4m")
    work()
    assert 0 < len(source.paths) < 30  # Jitter spreads them.
    clock.advance("4m")
    work()
    assert len(source.paths) == 30
    assert agent.keys(state="stale") == []


def test_a_stated_end_is_checked_once_when_it_comes(checked, source, clock):
    agent = checked()
    agent.write("k", 1, kind="price", valid_until="2026-03-01T00:10:00Z")
    for _ in range(12):
        clock.advance("1m")
        work()
    assert (source.paths, agent.read("k")["state"]) == (["/k"], "fresh")


def test_giving_a_kind_a_checker_schedules_its_facts(admin, checked, source):
    admin.kind("price", fresh_for="1h", expire_after="9h")
    stale(admin, "k")
    assert "no checker" in admin.act("recheck", "k", 409)["detail"]
    checked()
    work()
    assert source.paths == ["/k"]


def test_requests_come_first_then_reads_then_the_schedule(checked, source):
    agent = checked()
    stale(agent, "scheduled", "read", "asked")
    queue_scheduled()
    agent.read("read")
    agent.act("recheck", "asked")
    work()
    assert source.paths == ["/asked", "/read", "/scheduled"]


def test_a_job_that_is_no_longer_wanted_goes_back_to_the_schedule(checked, source, clock):
    agent = checked()
    stale(agent, "k")
    queue_scheduled()
    agent.act("confirm", "k")
    work()
    assert source.paths == []
    clock.advance("55m")
    work()
    assert source.paths == ["/k"]


def test_a_slow_check_cannot_displace_a_newer_write(checked, clock):
    agent = checked()
    stale(agent, "k")
    queue_scheduled()
    claimed = take()
    clock.advance("1s")
    agent.write("k", "newer")
    finish(claimed)
    assert agent.read("k")["value"] == "newer"


def test_a_fact_pinned_during_its_check_is_left_alone(checked):
    agent = checked()
    stale(agent, "k", value=7)
    queue_scheduled()
    claimed = take()
    agent.act("pin", "k")
    finish(claimed)
    work()
    assert (agent.read("k")["value"], Recheck.objects.count()) == (7, 0)


def test_asking_during_a_check_gets_a_new_one(checked, source, clock):
    agent = checked()
    stale(agent, "k")
    queue_scheduled()
    claimed = take()
    clock.advance("1s")
    agent.act("recheck", "k")
    finish(claimed)
    work()
    assert source.paths == ["/k", "/k"]


def test_a_dead_workers_lease_runs_out_and_its_late_report_adds_nothing(checked, clock):
    agent = checked()
    stale(agent, "k")
    queue_scheduled()
    abandoned = take()
    assert take() is None
    clock.advance("26s")
    second = take()
    finish(abandoned)
    finish(second)
    finish(second)
    assert agent.read("k")["stamp"]["n"] == 2


def test_concurrency_holds_across_workers(checked):
    stale(checked(concurrency=2), "a", "b", "c")
    queue_scheduled()
    first, second, third = take(), take(), take()
    assert (bool(first), bool(second), third) == (True, True, None)
    finish(first)
    assert take()


def test_the_daily_budget_holds(checked, source, clock):
    stale(checked(checks_per_day=2), "a", "b", "c")
    clock.advance("23h")
    work()
    assert len(source.paths) == 2
    clock.advance("1d")
    work()
    assert len(source.paths) == 4


def test_an_error_backs_off_and_reads_do_not_bypass_that(checked, source, clock):
    agent = checked()
    stale(agent, "k")
    source.says(status=500)
    for wait, attempts in [("1s", 1), ("1s", 1), ("6s", 2), ("6s", 2), ("7s", 3)]:
        clock.advance(wait)
        assert agent.read("k")["stamp"]["n"] == 1
        work()
        assert len(source.paths) == attempts
    source.says({"price": 1})
    agent.act("recheck", "k")
    work()
    assert agent.read("k")["state"] == "fresh"


@pytest.mark.parametrize("retry_after", ["600", "Sun, 01 Mar 2026 00:10:00 GMT"])
def test_retry_after_pauses_the_whole_checker(checked, source, clock, retry_after):
    stale(checked(), "a", "b")
    source.says(status=429, Retry_After=retry_after)
    work()
    source.says({"price": 1})
    clock.advance("9m")
    work()
    assert len(source.paths) == 1
    clock.advance("1m")
    work()
    assert len(source.paths) == 3


def test_facts_that_share_a_request_are_retried_in_one(checked, source, clock):
    stale(checked("/all"), *map(str, range(30)))
    source.says(status=500)
    for _ in range(35):
        work()
        clock.advance("200ms")
    assert len(source.paths) == 2


def test_a_check_made_with_settings_since_corrected_is_made_again(checked, source):
    source.says({"wrong": 0, "price": 2})
    agent = checked(select="$.wrong")
    stale(agent, "k")
    queue_scheduled()
    claimed = take()
    checked()
    finish(claimed)
    assert agent.read("k")["value"] == 1
    work()
    assert agent.read("k")["value"] == 2


def test_new_arguments_end_a_backoff(checked, source):
    agent = checked("/{args.id}")
    for args in ({}, {"id": 7}):
        stale(agent, "k", source=str(args), check={"checker": "prices", "args": args})
        work()
    assert source.paths == ["/7"]


def test_a_checker_that_crashes_blocks_nothing(checked, monkeypatch):
    stale(checked(), "a", "b")
    monkeypatch.setattr(HttpChecker, "check", lambda *_: 1 / 0)
    work()
    assert [job.failures for job in Recheck.objects.all()] == [1, 1]


def test_a_checker_does_not_overturn_an_operator(checked, source, operator, clock):
    agent = checked()
    stale(agent, "k")
    operator.press("refute", "k")
    for _ in range(3):
        clock.advance("1m")
        assert agent.read("k")["verdict"] == "out"
        work()
    assert [run.outcome for run in CheckRun.objects.all()] == ["proposed"]
    clock.advance("1h")
    work()
    assert agent.read("k")["verdict"] == "in"


def test_an_answer_with_a_checker_is_recomputed_after_its_inputs(checked, source, clock):
    agent = checked()
    agent.write("k", 7, kind="price")
    agent.write("answer", 14, inputs=on("k"), kind="price")
    agent.act("refute", "k")
    agent.act("recheck", "answer")
    clock.advance("1s")
    Recheck.objects.filter(fact__key="k").delete()
    work()
    clock.advance("1s")
    work()
    view = agent.read("answer")
    assert (source.paths, view["verdict"], view["value"]) == (["/k", "/answer"], "in", 1)


def test_a_kinds_new_checker_does_not_wait_out_the_old_ones_rest(checked, source):
    agent = checked(observed_at="$.at")
    source.says({"price": 1, "at": ago("2h")})
    stale(agent, "k")
    work()
    agent.checker("better", url=source.url + "/better", select="$.price")
    assert agent.read("k")["state"] == "stale"
    agent.kind("price", fresh_for="1h", checker="better")
    work()
    assert agent.read("k")["state"] == "fresh"


def test_a_stated_end_that_passes_during_a_check_gets_another(checked, source, clock):
    agent = checked()
    agent.write("k", 1, kind="price", valid_until=ahead("2s"))
    clock.advance("1s")
    agent.act("recheck", "k")
    claimed = take()
    clock.advance("2s")
    finish(claimed)
    work()
    assert agent.read("k")["verdict"] == "in"
