"""LangGraph's store over HTTP, as `langgraph dev` runs it: in memory, with no sign-in."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx

from benchmarks.harness import rate, running, unused_port

GRAPH = """
from langgraph.graph import StateGraph

graph = StateGraph(dict).add_node("idle", lambda state: state).set_entry_point("idle").compile()
"""
QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}


def measure(langgraph: Path, size: int) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), str(unused_port())
        (folder / "idle.py").write_text(GRAPH)
        config = {"dependencies": ["."], "graphs": {"idle": "./idle.py:graph"}}
        (folder / "langgraph.json").write_text(json.dumps(config))
        url = f"http://127.0.0.1:{port}"
        command = [str(langgraph.resolve()), "dev", "--no-browser", "--no-reload", "--port", port]
        with running(command, f"{url}/ok", os.environ | QUIET, folder):
            with httpx.Client(base_url=url, trust_env=False) as http:
                for number in range(size):
                    item = {"namespace": ["n"], "key": f"e{number}", "value": {"v": "amber birch"}}
                    http.put("/store/items", json=item).raise_for_status()
            lookup = f'"/store/items?namespace=n&key=e" .. math.random(0, {size - 1})'
            yield "Lookups a second", rate(url, f'wrk.format("GET", {lookup})')
            key = """ "key": "w' .. math.random(1e9) .. '" """
            body = f"""'{{"namespace": ["n"], {key}, "value": {{"v": 1}}}}'"""
            put = f'wrk.format("PUT", "/store/items", nil, {body})'
            yield "Single writes a second", rate(url, put)
