"""Real workers, under faults. No recheck is lost, no evidence doubled, and reads carry on."""

import json
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from tests.support.agent import on, reasons
from tests.support.checking import is_unlocked
from tests.support.cluster import Cluster
from tests.support.programs import until
from tests.support.source import Source

KEYS = [f"k{n}" for n in range(40)]

only_over_redis = pytest.mark.parametrize("cluster", ["redis"], indirect=True)


@pytest.fixture(params=["embedded", "redis"])
def cluster(request, installation, source):
    with Cluster(installation, source, over_redis=request.param == "redis") as started:
        yield started


def test_the_whole_loop(cluster, source):
    agent = cluster.start(workers=2)
    with Source() as receiver:
        agent.call("PUT", "webhooks/w", body={"url": receiver.url, "types": ["answer.out"]})
        source.respond = lambda request: request.reply({"price": request.path})
        agent.write("k", 7, check={"checker": "prices"})
        agent.checker("again", url=source.url + "/{inputs.k}", select="$.price")
        agent.write("answer", 14, inputs=on("k"), check={"checker": "again"})
        agent.write("top", 0, inputs=on("answer"), check={"checker": "prices"})
        agent.write("by_hand", 0, inputs=on("k"))
        agent.act("refute", "k")
        assert agent.read("top", wait=30)["value"] == "/top"
        assert source.paths == ["/k", "/%2Fk", "/top"]
        assert reasons(agent.read("by_hand", wait=30)) == [("k", "changed")]

        agent.write("brief", 1, ttl="1s")
        agent.batch([{"key": f"a{n}", "value": n, "inputs": on("brief")} for n in range(1100)])
        until(lambda: len(receiver.requests) == 2)
        told = [json.loads(request.body)["data"] for request in receiver.requests]
        assert [(each["cause"]["reason"], each["count"]) for each in told] == [
            ("refuted", 3),
            ("expired", 1100),
        ]


def test_a_worker_is_killed_in_the_middle_of_its_checks(cluster, source):
    agent = cluster.start()
    cluster.checker("prices", source, timeout="2s")
    source.hangs()
    cluster.due(KEYS)
    until(lambda: source.paths)
    source.says({"price": 1})
    cluster.kill_and_replace_workers()
    assert agent.read("k0")["verdict"] == "in"
    assert cluster.each_checked_once(KEYS)


@only_over_redis
def test_redis_is_flushed_frozen_stopped_and_started_again(cluster, source):
    agent = cluster.start()
    broker = Redis(port=cluster.redis_port)

    def flush_and_reply(request):
        broker.flushall()
        request.reply({"price": 1})

    source.respond = flush_and_reply
    cluster.due(KEYS)
    assert cluster.each_checked_once(KEYS)
    source.says({"price": 1})

    cluster.redis.send_signal(signal.SIGSTOP)
    cluster.due(["frozen"])
    assert agent.read("frozen")["state"] == "stale"
    cluster.redis.kill()
    cluster.redis.wait()
    cluster.due(["stopped"])
    assert agent.act("recheck", "stopped")["state"] == "stale"
    cluster.start_redis()
    assert cluster.each_checked_once(["frozen", "stopped"])


@only_over_redis
def test_two_schedulers_and_repeated_tasks_keep_to_the_limits(cluster, source):
    agent = cluster.start(workers=2)
    cluster.checker("prices", source, concurrency=3, checks_per_day=30)
    let_go, lanes, crowded = threading.Event(), threading.Semaphore(3), []

    def respond(request):
        crowded.append(not lanes.acquire(blocking=False))
        let_go.wait()
        lanes.release()
        request.reply({"price": 1})

    source.respond = respond
    cluster.due(KEYS)
    for key in KEYS:  # The schedule alone would spread the budget through the day.
        agent.act("recheck", key)
    cluster.python(
        "import stilltrue.celery; from checkers.tasks import run_checks\n"
        "from knowledge.models import Checker; c = Checker.objects.get()\n"
        "for _ in range(30): run_checks.apply_async((c.space_id, c.pk), task_id='the same')"
    )
    until(lambda: len(source.paths) >= 3 and not Redis(port=cluster.redis_port).llen("stilltrue"))
    let_go.set()
    until(lambda: agent.get("checkers/prices/status")["queued"] == 10)
    assert "budget is spent" in until(lambda: agent.get("checkers/prices/status")["why"])
    assert (len(source.paths), len(set(source.paths)), any(crowded)) == (30, 30, False)
    assert cluster.each_checked_once([path[1:] for path in source.paths])


def test_hung_sources_hold_up_neither_reads_nor_other_checkers(cluster):
    agent = cluster.start()
    with Source() as hung:
        hung.hangs()
        for name in "abcde":
            cluster.checker(name, hung, timeout="10m", concurrency=16)
            cluster.due([name + key for key in KEYS], name)
        until(lambda: {path[1] for path in hung.paths} == set("abcde"))
        assert agent.read("ak0")["state"] == "stale"
        cluster.due(["k"])
        assert agent.read("k", wait=30)["value"] == 1
        assert sum(path.startswith("/a") for path in hung.paths) <= 16

        hung.says({"price": 1})
        agent.checker("a", url=hung.url + "/{key}", select="$.price")
        assert cluster.each_checked_once([f"a{key}" for key in KEYS])


def test_endless_bodies_fast_and_slow(cluster):
    def endless(request):
        request.send_response(200)
        request.end_headers()
        slowly = request.path == "/slow"
        while not stream.closing.wait(0.05 * slowly):
            request.wfile.write(b" " * (1 if slowly else 65536))

    agent = cluster.start()
    with Source() as stream:
        stream.respond = endless
        for name, timeout, words in [("fast", "20s", "8 MiB"), ("slow", "1s", "within 1 second")]:
            cluster.checker(name, stream, timeout=timeout)
            cluster.due([name], name)
            assert words in until(lambda: agent.get(f"checkers/{name}/status")["error"])  # noqa: B023
        cluster.due(KEYS)
        assert cluster.each_checked_once(KEYS)
        stream.says({"price": 1})
        assert cluster.each_checked_once(["fast", "slow"])


def test_a_command_forks_and_hangs(cluster, installation, tmp_path):
    agent = cluster.start()
    lock, cured, policy = (tmp_path / name for name in ("lock", "cured", "policy.yaml"))
    code = (
        "import fcntl, os, signal\n"
        "fcntl.flock(lock := open('lock', 'w'), fcntl.LOCK_EX)\n"
        "os.path.exists('cured') or (os.fork(), signal.pause())\n"
        "print(1)"
    )
    checker = {"type": "command", "command": [sys.executable, "-c", code], "output": "json"}
    checker |= {"directory": str(tmp_path), "timeout": "3s"}
    policy.write_text(json.dumps({"checkers": {"forks": checker}}))
    installation.run("policy", "load", str(policy))
    cluster.due(["stuck"], "forks")
    until(lambda: lock.exists() and not is_unlocked(lock))
    cluster.due(KEYS)
    assert cluster.each_checked_once(KEYS)
    assert "still running" in until(lambda: agent.get("checkers/forks/status")["error"])
    cured.touch()
    # It takes the lock, which it couldn't if any of the earlier processes were left.
    assert cluster.each_checked_once(["stuck"])


def test_a_follower_of_the_feed_misses_no_commit_of_concurrent_writers(installation):
    installation.serve("--workers", "2")
    agent, writers = installation.agent(), 6
    agent.batch([{"key": f"{w}.{n}", "value": 0} for w in range(writers) for n in range(40)])

    def change(writer):
        for n in range(40):
            agent.write(f"{writer}.{n}", 1)

    seen, cursor = [], "0"
    with ThreadPoolExecutor(writers) as pool:
        writing = [pool.submit(change, writer) for writer in range(writers)]
        while True:
            finished = all(each.done() for each in writing)
            page = agent.get("events", cursor=cursor, wait=0.2)
            seen, cursor = seen + [event["key"] for event in page["items"]], page["next"]
            if finished and not page["items"]:
                break
    assert (len(seen), len(set(seen))) == (240, 240)
