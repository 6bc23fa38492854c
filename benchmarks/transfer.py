"""Import and export as commands, with their peak memory. Prints a Markdown table."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx

from benchmarks.harness import print_table, running, seconds, unused_port
from benchmarks.server import KINDS, MANAGE, WORDS

Cells = Iterator[tuple[str, str]]


def measure(size: int) -> Cells:
    with tempfile.TemporaryDirectory() as folder:
        home, run = Path(folder), time.time_ns()
        env = os.environ | {"STILLTRUE_HOME": folder}
        _write_samples(home, size)

        def start(space: str, *arguments: str) -> subprocess.Popen[str]:
            command = [*MANAGE, *arguments, "--space", f"{space}{run}"]
            return subprocess.Popen(command, env=env, cwd=home, stdout=subprocess.PIPE, text=True)

        token, _ = _finish(start("busy", "token", "create", "bench"))
        yield "Preview CSV", _finish(start("csv", "import", "facts.csv", "--dry-run"))[1]
        said, cost = _finish(start("csv", "import", "facts.csv"))
        yield "Import CSV", cost
        yield "Import it again", _finish(start("csv", "import", "facts.csv"))[1]
        yield "Export CSV", _finish(start("csv", "export", "-o", "all.csv"))[1]
        yield "Export JSON Lines", _finish(start("csv", "export", "-o", "all.jsonl"))[1]
        yield "Restore that", _finish(start("copy", "import", "all.jsonl"))[1]
        number = re.findall(r"--undo (\d+)", said)[0]
        yield "Undo the import", _finish(start("csv", "import", "--undo", number))[1]
        yield "Import mem0, as one JSON list", _finish(start("mem0", "import", "mem0.json"))[1]

        port = str(unused_port())
        url, serve = f"http://127.0.0.1:{port}", [*MANAGE, "serve", "--no-demo", "--port", port]
        headers = {"Authorization": f"Bearer {token.strip()}"}
        with (
            running(serve, f"{url}/healthz", env, home),
            httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as http,
            start("busy", "import", "facts.csv") as importing,
        ):
            waits: list[float] = []
            while importing.poll() is None:
                waits.append(1000 * seconds(partial(_write, http, len(waits))))
                time.sleep(0.1)
        typical = statistics.median(waits)
        yield "An agent's write meanwhile: median, worst", f"{typical:.0f} ms, {max(waits):.0f} ms"


def _write(http: httpx.Client, number: int) -> None:
    write = {"entity": "live", "key": "count", "value": number}
    http.post("/api/v1/facts", json=write).raise_for_status()


def _finish(process: subprocess.Popen[str]) -> tuple[str, str]:
    """What it printed, and what it cost."""
    started = time.perf_counter()
    with process:
        assert process.stdout
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"This failed: {process.args!r}")
    return said, f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def _write_samples(home: Path, size: int) -> None:
    with (home / "facts.csv").open("w") as table, (home / "mem0.json").open("w") as memories:
        table.write("entity,key,value,kind,observed_at\n")
        memories.write('{"results": [')
        for n in range(size):
            sentence = f"{WORDS[n % 12]} {WORDS[n // 12 % 12]} number {n}"
            seen = f"2025-{n % 12 + 1:02}-{n % 28 + 1:02}T05:00:00Z"
            table.write(f"item:{n // 4},key{n % 4},{sentence},{KINDS[n % 4]},{seen}\n")
            memory = {
                "id": n,
                "memory": sentence,
                "created_at": seen,
                "user_id": f"user-{n % 5000}",
            }
            memories.write("," * bool(n) + json.dumps(memory))
        memories.write("]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    print_table({f"{size:,} rows": dict(measure(size)) for size in parser.parse_args().rows})


if __name__ == "__main__":
    main()
