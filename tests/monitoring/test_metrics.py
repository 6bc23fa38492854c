import os
import shutil
from pathlib import Path

from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkers import gauges, tasks
from knowledge import clock as store_clock
from knowledge.models import Fact, Unsettled
from knowledge.services.rechecks import queue_scheduled
from stilltrue.monitoring import counters_folder
from tests.monitoring.support import METRICS_TOKEN, Scrape, get, signed_in
from tests.support import queue
from tests.support.agent import ago
from tests.support.cluster import Cluster
from tests.support.live import RemoteAgent
from tests.support.mcp_client import connected, over_http
from tests.support.programs import until

LOOKUP = "/api/v1/facts/lookup"


def test_every_scrape_counts_the_requests_of_every_door_and_process(installation):
    installation.env["STILLTRUE_METRICS_TOKEN"] = METRICS_TOKEN
    installation.serve("--workers", "2")
    agent, browser = installation.agent(), signed_in(installation)
    browser.get("/spaces/default/facts/")
    browser.get("/static/logo.svg")
    for number in range(20):
        newcomer = RemoteAgent(installation.url, agent.token)
        newcomer.write("k", number)
        newcomer.read("k")
        newcomer.read(f"missing{number}", 404)
        newcomer.call("DELETE", f"checkers/typed{number}", expect=404)
        assert newcomer.send("GET", f"/typed{number}").status_code == 404
        assert newcomer.send(f"TYPED{number}", "/api/v1/facts").status_code == 405
        newcomer.http.close()
    with connected(over_http(installation, agent.token)) as mcp:
        mcp.call("remember", text="We ship on Mondays")

    until(lambda: Scrape(installation)("request_duration_seconds_count", status="405") == 20)
    until(lambda: Scrape(installation).requests("POST", "/mcp", 200))
    for _ in range(6):
        scrape = Scrape(installation)
        assert scrape.requests("POST", "/api/v1/facts", 200) == 20
        assert scrape.requests("GET", LOOKUP, 200) == scrape.requests("GET", LOOKUP, 404) == 20
        assert scrape.requests("DELETE", "/api/v1/checkers/<name>", 404) == 20
        assert scrape.requests("GET", "unmatched", 404) == 20
        assert scrape.requests("OTHER", "/api/v1/facts", 405) == 20
    assert scrape.requests("GET", "/spaces/<space>/facts/", 200) == 1
    assert scrape.requests("GET", "/login/<slug:secret>/", 302) == 1
    assert scrape.requests("GET", "/static/", 200) == 1
    assert scrape("request_duration_seconds_sum", route=LOOKUP) > 0
    assert scrape("request_duration_seconds_bucket", route=LOOKUP, le="30.0") == 40
    assert "typed" not in scrape.text.lower()

    for authorization in ("", f"Bearer {agent.token}", f"Basic {METRICS_TOKEN}", "Bearer é"):
        header = authorization.encode()
        assert get(installation, "/metrics", Authorization=header).status_code == 401
    assert browser.get("/metrics").status_code == 401


def test_a_web_process_reports_on_workers_elsewhere(installation, source):
    installation.env["STILLTRUE_METRICS_TOKEN"] = METRICS_TOKEN
    with Cluster(installation, source, over_redis=True) as cluster:
        agent = cluster.start(workers=0)
        agent.call("PUT", "webhooks/hook", body={"url": source.url})
        cluster.due("abc")
        agent.act("recheck", "a")
        agent.write("k", 1), agent.write("k", 2)
        scrape = Scrape(installation)
        assert scrape("database_up") == 1
        assert scrape("worker_heartbeat_age_seconds") == float("inf")
        assert scrape("rechecks", space="default", checker="prices", state="due") > 0
        assert scrape("webhook_backlog_events", space="default", webhook="hook") == 1

        installation.start("worker")
        until(lambda: Scrape(installation)("recent_checks", outcome="changed") == 3)
        until(lambda: Scrape(installation)("webhook_backlog_events") == 0)
        until(lambda: Scrape(installation)("worker_heartbeat_age_seconds") < float("inf"))
        assert Scrape(installation)("rechecks") == 0


def test_the_gauges_of_the_store_read_no_fact(clock, admin, source):
    def measured():
        with CaptureQueriesContext(connection) as queries:
            found = {each.name: each.values for each in gauges.of_the_store(store_clock.now())}
        assert not any("knowledge_fact" in query["sql"] for query in queries)
        return found

    admin.checker("prices", url=source.url + "/{key}", select="$.price")
    admin.call("PUT", "webhooks/hook", body={"url": source.url})
    admin.write("k", 0, observed_at=ago("40d"), check={"checker": "prices"})
    admin.write("other", 1), admin.write("other", 2)
    queue_scheduled()
    tasks.beat()
    Unsettled.objects.create(space=admin.space, fact=Fact.objects.get(key="other"))
    clock.advance("90s")
    waiting, prices, hook = measured(), ("default", "prices"), ("default", "hook")
    assert waiting["worker_heartbeat_age_seconds"] == {(): 90}
    assert waiting["unsettled_rows"] == {("default",): 1}
    assert waiting["recheck_oldest_wait_seconds"] == {prices: 90}
    assert waiting["webhook_oldest_wait_seconds"] == {hook: 90}

    source.says(status=500)
    queue.work()
    queue.deliver()
    failing = measured()
    assert [failing["rechecks"][*prices, state] for state in ("due", "later")] == [0, 1]
    assert failing["recent_checks"][*prices, "failed"] == failing["checker_failures"][prices] == 1
    assert failing["webhook_failures"] == failing["webhook_backlog_events"] == {hook: 1}
    clock.advance("16m")
    assert not any(measured()["recent_checks"].values())


def test_the_counts_of_a_killed_server_are_cleared_away_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(counters_folder, "_MEMORY", tmp_path)
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", "")
    with counters_folder.shared_with_children():
        running = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
        killed = Path(shutil.copytree(running, f"{running}-killed"))
        with counters_folder.shared_with_children():
            assert (running.exists(), killed.exists()) == (True, False)
    assert list(tmp_path.iterdir()) == []
