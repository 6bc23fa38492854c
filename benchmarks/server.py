"""`serve` with its default settings and an empty space, and timing requests to it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import httpx

from benchmarks.harness import median_ms, running, unused_port

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py")]
KINDS = ["general", "preference", "shipping.rate", "task.status"]
WORDS = "amber birch cedar delta ember fjord grove heath inlet jetty knoll larch".split()  # noqa: SIM905


class Server:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env, self.port, self.space = env, str(unused_port()), f"bench{time.time_ns()}"
        self.url, self.pid = f"http://127.0.0.1:{self.port}", 0
        create = ["token", "create", "bench", "--space", self.space, "--scopes", "admin"]
        self.token = self.manage(*create)
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            event_hooks={"response": [lambda reply: reply.is_error and reply.raise_for_status()]},
            timeout=60,
            trust_env=False,
        )

    def manage(self, *arguments: str) -> str:
        return subprocess.check_output([*MANAGE, *arguments], env=self.env, text=True).strip()

    def sign_in(self) -> None:
        self.http.get(self.manage("user", "link", "--port", self.port))

    def write(self, writes: Iterable[dict[str, Any]]) -> None:
        for batch in batched(writes, 5000, strict=False):
            self.http.post("/api/v1/batch", json={"writes": batch})

    def get(self, path: str, **query: Any) -> float:
        return median_ms(lambda: self.http.get(f"/api/v1/{path}", params=query))

    def post(self, path: str, body: dict[str, Any], repeats: int = 15) -> float:
        return median_ms(lambda: self.http.post(f"/api/v1/{path}", json=body), repeats)

    def page(self, path: str, **query: Any) -> float:
        return median_ms(lambda: self.http.get(f"/spaces/{self.space}/{path}", params=query))

    def peak_megabytes(self) -> float:
        """Each of its processes' peak resident size, added up."""
        pids, kibibytes = [str(self.pid)], 0
        for pid in pids:
            process = Path("/proc", pid)
            pids += [
                n for each in process.glob("task/*/children") for n in each.read_text().split()
            ]
            kibibytes += int(re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())[0])
        return kibibytes / 1024


@contextmanager
def serving(**variables: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as home:
        server = Server(os.environ | {"STILLTRUE_HOME": home} | variables)
        command = [*MANAGE, "serve", "--no-demo", "--port", server.port]
        with running(command, f"{server.url}/healthz", server.env, Path(home)) as pid, server.http:
            server.pid = pid
            yield server
