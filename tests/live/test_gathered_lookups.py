import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue.gathering import Gatherer
from tests.monitoring.support import database_of
from tests.support.agent import on


def test_lookups_that_arrive_together_each_get_their_own_reply(installation):
    installation.serve()
    admin, bound = installation.agent(), installation.agent("--subject", "u1")
    admin.batch([{"key": "k", "value": s, "subject": s} for s in ("", "u1", "u2")])
    admin.write("answer", "derived", inputs=on("k"))
    admin.write("gone", "was")
    admin.act("retract", "gone")
    cases = [
        ({"key": "k"}, 200, "u1"),
        ({"key": "k", "subject": ""}, 200, ""),
        ({"key": "k", "subject": "u2"}, 403, None),
        ({"key": "answer", "subject": ""}, 200, "derived"),
        ({"key": "gone", "subject": ""}, 200, None),
        ({"key": "gone", "subject": "", "last_known": "true"}, 200, "was"),
        ({"key": "missing"}, 404, None),
        ({"key": ""}, 422, None),
    ]

    def ask(case):
        query, status, _ = case
        return bound.get("facts/lookup", status, entity="e", **query).get("value")

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(ask, cases * 20)) == [value for *_, value in cases * 20]


def test_a_request_never_joins_a_group_whose_work_has_begun():
    async def scene():
        groups, may_finish = [], asyncio.Event()

        async def serve(token, asked):
            groups.append((token, asked))
            await may_finish.wait()
            return [1 / each for each in asked]

        gatherer = Gatherer(serve, most=2)
        first, other = gatherer.join("a", 0), gatherer.join("b", 5)
        await asyncio.sleep(0)
        later = [gatherer.join("a", each) for each in (1, 2, 4)]
        may_finish.set()
        with pytest.raises(ZeroDivisionError):
            await first
        assert await asyncio.gather(other, *later) == [0.2, 1, 0.5, 0.25]
        assert sorted(groups) == [("a", [0]), ("a", [1, 2]), ("a", [4]), ("b", [5])]

    with ThreadPoolExecutor(1) as thread:  # Playwright may have left a loop running in this one.
        thread.submit(asyncio.run, scene()).result()


def test_a_connection_that_hangs_does_not_stop_a_tokens_lookups(installation, postgresql):
    if not postgresql:
        pytest.skip("SQLite has no connection that could hang.")
    installation.serve()
    agent = installation.agent()
    agent.write("k", 1)
    agent.read("k")
    with database_of(installation) as database:
        [backend] = database.execute(
            """SELECT pid FROM pg_stat_activity
            WHERE datname = current_database() AND state = 'idle' AND query LIKE '%f.locator%'
            ORDER BY query_start DESC"""
        ).fetchone()
    with ThreadPoolExecutor(4) as threads:
        os.kill(backend, signal.SIGSTOP)
        try:
            views = list(threads.map(agent.read, "kkkk", timeout=20))
        finally:
            os.kill(backend, signal.SIGCONT)
    assert [view["value"] for view in views] == [1] * 4
