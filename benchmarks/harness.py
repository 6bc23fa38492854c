"""Starting servers, and timing requests to them."""

import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

CONNECTIONS = 8
LOAD_SECONDS = 5

Figures = Iterator[tuple[str, float]]


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str], health_url: str, env: Mapping[str, str], folder: Path
) -> Iterator[int]:
    """Yield its process id."""
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, cwd=folder, stdout=silent, stderr=silent) as process:
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    httpx.get(health_url, trust_env=False).raise_for_status()
                    break
                if process.poll() is not None:
                    raise RuntimeError(f"It ended before it was ready: {' '.join(command)}")
                time.sleep(0.1)
            yield process.pid
        finally:
            process.terminate()


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_ms(work: Callable[[], object], repeats: int = 15) -> float:
    return 1000 * statistics.median(seconds(work) for _ in range(repeats))


def rate(url: str, lua_request: str, authorization: str = "none") -> float:
    """Requests a second under wrk. `lua_request` is an expression that builds each one."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f"math.randomseed(os.time())\nrequest = function() return {lua_request} end")
        script.flush()
        headers = ["-H", f"Authorization: {authorization}", "-H", "Content-Type: application/json"]
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{LOAD_SECONDS}s", "-s", script.name, *headers]
        report = subprocess.check_output(["wrk", *options, url], text=True)
    if "Non-2xx" in report:
        raise RuntimeError(f"Some requests failed:\n{report}")
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])


def print_table(columns: Mapping[str, Mapping[str, float | str]]) -> None:
    print("| Work |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for work in next(iter(columns.values())):
        print(f"| {work} |", " | ".join(_cell(c.get(work, "")) for c in columns.values()), "|")


def _cell(figure: float | str) -> str:
    return figure if isinstance(figure, str) else f"{figure:,.{int(figure < 10)}f}"
