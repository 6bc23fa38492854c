"""Prints a Markdown table. Set DATABASE_URL to a scratch database to measure PostgreSQL."""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks import peer, store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--langgraph", type=Path, help="its command, in an environment of its own")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk. Try: apt install wrk")

    columns = {f"{size:,} facts": dict(store.measure(size)) for size in options.facts}
    if options.langgraph:
        size = options.facts[-1]
        columns[f"LangGraph, {size:,}"] = dict(peer.measure(options.langgraph, size))
    print("| Work |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for work in next(iter(columns.values())):
        print(f"| {work} |", " | ".join(_cell(each.get(work)) for each in columns.values()), "|")


def _cell(figure: float | None) -> str:
    return "" if figure is None else f"{figure:,.{int(figure < 10)}f}"


if __name__ == "__main__":
    main()
