"""A full disk and a lost database, under real processes that are never restarted."""

import os
import re
import resource
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import pytest
from django.db import OperationalError, connection

from knowledge import outages
from knowledge.models import Use
from knowledge.services import uses
from stilltrue_client import Stilltrue, UnavailableError
from tests.monitoring.support import (
    METRICS_TOKEN,
    Scrape,
    database_of,
    get,
    signed_in,
    statuses_of_probes,
)
from tests.support import programs
from tests.support.agent import ago
from tests.support.caps import processes_of
from tests.support.cluster import Cluster
from tests.support.live import MANAGE, Installation, RemoteAgent, shows_a_crash
from tests.support.mcp_client import connected, over_http
from tests.support.programs import until

HTMX = {"HX-Request": "true"}
LARGE = "x" * 2**21  # Too large to be kept in memory as it arrives.


class Served:
    def __init__(self, installation, source):
        installation.env["STILLTRUE_METRICS_TOKEN"] = METRICS_TOKEN
        self.installation = installation
        self.cluster = Cluster(installation, source, over_redis=False)
        self.agent, self.browser = self.cluster.start(), signed_in(installation)
        self.agent.write("kept", 1)

    def refuses_writes(self):
        agent, browser = self.agent, self.browser
        upload = "/spaces/default/imports/new/"
        for response in (
            agent.write("refused", 1, None),
            agent.act("confirm", "kept", None),
            agent.batch([{"key": "refused", "value": 1}], None),
            agent.post("facts", b'{"text": "refused"}' + b" " * len(LARGE), None),
            browser.post(upload, files={"file": ("f.csv", "entity,key,value\n")}, headers=HTMX),
            browser.post(upload, files={"file": ("f.csv", LARGE * 2)}, headers=HTMX),
            browser.post("/logout/"),
        ):
            assert_retry_later(response)
        with (
            Stilltrue(self.installation.url, agent.token, retries=0) as client,
            pytest.raises(UnavailableError, match="Retry shortly"),
        ):
            client.remember("refused")

    def refuses_everything(self):
        self.refuses_writes()
        for response in (
            self.agent.read("kept", None),
            self.agent.get("facts", None),
            self.agent.send("POST", "/mcp"),
            self.browser.get("/spaces/default/"),
        ):
            assert_retry_later(response)
        assert Scrape(self.installation)("database_up") == 0

    def has_recovered(self):
        until(lambda: statuses_of_probes(self.installation) == [200, 200])
        self.agent.write("afterwards", 1)
        assert self.agent.read("kept")["stamp"]["n"] == 1
        self.agent.read("refused", 404)
        assert self.browser.get("/spaces/default/").status_code == 200
        with connected(over_http(self.installation, self.agent.token)) as mcp:
            mcp.call("remember", text="It is back")
        self.cluster.due(["checked"])
        assert self.cluster.each_checked_once(["checked"])
        assert not shows_a_crash(self.installation.output())


def assert_retry_later(response):
    assert (response.status_code, response.headers.get("Retry-After")) == (503, "2"), response.url
    assert "Retry shortly" in response.text


@contextmanager
def no_room(installation, server):
    """`serve` can write no file. PostgreSQL is made read-only, as hosts do when it fills."""

    def limit(size, read_only):
        if "DATABASE_URL" in installation.env:
            with database_of(installation) as database:
                database.execute(f"ALTER SYSTEM SET default_transaction_read_only = {read_only}")
                database.execute("SELECT pg_reload_conf()")
                ask = "SHOW default_transaction_read_only"
                until(lambda: database.execute(ask).fetchone() == (read_only,))
        for pid in processes_of(server):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(0, "on")
    try:
        yield
    finally:
        limit(resource.RLIM_INFINITY, "off")


def test_a_full_disk_refuses_writes_and_goes_on_reading(installation, source):
    served = Served(installation, source)
    agent = served.agent
    agent.checker("idle", type="agent")
    agent.write("stale", 1, observed_at=ago("40d"), check={"checker": "idle"})
    with connected(over_http(installation, agent.token)) as mcp:
        mcp.call("context", query="kept")
        with no_room(installation, served.cluster.server):
            served.refuses_writes()
            assert "Retry shortly" in mcp.refused("remember", text="refused")
            assert "kept" in mcp.call("context", query="kept")["text"]
            assert agent.read("kept")["value"] == agent.read("stale", wait=1)["value"] == 1
            assert set(agent.keys()) == {"kept", "stale"}
            agent.get("events")
            assert served.browser.get("/spaces/default/facts/").status_code == 200
            assert statuses_of_probes(installation) == [200, 200]
            until(lambda: Scrape(installation).requests("POST", "/api/v1/batch", 503) == 1)
    served.has_recovered()


def test_no_acknowledged_write_is_lost_as_the_disk_fills_and_empties(installation):
    server, token = installation.serve("--workers", "2"), installation.agent().token
    statuses, stopping = {}, threading.Event()

    def keep_writing(name):
        agent = RemoteAgent(installation.url, token)
        while not stopping.is_set():
            key = f"{name}{len(statuses)}"
            statuses[key] = agent.write(key, 1, None).status_code

    def until_more(status):
        before = list(statuses.values()).count(status)
        until(lambda: list(statuses.values()).count(status) > before + 30)

    with ThreadPoolExecutor(4) as pool:
        writers = pool.map(keep_writing, "abcd")
        try:
            for _ in range(2):
                until_more(200)
                with no_room(installation, server):
                    until_more(503)
            until_more(200)
        finally:
            stopping.set()
        list(writers)
    installation.kill(server)
    with database_of(installation) as database:
        stored = {key for (key,) in database.execute("SELECT key FROM facts_now")}
    assert set(statuses.values()) == {200, 503}
    assert stored == {key for key, status in statuses.items() if status == 200}


def test_tallies_of_reads_wait_out_an_outage_up_to_a_limit(agent, clock, monkeypatch):
    def full_disk(run, query, *rest):
        if "INSERT" in query:
            raise OperationalError
        return run(query, *rest)

    monkeypatch.setattr(uses, "MOST_TALLIES_HELD", 2)
    agent.batch([{"key": key, "value": 1} for key in "abc"])
    for _ in range(2):
        agent.keys()
        with connection.execute_wrapper(full_disk):
            uses.flush()
    assert not Use.objects.exists()
    uses.flush()
    assert [use.count for use in Use.objects.all()] == [2, 2]


def test_a_faulty_query_is_a_crash_with_frames_and_not_an_outage(agent, caplog):
    def too_wide(run, query, parameters, *rest):
        if "knowledge_fact" in query:
            query, parameters = "SELECT " + ", ".join("1" * 40_000), None
        return run(query, parameters, *rest)

    with connection.execute_wrapper(too_wide):
        agent.write("k", 1, 500)
    assert [record.exc_info[0] for record in caplog.records] == [OperationalError]


def test_what_goes_wrong_because_of_an_outage_is_one_too():
    """SQLite rolls back by itself on a full disk, and its savepoints go with that."""

    def overfill():
        try:
            database.execute("INSERT INTO t VALUES (?)", [LARGE])
        finally:
            database.execute("ROLLBACK TO s")

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript("CREATE TABLE t (v); PRAGMA max_page_count = 2; SAVEPOINT s")
        with pytest.raises(sqlite3.OperationalError, match="no such savepoint") as raised:
            overfill()
    assert outages.is_outage(raised.value)


def test_an_import_that_runs_out_of_room_says_so_and_can_be_run_again(installation, tmp_path):
    file = tmp_path / "facts.csv"
    file.write_text("entity,key,value\n" + "".join(f"e,k{n},{n:0999}\n" for n in range(3000)))
    installation.run("token", "list")
    command = ["prlimit", f"--fsize={2**19}", *MANAGE, "import", file]
    cramped = subprocess.run(command, env=installation.env, capture_output=True, text=True)
    assert cramped.returncode == 1
    assert re.fullmatch(r"CommandError: .* written\..*\n", cramped.stderr)
    installation.run("import", str(file))
    with database_of(installation) as database:
        assert database.execute("SELECT count(*) FROM facts_now").fetchone() == (3000,)


@contextmanager
def stopped(server, _):
    server.stop()
    try:
        yield
    finally:
        server.start()


@contextmanager
def frozen(server, installation):
    with database_of(installation) as database:
        [folder] = database.execute("SHOW data_directory").fetchone()
    parent = Path(folder, "postmaster.pid").read_text().split()[0]
    os.kill(int(parent), signal.SIGSTOP)
    pids = [parent, *Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]
    try:
        for pid in pids:
            os.kill(int(pid), signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(int(pid), signal.SIGCONT)


@contextmanager
def moved_away(_, installation):
    file = installation.home / "data/stilltrue.sqlite3"
    away = file.rename(installation.home / "away")
    yield
    assert not file.exists()
    away.rename(file)


@pytest.fixture
def own_server(postgresql):
    """Not the one that other tests share."""
    with programs.postgresql() if postgresql else nullcontext() as server:
        yield server


def test_a_lost_database_gets_503_at_every_door_until_it_is_back(own_server, tmp_path, source):
    with Installation(tmp_path, own_server and own_server.new_database()) as installation:
        served = Served(installation, source)
        with (stopped if own_server else moved_away)(own_server, installation):
            until(lambda: get(installation, "/readyz").status_code == 503)
            assert get(installation, "/healthz").status_code == (200 if own_server else 503)
            served.refuses_everything()
        served.has_recovered()
        if not own_server:
            return

        with frozen(own_server, installation), ThreadPoolExecutor(30) as pool:
            hanging = [pool.submit(served.agent.read, "kept", None) for _ in range(24)]
            until(lambda: statuses_of_probes(installation) == [200, 503])
            for each in hanging:
                assert_retry_later(each.result())
            served.refuses_everything()
        until(lambda: statuses_of_probes(installation) == [200, 200])
        served.agent.write("thawed", 1)
