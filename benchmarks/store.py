"""The store over HTTP, beside its peers: authenticated, durable, and with its default settings."""

import argparse
import json
import random
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import langgraph_peer
from benchmarks.harness import CONNECTIONS, Figures, median_ms, print_table, rate, seconds
from benchmarks.server import KINDS, WORDS, Server, serving

LARGEST_FOR_PEERS = 100_000

_PLAIN_PAGES = [
    *["pins/", "audit/", "imports/", "checkers/", "settings/kinds/", "settings/kinds/general/"],
    *[f"settings/{name}/" for name in ("sources", "tokens", "members", "spaces", "webhooks")],
]


def measure(size: int) -> Figures:
    with serving() as server:
        yield "Command start-up (ms)", median_ms(lambda: server.manage("token", "list"), 3)
        store = Store(server, size)
        yield from store.load()
        yield from store.latencies()
        yield from store.read_rate()
        yield from store.pages()
        yield from store.reviewing()
        yield from store.write_rates()
        yield "Peak memory of `serve` (MB)", server.peak_megabytes()


def place(number: int) -> dict[str, Any]:
    return {"entity": f"e{number}", "key": "k"}


class Store:
    def __init__(self, server: Server, size: int) -> None:
        self.server, self.size, self.dice = server, size, random.Random(1)
        self.http, self.write, self.get = server.http, server.write, server.get

    def tool(self, name: str, **arguments: Any) -> float:
        call = {"name": name, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        headers = {"Accept": "application/json", "MCP-Protocol-Version": "2025-06-18"}
        send = partial(self.http.post, "/mcp", json=body, headers=headers)
        assert not send().json()["result"]["isError"]
        return median_ms(send)

    def lookup(self, key: str, **query: Any) -> float:
        return self.get("facts/lookup", entity="shapes", key=key, **query)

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
        self.write([shape("lone"), shape("above", inputs=on("lone"))])
        self.write([shape("hub"), *(shape(f"s{n}", inputs=on("hub")) for n in range(10_000))])

    def latencies(self) -> Figures:
        yield "Lookup (ms)", self.get("facts/lookup", **place(self.size // 2))
        yield "Lookup, 20,000 observations (ms)", self.lookup("long")
        yield "The same, as of the middle (ms)", self.lookup("long", at="2025-01-07T12:00:00Z")
        yield "Answer with 1,000 inputs (ms)", self.lookup("wide")
        yield "Answer 200 levels deep (ms)", self.lookup("200")
        yield (
            "History, 20 of 20,000 (ms)",
            self.get("facts/history", entity="shapes", key="long"),
        )
        yield "List of 100 (ms)", self.get("facts")
        yield "List, one entity (ms)", self.get("facts", entity=f"e{self.size // 2}")
        yield "List, the few that are stale (ms)", self.get("facts", state="stale")
        yield "List, the few that are out (ms)", self.get("facts", verdict="out")
        yield "Search, a rare word (ms)", self.get("facts", q="wide")
        yield (
            "Search, three common words (ms)",
            self.get("facts", q="amber birch cedar", limit=10),
        )
        for name, query in [
            ("a rare word", f"What is e{self.size // 2}?"),
            ("common words", "amber birch"),
        ]:
            asked = {"query": query, "budget_tokens": 1000}
            yield f"Pack 1,000 tokens, {name} (ms)", self.server.post("context", asked)
        yield "MCP: recall one fact (ms)", self.tool("recall", **place(self.size // 2))
        yield (
            "MCP: remember, with similar notes (ms)",
            self.tool("remember", text="Amber is in stock"),
        )
        yield "Write (ms)", median_ms(lambda: self.write([{**place(1500), "value": time.time()}]))

        def knock_out() -> None:
            self.write([{"entity": "shapes", "key": "hub", "value": time.time()}])
            self.http.get("/api/v1/facts/lookup", params={"entity": "shapes", "key": "s9999"})

        def out_and_back() -> None:
            for value in (1, 0):
                self.write([{"entity": "shapes", "key": "lone", "value": value}])

        yield "Change a fact under 10,000 answers, read one (ms)", median_ms(knock_out, 1)
        while self.http.get("/api/v1/facts", params={"limit": 1}).json()["settling"]:
            time.sleep(0.1)
        yield "Change a fact under one answer, and back (ms)", median_ms(out_and_back)
        yield "Events, 100 (ms)", self.get("events")
        yield (
            "Who was told, 10,000 dependents (ms)",
            self.get("facts/told", entity="shapes", key="hub"),
        )

    def pages(self) -> Figures:
        """After the lookups, so that there are reads to count and to rank by."""
        old, page = {"value": "amber", "observed_at": "2020-01-01T00:00:00Z"}, self.server.page
        self.write({"entity": f"old{n}", "key": "k", **old} for n in range(self.size // 10))
        yield "List of the stale, which come last (ms)", self.get("facts", state="stale")
        self.server.sign_in()
        yield "Page: overview (ms)", page("")
        yield "Page: review, with a tenth as many stale (ms)", page("review/")
        yield "Page: review, narrowed by a common word (ms)", page("review/", q="amber")
        yield "Page: list (ms)", page("facts/")
        yield "Page: list of the fresh, all of them older (ms)", page("facts/", show="fresh")
        yield "Page: list of the stale (ms)", page("facts/", show="stale")
        yield "Page: the stale with a common word (ms)", page("facts/", show="stale", q="amber")
        yield "Page: the same, where none has it (ms)", page("facts/", show="stale", q="cedar")
        yield "Page: list of what expires soon (ms)", page("facts/", only="expiring")
        yield "Page: prompt (ms)", page("prompt/", query="amber birch")
        for name, key in [
            ("20,000 observations", "long"),
            ("1,000 inputs", "wide"),
            ("10,000 dependents", "hub"),
        ]:
            yield f"Page: {name} (ms)", page("fact/", entity="shapes", key=key)
        yield "Page: the slowest of the other 11 (ms)", max(map(page, _PLAIN_PAGES))

    def reviewing(self) -> Figures:
        queue = self.http.get("/api/v1/review", params={"limit": 500, "why": "stale"}).json()
        targets = [{"item": each["item"], "seen": each["seen"]} for each in queue["items"]]

        def post(path: str, chosen: list[dict[str, str]]) -> None:
            self.http.post(f"/api/v1/review/{path}", json={"action": "confirm", "targets": chosen})

        yield "Decide one (ms)", median_ms(lambda: post("decide", [targets.pop()]))
        yield "Preview 485 (ms)", median_ms(lambda: post("preview", targets))
        yield "Decide 485 (ms)", median_ms(lambda: post("decide", targets), 1)
        preview = self.server.post("kinds/preference/preview", {"fresh_for": "1s"}, 3)
        yield "Preview a kind with a quarter of the facts (ms)", preview

    def read_rate(self) -> Figures:
        url, token = self.server.url, self.http.headers["Authorization"]
        lookup = f'"/api/v1/facts/lookup?key=k&entity=e" .. math.random(0, {self.size - 1})'
        yield "Lookups a second", rate(url, f'wrk.format("GET", {lookup})', token)
        create = ["token", "create", "reader", "--space", self.server.space]
        tokens = ", ".join(f'"Bearer {self.server.manage(*create)}"' for _ in range(CONNECTIONS))
        any_token = f"{{Authorization = ({{{tokens}}})[math.random({CONNECTIONS})]}}"
        yield "The same, with 8 tokens", rate(url, f'wrk.format("GET", {lookup}, {any_token})')

    def write_rates(self) -> Figures:
        url, token = self.server.url, self.http.headers["Authorization"]
        fact = """'{"entity": "w' .. math.random(1e9) .. '", "key": "k", "value": "amber birch"}'"""
        single = f'wrk.format("POST", "/api/v1/facts", nil, {fact})'
        yield "Single writes a second", rate(url, single, token)
        hundred = f"(function() local t = {{}} for i = 1, 100 do t[i] = {fact} end return t end)()"
        body = f"""'{{"writes": [' .. table.concat({hundred}, ",") .. ']}}'"""
        batch = f'wrk.format("POST", "/api/v1/batch", nil, {body})'
        yield "Writes a second, in batches of 100", 100 * rate(url, batch, token)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--peers", type=Path, help="an environment that has benchmarks/peers.txt")
    options, columns = parser.parse_args(), {}
    for size in options.facts:
        columns[f"{size:,} facts"] = dict(measure(size))
        if options.peers and size == min(options.facts[-1], LARGEST_FOR_PEERS):
            programs, script = options.peers / "bin", Path(__file__).with_name("corollary_peer.py")
            figures = subprocess.check_output([programs / "python", "-P", script, str(size)])
            columns["Corollary"] = json.loads(figures)
            columns["LangGraph"] = dict(langgraph_peer.measure(programs / "langgraph", size))
    print_table(columns)


if __name__ == "__main__":
    main()
