import json
import os
import signal

import pytest

from knowledge import clock as store_clock
from knowledge.errors import InvalidError
from knowledge.rules.times import HOUR
from tests.support.agent import ago, on
from tests.support.checking import Bench, is_unlocked
from tests.support.live import Installation
from tests.support.programs import until
from tests.support.queue import work

FUNCTIONS = "tests.support.functions"


@pytest.fixture
def bench(admin, clock):
    return Bench(admin, type="python", function=f"{FUNCTIONS}.by_name")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("plain", ("changed", {"price": 9.5, "on": "2026-03-01", "tags": ["a"]})),
        ("none", ("changed", None)),
        ("found", ("confirmed", 8)),
        ("refuted", ("refuted", None)),
    ],
)
def test_what_a_function_can_return(bench, name, expected):
    assert bench.define().check(8, args={"name": name})[:2] == expected
    assert "Chatter" in bench.trial(name=name)[1]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bug", "raised KeyError in by_name"),
        ("error", "No such product."),
        ("down", "The shop is shut."),
        ("opaque", "isn't JSON"),
        ("misdated", "microseconds"),
        ("exit", "status 3"),
    ],
)
def test_a_failure_is_never_a_value_and_spoils_no_other_check(bench, name, cause):
    assert cause in bench.define().error(args={"name": name})
    assert bench.is_outage(name=name) == (name == "down")
    assert bench.define().check(args={"name": "found"}).value == 8


def test_an_async_function_recomputes_an_answer(bench):
    bench.admin.write("rate", 3, observed_at=ago("3h"))
    bench.define(function=f"{FUNCTIONS}:freight")
    assert bench.check(args={"kg": 5}, inputs=on("rate")).value == 15


def test_a_date_and_a_memo_are_kept(bench, clock):
    bench.define(function=f"{FUNCTIONS}.dated")
    assert bench.check(key="k", args={"at": store_clock.now() - HOUR // 2}).value == 0
    assert bench.admin.read("k")["checked_at"] == ago("30m")
    assert bench.check(0, "other", {"at": None}).outcome == "confirmed"
    clock.advance("1s")
    bench.admin.act("recheck", "other")
    work()
    assert bench.admin.read("other")["value"] == 1


def test_a_module_is_found_in_the_directory_and_by_entry_point(bench, tmp_path):
    (tmp_path / "shop.py").write_text("def price(question): return question.address.entity")
    (package := tmp_path / "shop-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: shop\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[stilltrue.checkers]\nshop-price = shop:price\n")
    for function in ("shop.price", "shop-price"):
        assert bench.define(function=function, directory=str(tmp_path)).check().value == "e"


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("shop.price", "No module named 'shop'"),
        (f"{FUNCTIONS}.by_nmae", "no attribute 'by_nmae'"),
        ("shop-price", "entry point in stilltrue.checkers"),
        (FUNCTIONS, "isn't a function"),
    ],
)
def test_a_function_that_cannot_be_found_is_an_outage(bench, function, cause):
    assert cause in bench.define(function=function).error()
    assert bench.is_outage()


def test_the_environment_has_only_what_is_listed(bench, monkeypatch):
    for name in ("DATABASE_URL", "KEY"):
        monkeypatch.setenv(name, "hunter2")
    bench.define(["KEY"], function=f"{FUNCTIONS}.variables", env={"TOKEN": "{secret.KEY}"})
    assert bench.check().value == ["TOKEN"]


def test_a_process_is_reused_until_it_hangs(bench, tmp_path):
    bench.define(function=f"{FUNCTIONS}.process_id", timeout="1s")
    first = bench.check().value
    assert bench.check().value == first != os.getpid()
    assert "didn't return within 1s" in bench.error(args={"lock": str(tmp_path / "lock")})
    assert is_unlocked(tmp_path / "lock")
    second = bench.check().value
    assert second not in (first, "before")

    os.kill(second, signal.SIGKILL)
    os.waitid(os.P_PID, second, os.WEXITED | os.WNOWAIT)
    assert bench.check().outcome == "changed"


def test_a_hung_function_ends_with_a_server_that_is_killed(tmp_path):
    lock, policy = tmp_path / "lock", tmp_path / "policy.yaml"
    lock.touch()
    hangs = {"type": "python", "function": f"{FUNCTIONS}.process_id", "timeout": "5m"}
    policy.write_text(json.dumps({"checkers": {"hangs": hangs}}))
    with Installation(tmp_path) as installation:
        server = installation.serve()
        installation.run("policy", "load", str(policy))
        agent = installation.agent()
        agent.write("k", 1, check={"checker": "hangs", "args": {"lock": str(lock)}})
        agent.act("recheck", "k")
        until(lock.read_text)
        assert not is_unlocked(lock)
        server.kill()
        assert until(lambda: is_unlocked(lock))


def test_a_bad_definition_is_refused(bench):
    with pytest.raises(InvalidError, match="dotted path"):
        bench.define(function="shop.{key}")


def test_the_api_refuses_it_and_names_the_policy_file(admin):
    assert "policy file" in admin.checker("c", 403, type="python", function="a.b")["detail"]
