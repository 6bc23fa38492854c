"""Real writers at once, through two web processes, and a server that is killed."""

import itertools
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psycopg

from tests.support.agent import on
from tests.support.live import RemoteAgent
from tests.support.programs import until


def writers(installation, count):
    token = installation.agent().token
    return [RemoteAgent(installation.url, token) for _ in range(count)]


def test_no_write_is_lost_among_writers_at_once(installation):
    installation.serve("--workers", "2")
    agents = writers(installation, 8)

    def write(agent):
        for turn in range(15):
            agent.write("contended", turn % 2)
            agent.post("facts", {"text": "once"}, headers={"Idempotency-Key": "same"})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, agents))
    contended, once = sorted(agents[0].get("facts")["items"], key=lambda view: view["entity"])
    assert (contended["stamp"]["n"], once["stamp"]["n"]) == (120, 1)
    history = agents[0].about("history", "contended", limit=500)["items"]
    assert (len(history), history[0]["value"]) == (120, contended["value"])


def test_no_cycle_slips_in_by_a_race(installation):
    installation.serve("--workers", "2")
    one, other = writers(installation, 2)
    one.write("fact", 1)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            one.batch([{"key": key, "value": 1, "inputs": on("fact")} for key in "ab"])
            race = [
                pool.submit(one.write, "a", 1, None, inputs=on("b")),
                pool.submit(other.write, "b", 1, None, inputs=on("a")),
            ]
            assert sorted(each.result().status_code for each in race) == [200, 422]


def test_every_acknowledged_write_survives_a_kill_and_no_batch_is_torn(installation):
    server = installation.serve("--workers", "2")
    agents, numbers, acknowledged = writers(installation, 4), itertools.count(), []

    def write_until_cut_off(agent):
        with suppress(httpx.TransportError):
            for number in itertools.islice(numbers, 5000):
                agent.batch([{"entity": str(number), "key": key, "value": number} for key in "abc"])
                acknowledged.append(str(number))

    with ThreadPoolExecutor(4) as pool:
        running = pool.map(write_until_cut_off, agents)
        until(lambda: len(acknowledged) > 100)
        installation.kill(server)
        list(running)

    installation.serve()
    assert agents[0].read("c", entity=acknowledged[-1])["verdict"] == "in"
    # From outside, as someone at a sqlite3 or psql prompt would.
    url, file = installation.env.get("DATABASE_URL"), installation.home / "data/stilltrue.sqlite3"
    with closing(psycopg.connect(url) if url else sqlite3.connect(file)) as database:
        stored = dict(database.execute("SELECT entity, count(*) FROM facts_now GROUP BY entity"))
    assert stored.keys() >= set(acknowledged)
    assert set(stored.values()) == {3}
