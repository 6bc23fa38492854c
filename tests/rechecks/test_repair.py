"""Answers with a checker are recomputed when their inputs change."""

from itertools import pairwise
from urllib.parse import parse_qsl, urlsplit

import pytest

from checkers.interface import Refuted
from checkers.reporting import report
from knowledge.models import Recheck
from knowledge.services.rechecks import queue_scheduled
from tests.support.agent import ago, on, reasons
from tests.support.queue import finish, settle, take, work

FORMULAS = {
    "double": lambda a: 2 * a,
    "sign": lambda a: int(a > 0),
    "sum": lambda *inputs: sum(inputs),
}


@pytest.fixture
def derive(admin, source, clock):
    """Saves an answer that the source recomputes, by the formula that its key starts with."""

    def compute(request):
        url = urlsplit(request.path)
        inputs = [int(value) for _, value in parse_qsl(url.query)]
        request.reply(FORMULAS[url.path[1:].rstrip("0123456789")](*inputs))

    def save(key, value, *inputs):
        query = "&".join(f"i={{inputs.{each}}}" for each in inputs)
        admin.checker(key, url=f"{source.url}/{key}?{query}")
        admin.write(key, value, inputs=on(*inputs), check={"checker": key})

    source.respond = compute
    return save


def test_a_diamond_is_recomputed_inputs_first_and_each_answer_once(admin, derive, source):
    admin.write("a", 1)
    derive("double", 2, "a")
    derive("double2", 4, "double")
    derive("sum", 7, "a", "double", "double2")
    admin.write("a", 5)
    work()
    assert source.paths == ["/double?i=5", "/double2?i=10", "/sum?i=5&i=10&i=20"]
    assert (admin.read("sum")["value"], Recheck.objects.count()) == (35, 0)


def test_an_equal_result_stops_the_wave(admin, derive, source):
    admin.write("a", 1)
    derive("sign", 1, "a")
    derive("double", 2, "sign")
    admin.write("a", 5)
    assert admin.read("double", known_at="2030-01-01T00:00:00Z")["verdict"] == "out"
    work()
    assert (source.paths, admin.read("double")["verdict"]) == (["/sign?i=5"], "in")


def test_an_input_that_changes_back_first_costs_no_check(admin, derive, source):
    admin.write("a", 1)
    derive("double", 2, "a")
    admin.write("a", 5)
    queue_scheduled()
    admin.write("a", 1)
    work()
    assert (source.paths, admin.read("double")["verdict"]) == ([], "in")


def test_an_input_that_moves_during_the_check_gets_another(admin, derive, source):
    admin.write("a", 1)
    derive("double", 2, "a")
    admin.write("a", 5)
    queue_scheduled()
    claimed = take("double")
    admin.write("a", 6)
    finish(claimed)
    assert reasons(admin.read("double")) == [("a", "changed")]
    assert Recheck.objects.get().failures == 0
    work()
    assert admin.read("double")["value"] == 12


def test_inputs_that_are_checked_together_make_one_wave(admin, derive, source, clock):
    admin.checker("inputs", url=source.url + "/sum?i={args.next}")
    for key in "ab":
        check = {"checker": "inputs", "args": {"next": ord(key)}}
        admin.write(key, 1, observed_at=ago("40d"), check=check)
    derive("sum1", 2, "a", "b")
    queue_scheduled()
    finish(take("inputs"))
    queue_scheduled()
    assert take("sum1").jobs == []
    clock.advance("1s")
    finish(take("inputs"))
    work()
    assert [path for path in source.paths if "sum1" in path] == ["/sum1?i=97&i=98"]


def test_it_waits_for_an_input_that_only_a_person_can_settle(admin, derive, source, operator):
    admin.batch([{"key": "a", "value": 1}, {"key": "b", "value": 1}])
    derive("sum", 2, "a", "b")
    admin.act("refute", "b")
    admin.write("a", 5)
    work()
    assert source.paths == []
    operator.press("confirm", "b")
    work()
    assert admin.read("sum")["value"] == 6


def test_a_refuted_answer_is_tried_again_only_when_an_input_changes(admin, derive, source, clock):
    admin.write("a", 1)
    derive("double", 2, "a")
    clock.advance("1s")
    admin.write("a", 5)
    queue_scheduled()
    claimed = take("double")
    report(claimed, [[(claimed.jobs[0], Refuted("No such column."))]])
    clock.advance("1s")
    admin.read("double")
    work()
    assert source.paths == []
    admin.write("a", 1)
    work()
    assert (source.paths, admin.read("double")["verdict"]) == (["/double?i=1"], "in")


def test_a_result_that_an_operator_rejected_is_proposed_once(admin, derive, source, operator):
    admin.write("a", 1)
    derive("sign", 1, "a")
    operator.correct("sign", 7)
    admin.write("a", 5)
    work()
    work()
    assert (source.paths, admin.read("sign")["verdict"]) == (["/sign?i=5"], "out")


def test_a_retracted_answer_is_left_alone(admin, derive, source):
    admin.write("a", 1)
    derive("double", 2, "a")
    admin.act("retract", "double")
    admin.write("a", 5)
    work()
    assert source.paths == []


def test_more_answers_than_one_write_settles_are_all_repaired(admin, derive, source):
    admin.write("a", 1)
    admin.checker("all", url=source.url + "/double?i={inputs.a}")
    answer = {"value": 2, "inputs": on("a"), "check": {"checker": "all"}}
    admin.batch([{"key": str(n), **answer} for n in range(1100)])
    admin.write("a", 5)
    settle(admin.space)
    while queue_scheduled():
        pass
    while claimed := take("all", requests=200):
        finish(claimed)
    assert (len(source.paths), admin.keys(verdict="out")) == (1100, [])


def test_giving_a_kind_a_checker_repairs_its_answers(admin, derive, source):
    admin.write("a", 1)
    admin.write("b", 2, inputs=on("a"))
    admin.write("a", 5)
    admin.checker("late", url=source.url + "/double?i={inputs.a}")
    admin.kind("answer", fresh_for="14d", checker="late")
    work()
    assert admin.read("b")["value"] == 10


def test_agents_can_list_the_answers_that_nothing_recomputes(admin, derive, operator):
    admin.write("a", 1)
    derive("double", 2, "a")
    for key, below in [("by_hand", "a"), ("above", "by_hand"), ("dropped", "a")]:
        admin.write(key, 1, inputs=on(below))
    admin.act("retract", "dropped")
    admin.write("a", 5)
    assert admin.keys(to_recompute=True) == ["by_hand"]
    work()
    assert operator.queue() == [("a", "changed")]
    admin.write("by_hand", 2, inputs=on("a"))
    assert admin.keys(to_recompute=True) == ["above"]


def test_answers_that_wait_for_one_input_do_not_keep_waking_each_other(admin, source, clock):
    admin.batch([{"key": "a", "value": 1}, {"key": "b", "value": 1}])
    admin.checker("all", url=source.url + "/{key}")
    chain = ["b", *map(str, range(20))]
    for below, key in pairwise(chain):
        admin.write(key, 1, inputs=on("a", below), check={"checker": "all"})
    admin.act("refute", "b")
    admin.write("a", 5)
    queue_scheduled()
    claims = 0
    for _ in range(60):
        while claims < 999 and take("all"):
            claims += 1
        clock.advance("1s")
    assert claims <= 20 * 12


def test_an_answer_that_was_long_scheduled_still_lets_a_wave_gather(admin, derive, clock):
    admin.batch([{"key": "a", "value": 1}, {"key": "b", "value": 1}])
    derive("sum", 2, "a", "b")
    clock.advance("12d")
    queue_scheduled()
    clock.advance("1h")
    admin.write("b", 1, check={"checker": "sum"})
    admin.act("recheck", "b")
    take("sum")
    admin.write("a", 5)
    queue_scheduled()
    assert take("sum").jobs == []
