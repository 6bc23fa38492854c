"""Runs the timing benchmarks, each on SQLite and on a PostgreSQL server of its own."""

import argparse
import os
import shutil
import subprocess
import sys
from importlib import import_module

NAMES = ["store", "crowd", "client", "transfer", "rechecks", "thinning"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are passed on.")
    parser.add_argument("--only", choices=NAMES, nargs="+", default=NAMES)
    parser.add_argument("--on", choices=["sqlite", "postgresql"], help="one database alone")
    parser.add_argument("--peers", help="an environment that has benchmarks/peers.txt")
    options, passed_on = parser.parse_known_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk. Try: apt install wrk")

    def run(name: str, database: str, url: str, *arguments: str) -> None:
        print(f"\n## {name}, on {database}\n", flush=True)
        env = os.environ | {"DATABASE_URL": url, "REDIS_URL": "", "PYTHONPATH": "client/src"}
        command = [sys.executable, "-m", f"benchmarks.{name}", *arguments, *passed_on]
        subprocess.run(command, env=env, check=True)

    for name in options.only:
        if options.on != "postgresql":
            peers = ["--peers", options.peers] if options.peers and name == "store" else []
            run(name, "SQLite", "", *peers)
        if options.on != "sqlite":
            with import_module("tests.support.programs").postgresql() as server:
                run(name, "PostgreSQL", server.new_database())


main()
