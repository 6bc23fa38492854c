"""Celery runs the rechecks: inside `serve`, and as separate workers over Redis."""

import pytest

from tests.support import programs
from tests.support.agent import ago, on, reasons
from tests.support.programs import until
from tests.support.source import Source


@pytest.fixture
def redis_port(installation):
    port = programs.free_port()
    installation.env["REDIS_URL"] = f"redis://127.0.0.1:{port}/0"
    return port


def serve(installation, source):
    installation.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
    installation.serve()
    agent = installation.agent()
    agent.checker("prices", url=source.url + "/{key}", select="$.price")
    agent.kind("price", fresh_for="1h", checker="prices")
    return agent


@pytest.fixture(params=["embedded", "redis"])
def agent(request, installation, source):
    if request.param == "embedded":
        yield serve(installation, source)
        return
    with programs.redis(request.getfixturevalue("redis_port")):
        agent = serve(installation, source)
        for _ in range(2):
            installation.start("worker")
        yield agent


def test_the_whole_loop(agent, source):
    agent.write("k", 7, kind="price")
    agent.write("answer", 14, inputs=on("k"))
    agent.act("refute", "k")
    assert reasons(agent.read("answer", wait=30)) == [("k", "changed")]
    assert source.paths == ["/k"]

    keys = [str(n) for n in range(40)]
    old = {"value": 1, "kind": "price", "observed_at": ago("2h")}
    agent.batch([{"key": key, **old} for key in keys])
    until(lambda: agent.keys(state="stale") == [])
    assert sorted(source.paths) == sorted(f"/{key}" for key in ["k", *keys])

    agent.batch([{"key": f"a{n}", "value": n, "inputs": on("k")} for n in range(1100)])
    agent.act("retract", "k")
    until(lambda: not agent.get("facts", limit=1)["settling"])
    assert len(agent.keys(verdict="out", limit=500)) == 500


def test_hung_sources_hold_up_neither_reads_nor_other_checkers(agent):
    with Source() as hung:
        hung.hangs()
        for name in "abcde":
            agent.checker(name, url=hung.url + "/{key}", timeout="10m", concurrency=16)
            stuck = {"value": 1, "check": {"checker": name}, "observed_at": ago("40d")}
            agent.batch([{"key": f"{name}{n}", **stuck} for n in range(40)])
        until(lambda: {path[1] for path in hung.paths} == set("abcde"))
        assert agent.read("a0")["state"] == "stale"
        agent.write("k", 7, kind="price", observed_at=ago("2h"))
        assert agent.read("k", wait=30)["value"] == 1
        assert sum(path.startswith("/a") for path in hung.paths) <= 16


def test_losing_redis_loses_nothing(installation, source, redis_port):
    agent = serve(installation, source)
    installation.start("worker")
    for key in ("before it ever ran", "after it was lost"):
        agent.write(key, 7, kind="price", observed_at=ago("2h"))
        assert agent.read(key)["state"] == "stale"
        with programs.redis(redis_port):
            until(lambda: agent.read(key)["value"] == 1, 60)  # noqa: B023
