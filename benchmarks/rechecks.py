"""Due facts checked a second, beside a bare loop over urllib3. Needs redis-server.

Set DATABASE_URL to a scratch database to measure PostgreSQL.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import urllib3

from benchmarks.harness import running, seconds, unused_port
from benchmarks.server import MANAGE, serving

CONCURRENCY = 16


def bare_loop(url: str, facts: int) -> float:
    pool = urllib3.PoolManager(maxsize=CONCURRENCY)

    def lane(first: int) -> None:
        for number in range(first, facts, CONCURRENCY):
            assert json.loads(pool.request("GET", f"{url}/{number}").data)["price"] == 1

    with ThreadPoolExecutor(CONCURRENCY) as threads:
        return facts / seconds(lambda: list(threads.map(lane, range(CONCURRENCY))))


def stilltrue(url: str, facts: int, workers: int) -> float:
    """From the moment that they all fall due, until every result is committed."""
    with _store(workers) as http:
        checker = {"url": url + "/{key}", "select": "$.price", "concurrency": CONCURRENCY}
        http.put("checkers/prices", json={"type": "http", **checker})
        http.put("kinds/price", json={"fresh_for": "1h", "checker": "prices"})
        while http.get("checkers/prices/status").json()["why"]:
            time.sleep(0.2)
        due = datetime.now(UTC) + timedelta(seconds=3 + facts / 1500)
        ending = {"entity": "e", "kind": "price", "valid_until": due.isoformat()}
        # One in ten has changed.
        writes = [{"key": str(n), "value": int(n % 10 > 0), **ending} for n in range(facts)]
        for start in range(0, facts, 5000):
            http.post("batch", json={"writes": writes[start : start + 5000]})
        counter = httpx.URL(url).copy_with(path="/count")
        asked = int(http.get(counter).text) + facts
        time.sleep(due.timestamp() - time.time())

        def check_all() -> None:
            while int(http.get(counter).text) < asked:
                time.sleep(0.05)
            while http.get("checkers/prices/status").json()["queued"]:
                time.sleep(0.02)

        rate = facts / seconds(check_all)
        assert not http.get("facts", params={"state": "expired"}).json()["items"]
        return rate


@contextmanager
def _store(workers: int) -> Iterator[httpx.Client]:
    """With no workers, `serve` does the checks itself."""
    variables, port = {"STILLTRUE_ALLOW_NETWORKS": "127.0.0.1/32"}, str(unused_port())
    with ExitStack() as stack:

        def start(*command: str, env: Mapping[str, str] | None = None) -> None:
            process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)

        if workers:
            start("redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "")
            variables["REDIS_URL"] = f"redis://127.0.0.1:{port}"
        server = stack.enter_context(serving(**variables))
        for _ in range(workers):
            start(*MANAGE, "worker", env=server.env)
        server.http.base_url = httpx.URL(f"{server.url}/api/v1/")
        yield server.http


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=10_000)
    parser.add_argument("--delay-ms", type=int, nargs="+", default=[0, 5, 20])
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    options, port = parser.parse_args(), unused_port()
    source = [sys.executable, "-m", "granian", "benchmarks.source:application"]
    source += ["--interface", "asginl", "--port", str(port)]
    names = [f"{n} worker{'s' * (n > 1)}" if n else "Inside `serve`" for n in options.workers]
    print("| Source's delay | Bare loop |", " | ".join(names), "|\n|---|--:|" + "--:|" * len(names))
    with running(source, f"http://127.0.0.1:{port}/count", os.environ, Path(__file__).parents[1]):
        for delay in options.delay_ms:
            url = f"http://127.0.0.1:{port}/{delay}"
            # In turns, so that a slow spell of the machine slows them all alike.
            rounds = [
                [
                    bare_loop(url, options.facts),
                    *(stilltrue(url, options.facts, workers) for workers in options.workers),
                ]
                for _ in range(options.rounds)
            ]
            bare, *rates = map(statistics.median, zip(*rounds, strict=True))
            cells = [f"{rate:,.0f} ({rate / bare:.2f})" for rate in rates]
            print(f"| {delay} ms | {bare:,.0f} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
