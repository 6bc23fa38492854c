import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkers import retention, tasks
from checkers.models import CheckRun, Delivery
from knowledge import clock as store_clock
from knowledge import sql
from knowledge.models import Demand, Event, Fact, Observation, Receipt, Traffic, Turn, Use
from knowledge.services import uses
from knowledge.store import pruning
from tests.support import queue
from tests.support.agent import ago, on

DAYS_KEPT = {CheckRun: 7, Delivery: 7, Session: 14, Receipt: 30, Event: 30, Turn: 30}
DAYS_KEPT |= {Use: 90, Traffic: 90}


@pytest.fixture
def logs(clock, admin, operator, source, monkeypatch):
    """Several rows in each table that is pruned, and batches of one."""
    monkeypatch.setattr(pruning, "ROWS_AT_ONCE", 1)
    source.says({"price": 1})
    admin.checker("prices", url=source.url + "/{key}", select="$.price")
    admin.call("PUT", "webhooks/hook", body={"url": source.url})
    for key in "ab":
        admin.write(key, 0, observed_at=ago("40d"), check={"checker": "prices"})
        admin.post("facts", {"text": key}, headers={"Idempotency-Key": key})
    admin.batch([{"key": key, "value": 0, "inputs": on("a")} for key in "xyz"])
    admin.get("facts")
    queue.work()
    queue.deliver()


def counts():
    return {table: table.objects.count() for table in [*DAYS_KEPT, Fact, Observation]}


def test_each_log_is_kept_for_its_period_and_knowledge_for_good(logs, clock):
    at_first, day = counts(), 0
    assert all(at_first.values())
    for next_day in [6, 8, 13, 15, 29, 31, 89, 91]:
        clock.advance(f"{next_day - day}d")
        day = next_day
        tasks.prune()
        assert counts() == at_first | {table: 0 for table, kept in DAYS_KEPT.items() if kept < day}


def test_a_step_deletes_one_batch_however_much_is_old(logs, clock):
    clock.advance("91d")
    for step in retention.STEPS:
        before = counts()
        while step(store_clock.now()):
            after = counts()
            assert max(before[table] - after[table] for table in before) == 1
            before = after


def test_old_rows_are_found_by_index(logs, clock):
    clock.advance("91d")
    with CaptureQueriesContext(connection) as queries:
        tasks.prune()
    if not sql.on_sqlite():
        sql.execute("SET LOCAL enable_seqscan = off")  # It would scan any table as small as these.
    explain = "EXPLAIN QUERY PLAN" if sql.on_sqlite() else "EXPLAIN"
    steps = set()
    for query in queries:
        if query["sql"].startswith(("SELECT", "DELETE")):
            with connection.cursor() as cursor:
                cursor.execute(f"{explain} {query['sql']}")
                steps |= {row[-1] for row in cursor.fetchall()}
    scans = {step for step in steps if "SCAN " in step or "Seq Scan" in step}
    # U0 is the first batch of events, read in the order of their ids.
    assert steps
    assert {step for step in scans if "accounts_space" not in step} <= {"SCAN U0"}


def test_reads_stop_piling_up_for_a_schedule_that_no_worker_runs(admin, source, monkeypatch):
    monkeypatch.setattr(uses, "MOST_UNHEARD", 3)
    admin.checker("prices", url=source.url + "/{key}", checks_per_day=10)
    admin.write("k", 1, check={"checker": "prices"})

    def rows_after_reading(times):
        for _ in range(times):
            admin.read("k")
            uses.flush()
        return Demand.objects.count()

    assert rows_after_reading(6) == 3
    queue.learn()
    assert rows_after_reading(1) == 1
