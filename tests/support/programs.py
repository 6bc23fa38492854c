"""Real servers for the tests, each on a free port of the loopback address."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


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
    def __init__(self, port):
        self.port = port

    def url(self, name):
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"store_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def postgresql():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = find("initdb", "postgresql", *debian).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    server = Postgresql(free_port())
    with tempfile.TemporaryDirectory(prefix="stilltrue-postgresql-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-p {server.port} -h 127.0.0.1 -k {folder}"
        run("pg_ctl", "-o", options, "-l", f"{folder}/log", "-w", "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@contextmanager
def redis(port):
    command = [find("redis-server", "redis-server"), "--port", str(port), "--bind", "127.0.0.1"]
    with subprocess.Popen([*command, "--save", ""], stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: listening(port))
            yield process
        finally:
            process.kill()
