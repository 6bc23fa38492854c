"""Prints a Markdown table. Set DATABASE_URL to a scratch database to measure PostgreSQL."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import peer, store

LARGEST_FOR_PEERS = 100_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--langgraph", type=Path, help="its command, in an environment of its own")
    parser.add_argument("--corollary", type=Path, help="the Python of an environment that has it")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk. Try: apt install wrk")

    columns = {f"{size:,} facts": dict(store.measure(size)) for size in options.facts}
    size = min(options.facts[-1], LARGEST_FOR_PEERS)
    if options.corollary:
        script = Path(__file__).with_name("corollary_peer.py")
        figures = subprocess.check_output([options.corollary, "-P", script, str(size)])
        columns[f"Corollary, {size:,}"] = json.loads(figures)
    if options.langgraph:
        columns[f"LangGraph, {size:,}"] = dict(peer.measure(options.langgraph, size))
    print("| Work |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for work in next(iter(columns.values())):
        print(f"| {work} |", " | ".join(_cell(each.get(work)) for each in columns.values()), "|")


def _cell(figure: float | None) -> str:
    return "" if figure is None else f"{figure:,.{int(figure < 10)}f}"


if __name__ == "__main__":
    main()
