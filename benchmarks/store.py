"""Stilltrue, over HTTP: authenticated, durable, and with its default settings."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.harness import median_ms, rate, running, seconds, unused_port

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py")]
KINDS = ["general", "preference", "shipping.rate", "task.status"]
WORDS = "amber birch cedar delta ember fjord grove heath inlet jetty knoll larch".split()  # noqa: SIM905

Figures = Iterator[tuple[str, float]]


def measure(size: int) -> Figures:
    with tempfile.TemporaryDirectory() as home:
        env, port = os.environ | {"STILLTRUE_HOME": home}, str(unused_port())
        url, space = f"http://127.0.0.1:{port}", f"bench{time.time_ns()}"

        def manage(*arguments: str) -> str:
            return subprocess.check_output([*MANAGE, *arguments], env=env, text=True).strip()

        token = manage("token", "create", "bench", "--space", space, "--scopes", "admin")
        yield "Command start-up (ms)", median_ms(lambda: manage("token", "list"), 3)
        with (
            running(
                [*MANAGE, "serve", "--no-demo", "--port", port], f"{url}/healthz", env, Path(home)
            ),
            httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {token}"},
                event_hooks={
                    "response": [lambda response: response.is_error and response.raise_for_status()]
                },
                timeout=30,
                trust_env=False,
            ) as http,
        ):
            store = Store(http, size)
            yield from store.load()
            yield from store.latencies()
            http.get(manage("user", "link", "--port", port))
            yield from store.pages(space)
            yield from store.throughput()
            yield from store.reviewing(space)


def place(number: int) -> dict[str, Any]:
    return {"entity": f"e{number}", "key": "k"}


class Store:
    def __init__(self, http: httpx.Client, size: int) -> None:
        self.http, self.size, self.dice = http, size, random.Random(1)

    def write(self, writes: list[dict[str, Any]]) -> None:
        for start in range(0, len(writes), 5000):
            self.http.post("/api/v1/batch", json={"writes": writes[start : start + 5000]})

    def get(self, path: str, **query: Any) -> float:
        return median_ms(lambda: self.http.get(path, params=query))

    def tool(self, name: str, **arguments: Any) -> float:
        call = {"name": name, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        headers = {"Accept": "application/json", "MCP-Protocol-Version": "2025-06-18"}
        send = partial(self.http.post, "/mcp", json=body, headers=headers)
        assert not send().json()["result"]["isError"]
        return median_ms(send)

    def lookup(self, key: str, **query: Any) -> float:
        return self.get("/api/v1/facts/lookup", entity="shapes", key=key, **query)

    def load(self) -> Figures:
        dice, size = self.dice, self.size
        facts = [
            {**place(n), "value": " ".join(dice.sample(WORDS, 4)), "kind": dice.choice(KINDS)}
            for n in range(size)
        ]
        answers = [
            {
                "entity": f"a{n}",
                "key": "k",
                "value": n,
                "inputs": [place(i) for i in dice.sample(range(size), 2)],
            }
            for n in range(size // 5)
        ]
        yield (
            "Load them, and a fifth as many answers (s)",
            seconds(lambda: self.write(facts + answers)),
        )

        def shape(key: str, **fields: Any) -> dict[str, Any]:
            return {"entity": "shapes", "key": key, "value": 0, **fields}

        def on(key: str) -> list[dict[str, str]]:
            return [{"entity": "shapes", "key": key}]

        minutes = [
            f"2025-01-{1 + n // 1440:02}T{n // 60 % 24:02}:{n % 60:02}:00Z" for n in range(20_000)
        ]
        self.write([shape("long", value=n % 7, observed_at=at) for n, at in enumerate(minutes)])
        self.write([shape("wide", inputs=[place(n) for n in range(1000)])])
        self.write([shape("0"), *(shape(str(n), inputs=on(str(n - 1))) for n in range(1, 201))])
        self.write([shape("hub"), *(shape(f"s{n}", inputs=on("hub")) for n in range(10_000))])

    def latencies(self) -> Figures:
        yield "Lookup (ms)", self.get("/api/v1/facts/lookup", **place(self.size // 2))
        yield "Lookup, 20,000 observations (ms)", self.lookup("long")
        yield "The same, as of the middle (ms)", self.lookup("long", at="2025-01-07T12:00:00Z")
        yield "Answer with 1,000 inputs (ms)", self.lookup("wide")
        yield "Answer 200 levels deep (ms)", self.lookup("200")
        yield (
            "History, 20 of 20,000 (ms)",
            self.get("/api/v1/facts/history", entity="shapes", key="long"),
        )
        yield "List of 100 (ms)", self.get("/api/v1/facts")
        yield "List, one entity (ms)", self.get("/api/v1/facts", entity=f"e{self.size // 2}")
        yield "List, the few that are stale (ms)", self.get("/api/v1/facts", state="stale")
        yield "List, the few that are out (ms)", self.get("/api/v1/facts", verdict="out")
        yield "Search, a rare word (ms)", self.get("/api/v1/facts", q="wide")
        yield (
            "Search, three common words (ms)",
            self.get("/api/v1/facts", q="amber birch cedar", limit=10),
        )
        for name, query in [
            ("a rare word", f"What is e{self.size // 2}?"),
            ("common words", "amber birch"),
        ]:
            asked = {"query": query, "budget_tokens": 1000}
            pack = partial(self.http.post, "/api/v1/context", json=asked)
            yield f"Pack 1,000 tokens, {name} (ms)", median_ms(pack)
        yield "MCP: recall one fact (ms)", self.tool("recall", **place(self.size // 2))
        yield (
            "MCP: remember, with similar notes (ms)",
            self.tool("remember", text="Amber is in stock"),
        )
        yield "Write (ms)", median_ms(lambda: self.write([{**place(1500), "value": time.time()}]))

        def knock_out() -> None:
            self.write([{"entity": "shapes", "key": "hub", "value": time.time()}])
            self.http.get("/api/v1/facts/lookup", params={"entity": "shapes", "key": "s9999"})

        yield "Change a fact under 10,000 answers, read one (ms)", median_ms(knock_out, 1)
        while self.http.get("/api/v1/facts", params={"limit": 1}).json()["settling"]:
            time.sleep(0.1)
        yield "Events, 100 (ms)", self.get("/api/v1/events")
        yield (
            "Who was told, 10,000 dependents (ms)",
            self.get("/api/v1/facts/told", entity="shapes", key="hub"),
        )

    def pages(self, space: str) -> Figures:
        yield "Page: prompt (ms)", self.get(f"/spaces/{space}/prompt/", query="amber birch")
        yield "Page: overview (ms)", self.get(f"/spaces/{space}/")
        yield "Page: list (ms)", self.get(f"/spaces/{space}/facts/")
        for name, key in [
            ("20,000 observations", "long"),
            ("1,000 inputs", "wide"),
            ("10,000 dependents", "hub"),
        ]:
            yield f"Page: {name} (ms)", self.get(f"/spaces/{space}/fact/", entity="shapes", key=key)

    def reviewing(self, space: str) -> Figures:
        """After the load, so that there are reads to rank by."""
        old = {"value": 0, "observed_at": "2020-01-01T00:00:00Z"}
        self.write([{"entity": f"old{n}", "key": "k", **old} for n in range(self.size // 10)])
        yield "Page: review, with a tenth as many stale (ms)", self.get(f"/spaces/{space}/review/")
        queue = self.http.get("/api/v1/review", params={"limit": 500, "why": "stale"}).json()
        targets = [{"item": each["item"], "seen": each["seen"]} for each in queue["items"]]

        def post(path: str, chosen: list[dict[str, str]]) -> None:
            self.http.post(f"/api/v1/review/{path}", json={"action": "confirm", "targets": chosen})

        yield "Decide one (ms)", median_ms(lambda: post("decide", [targets.pop()]))
        yield "Preview 485 (ms)", median_ms(lambda: post("preview", targets))
        yield "Decide 485 (ms)", median_ms(lambda: post("decide", targets), 1)
        yield "Page: audit log (ms)", self.get(f"/spaces/{space}/audit/")
        preview = partial(
            self.http.post, "/api/v1/kinds/preference/preview", json={"fresh_for": "1s"}
        )
        yield "Preview a kind with a quarter of the facts (ms)", median_ms(preview, 3)

    def throughput(self) -> Figures:
        url, token = str(self.http.base_url), self.http.headers["Authorization"]
        lookup = f'"/api/v1/facts/lookup?key=k&entity=e" .. math.random(0, {self.size - 1})'
        yield "Lookups a second", rate(url, f'wrk.format("GET", {lookup})', token)
        fact = """'{"entity": "w' .. math.random(1e9) .. '", "key": "k", "value": "amber birch"}'"""
        single = f'wrk.format("POST", "/api/v1/facts", nil, {fact})'
        yield "Single writes a second", rate(url, single, token)
        hundred = f"(function() local t = {{}} for i = 1, 100 do t[i] = {fact} end return t end)()"
        body = f"""'{{"writes": [' .. table.concat({hundred}, ",") .. ']}}'"""
        batch = f'wrk.format("POST", "/api/v1/batch", nil, {body})'
        yield "Writes a second, in batches of 100", 100 * rate(url, batch, token)
