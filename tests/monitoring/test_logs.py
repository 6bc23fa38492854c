"""Marked values and secrets go through a real server, and none may come out in its log."""

import json
import re
import signal
import subprocess

import pytest

from tests.monitoring.support import METRICS_TOKEN, get, log_lines, signed_in
from tests.support.agent import ago
from tests.support.cluster import Cluster
from tests.support.live import MANAGE
from tests.support.mcp_client import OLDER, connected, over_http
from tests.support.programs import free_port, until
from tests.support.signing_in import sign_in

MARK = "zebra"
JSON_RPC = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

# The product has no known crash, so its processes are given some. Each quotes the data at hand.
FAULTS = """
import logging, threading, warnings
from django.db.backends.signals import connection_created

def crash(data):
    from django.db import connection
    from pydantic import TypeAdapter
    logging.getLogger("library").warning(f"About to use {data}")
    logging.getLogger("library").warning("About to use %s", data)
    warnings.warn(f"About to use {data}")
    threading.Thread(target=lambda: {}[data]).start()
    try:
        TypeAdapter(int).validate_python(data)
    except ValueError:
        try:
            connection.cursor().execute(f"SELECT * FROM accounts_space WHERE id = {data}")
        except Exception:
            {}[data]

def trip(execute, sql, params, many, context):
    if "zebra_crash" in str(params):
        crash("zebra_quoted")
    if "knowledge_checker" in sql and threading.current_thread().name.startswith("ThreadPool"):
        crash("zebra_quoted")
    return execute(sql, params, many, context)

def arm(connection, **_):
    connection.execute_wrappers[:] = [trip]

connection_created.connect(arm)
"""


@pytest.mark.parametrize("over_redis", [False, True], ids=["embedded", "redis"])
def test_no_value_or_secret_reaches_the_log(installation, source, tmp_path, over_redis):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    installation.env |= {"STILLTRUE_LOG_LEVEL": "info", "STILLTRUE_METRICS_TOKEN": METRICS_TOKEN}
    installation.env["PYTHONPATH"] = str(tmp_path)
    with Cluster(installation, source, over_redis=over_redis) as cluster:
        agent, browser = cluster.start(), signed_in(installation)
        place = {"entity": f"{MARK}_entity", "subject": f"{MARK}_subject"}
        agent.write(f"{MARK}_key", f"{MARK}_value", **place)
        agent.read(f"{MARK}_key", **place)
        agent.write("k", MARK, 422, observed_at=MARK)
        agent.post("facts", f'{{"{MARK}'.encode(), 422)
        agent.call("DELETE", f"checkers/{MARK}", expect=404)
        browser.get(f"/spaces/default/facts/?q={MARK}")
        browser.get(f"/spaces/{MARK}/")
        sign_in(browser, f"{MARK}_name", f"{MARK}_password")
        get(installation, f"/login/{MARK}/", Host=f"{MARK}.example")
        get(installation, f"/{MARK}", Authorization=f"Bearer {MARK}", **{"X-Request-ID": MARK})
        get(installation, "/metrics", Authorization=f"Bearer {METRICS_TOKEN}")

        failed = agent.write("k", f"{MARK}_crash", None)
        assert failed.status_code == 500
        agent.batch([{"key": "k", "value": f"{MARK}_crash"}], 500)
        assert browser.get(f"/spaces/default/facts/?entity={MARK}_crash").status_code == 500
        with connected(over_http(installation, agent.token)) as mcp:
            mcp.call("remember", text=f"{MARK} by MCP")
            mcp.refused("remember", text=f"{MARK}_crash")
        agent.send("POST", "/mcp", body=json.dumps({MARK: MARK}), headers=JSON_RPC)
        agent.write(MARK, MARK, observed_at=ago("40d"), check={"checker": "prices"})
        until(lambda: "celery.app.trace" in installation.output())
        for process in (*cluster.workers, cluster.server):
            process.send_signal(signal.SIGTERM)
            process.wait(30)

    link = installation.link()
    greeting = re.compile(r"^(Stilltrue|Sign in with|  http|REDIS_URL|Set |worker: Warm).*|^$")
    others = [line for line in installation.output().splitlines() if not greeting.match(line)]
    lines = log_lines(installation)
    assert len(others) == len(lines), others
    secrets = [agent.token[16:], link.split("/")[-2], METRICS_TOKEN, *browser.cookies.values()]
    for private in (MARK, *secrets):
        assert private not in "\n".join(others)
    assert any(line["logger"] == "_granian" for line in lines)

    requests = {(e["route"], e["status"]): e for e in lines if e["event"] == "request"}
    assert "127.0.0.1" not in str(requests)
    for door in ("/api/v1/facts", "/api/v1/facts/lookup", "/mcp"):
        line = requests[door, 200]
        assert (line["space"], line["token"], line["level"]) == (
            "default",
            agent.token[:15],
            "info",
        )
        assert line["duration_ms"] > 0
    assert requests["/spaces/<space>/facts/", 200]["space"] == "default"
    assert requests["/api/v1/facts", 500]["request_id"] == failed.headers["X-Request-ID"]

    its_id = requests["/api/v1/batch", 500]["request_id"]
    [crash] = [e for e in lines if e.get("request_id") == its_id and "exceptions" in e]
    key_error, *_, invalid = crash["exceptions"]
    assert (key_error["type"], invalid["type"].split(".")[-1]) == ("KeyError", "ValidationError")
    assert key_error["frames"][-1].endswith(" in crash")


def test_requests_are_logged_only_when_asked_and_keep_a_proxys_id(installation):
    given = {"X-Request-ID": "0123456789abcdef" * 2}
    server = installation.serve()
    assert "X-Request-ID" not in get(installation, "/healthz", **given).headers
    installation.kill(server)
    assert log_lines(installation) == []

    installation.env |= {"STILLTRUE_LOG_LEVEL": "INFO", "STILLTRUE_LOG_FORMAT": "text"}
    installation.serve()
    assert get(installation, "/healthz", **given).headers["X-Request-ID"] == given["X-Request-ID"]
    until(lambda: re.search("route=/healthz status=200 .*=0123456789", installation.output()))


def test_a_crash_in_text_says_how_to_see_its_words(installation, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    agent = installation.agent()
    for form, shown in {"text": "STILLTRUE_LOG_FORMAT=raw", "raw": f"KeyError: '{MARK}"}.items():
        assert MARK not in installation.output()
        installation.env |= {"PYTHONPATH": str(tmp_path), "STILLTRUE_LOG_FORMAT": form}
        server = installation.serve()
        agent.write("k", f"{MARK}_crash", 500)
        installation.kill(server)
        assert shown in installation.output()


def test_a_worker_says_that_it_cannot_reach_redis_without_quoting_its_url(installation):
    installation.env["REDIS_URL"] = f"redis://:{MARK}@127.0.0.1:{free_port()}/0"
    installation.start("worker")
    until(lambda: "Can't reach Redis" in installation.output())
    assert MARK not in installation.output()


def test_mcp_over_stdio_logs_only_to_standard_error(installation, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    env = installation.env | {"PYTHONPATH": str(tmp_path), "STILLTRUE_LOG_LEVEL": "info"}
    hello = {
        "protocolVersion": OLDER,
        "capabilities": {},
        "clientInfo": {"name": "", "version": ""},
    }
    call = {"name": "remember", "arguments": {"text": f"{MARK}_crash"}}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*MANAGE, "mcp"], env=env, text=True, **pipes) as process:
        for number, (method, params) in enumerate(
            {"initialize": hello, "tools/call": call}.items()
        ):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["id"] == number
        rest, log = process.communicate(timeout=30)
    assert rest == ""
    assert "An MCP request failed" in [json.loads(line)["event"] for line in log.splitlines()]
    assert MARK not in log
