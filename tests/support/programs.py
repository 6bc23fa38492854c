"""Real servers for the tests, each on a free port of the loopback address."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest


def find(program, package, *also_in):
    """Skips the test if the program is missing; under CI, fails it."""
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, also_in)])
    for name in program.split():
        if found := shutil.which(name, path=path):
            return Path(found)
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"{program.split()[0]} isn't installed. Try: apt install {package}")


@cache
def _own_ports():
    """No other pytest worker has them, and the system gives none to an outgoing connection."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(11_000 + worker, 32_768, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
    return iter(random.SystemRandom().sample(ports, len(ports)))  # Another run may be under way.


def free_port():
    """It stays free until its server starts, and while that restarts."""
    for port in _own_ports():
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("No port is free.")


def until(condition, seconds=30):
    """For what another process does in its own time. Returns the condition's first true result."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"Still not so after {seconds} seconds"
        time.sleep(0.05)
    return result


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


class Postgresql:
    def __init__(self, folder, settings):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = find("initdb", "postgresql", *debian).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._folder, self._settings = folder, settings
        self.port, self.log = free_port(), folder / "log"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    def start(self):
        options = [f"-p {self.port} -h 127.0.0.1 -k {self._folder}"]
        options += [f"-c {name}={value}" for name, value in self._settings.items()]
        self._run("pg_ctl", "-o", " ".join(options), "-l", self.log, "-w", "start")

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start recovers from the log."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "-m", mode, "-w", "stop")

    def url(self, name):
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"store_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL
        )


@contextmanager
def postgresql(**settings):
    with tempfile.TemporaryDirectory(prefix="stilltrue-postgresql-") as folder:
        server = Postgresql(Path(folder), settings)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def redis(port, *options):
    command = [find("redis-server", "redis-server"), "--port", str(port), "--bind", "127.0.0.1"]
    with subprocess.Popen([*command, "--save", "", *options], stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: listening(port))
            yield process
        finally:
            process.kill()
