"""Web processes and workers have nothing in common but the database."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psycopg

from tests.machines.fleet import CONNECTIONS
from tests.support.live import Installation
from tests.support.programs import postgresql, until
from tests.support.signing_in import sign_in

PASSWORD = "a long enough password"


class InTurn(httpx.HTTPTransport):
    """A balancer that sends no two requests in a row to the same web process."""

    def __init__(self, webs):
        super().__init__()
        self._ports = [web.port for web in webs]

    def handle_request(self, request):
        self._ports.reverse()
        url = request.url.copy_with(port=self._ports[0])
        passed_on = httpx.Request(
            request.method, url, headers=request.headers, content=request.read()
        )
        return super().handle_request(passed_on)


def test_all_start_at_once_on_an_empty_database_and_any_of_them_serves_a_browser(fleet):
    for web in fleet.webs:
        web.demo = True
    fleet.boot(fleet.machines)
    until(lambda: all("worker is starting" in worker.output() for worker in fleet.workers))
    applied = fleet.rows("SELECT app, name FROM django_migrations")
    assert len(applied) == len(set(applied))
    assert sorted(fleet.rows("SELECT name FROM accounts_space")) == [("default",), ("demo",)]
    assert not any("STILLTRUE_SECRET_KEY" in web.output() for web in fleet.webs)

    fleet.workers[0].run("user", "create", "ada", "--role", "admin", input=PASSWORD)
    agents = fleet.agents()
    with httpx.Client(base_url=fleet.webs[0].url, transport=InTurn(fleet.webs)) as browser:
        browser.timeout = 60
        assert sign_in(browser, "ada", PASSWORD).status_code == 302
        browser.headers["X-CSRFToken"] = browser.cookies["stilltrue_csrf"]
        browser.headers["HX-Request"] = "true"
        imports = "/spaces/default/imports/"
        file = {"file": ("facts.csv", b"entity,key,value\ne,k,uploaded\n")}
        job = browser.post(imports + "new/", files=file).headers["HX-Redirect"]
        until(lambda: "Import 1 row" in browser.get(job).text)
        assert browser.post(job + "press/", data={"action": "start"}).status_code == 200
        until(lambda: "What happened" in browser.get(job).text)
        assert [agent.read("k")["value"] for agent in agents] == ["uploaded"] * 2

        link = fleet.webs[0].link().removeprefix(fleet.webs[0].url)
        opened = [httpx.get(web.url + link, trust_env=False) for web in reversed(fleet.webs)]
        assert ["stilltrue_session" in each.cookies for each in opened] == [True, False]

    agents[0].kind("lasting", fresh_for="never")
    assert agents[1].write("new", 1, kind="lasting")["stale_at"] is None
    agents[0].call("DELETE", f"tokens/{agents[0].token[:15]}")
    agents[1].read("k", expect=401)


def test_a_batch_whose_server_dies_in_its_commit_is_stored_once_when_sent_to_the_other(fleet):
    fleet.boot(fleet.webs)
    first, second = fleet.agents()
    fleet.slow_doomed_commits()
    writes = [{"entity": "e", "key": f"k{n}", "value": n, "note": "doomed 1"} for n in range(1000)]
    request = {"path": "batch", "body": {"writes": writes}, "headers": {"Idempotency-Key": "1"}}
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(first.post, **request)
        until(lambda: fleet.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        fleet.webs[0].crash()
        assert isinstance(sending.exception(), httpx.TransportError)
    stored = "SELECT COUNT(*) FROM knowledge_observation"
    until(lambda: fleet.rows(stored) == [(1000,)])
    assert second.post(**request)["written"] == 1000
    assert fleet.rows(stored) == [(1000,)]


def test_a_web_process_says_when_its_secret_key_is_its_own(fleet):
    web = fleet.webs[0]
    del web.env["STILLTRUE_SECRET_KEY"]
    web.boot()
    assert re.search(r"STILLTRUE_SECRET_KEY.*sign-ins", web.output())


def test_connections_are_bounded_and_none_fails_a_request_after_a_restart(fleet):
    web = fleet.webs[0]
    web.boot()
    agent = web.agent()
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}

    def write(n):
        agent.write(f"k{n}", n)

    def over_mcp(_):
        reply = agent.http.post("/mcp", json=listing, headers={"Accept": "application/json"})
        assert "result" in reply.json(), reply.text

    with ThreadPoolExecutor(64) as crowd:
        list(crowd.map(lambda n: agent.batch([{"key": "k0", "value": n}]), range(64)))
        list(crowd.map(lambda _: agent.get("events", cursor="now", wait=2), range(64)))
    [(opened,)] = fleet.rows(
        "SELECT COUNT(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    )
    assert 16 < opened <= CONNECTIONS["web"]

    for request in (write, over_mcp):
        for n in range(30):  # So that each thread's last work is of this sort.
            request(n)
        fleet.postgresql.stop()
        fleet.postgresql.start()
        for n in range(30):
            request(n)


def test_doctor_says_when_postgresql_is_running_out_of_connections(tmp_path):
    with postgresql(max_connections=10) as server, ExitStack() as others:
        installation = Installation(tmp_path, server.new_database())
        installation.run("token", "list")
        assert "Connections: ok" in installation.run("doctor", check=False).stdout
        for _ in range(8):
            others.enter_context(psycopg.connect(server.url("postgres")))
        assert "of 10 are in use" in installation.run("doctor", check=False).stdout


def test_postgresql_is_told_to_drop_a_machine_that_falls_silent(tmp_path):
    silence = "SELECT current_setting('tcp_keepalives_idle'), current_setting('tcp_user_timeout')"
    code = f"from knowledge import sql; print(*sql.rows({silence!r})[0])"
    with postgresql() as server, Installation(tmp_path, server.new_database()) as machine:
        assert machine.run("shell", "--no-imports", "-c", code).stdout == "10 30000\n"
