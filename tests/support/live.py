"""The product as users run it: real processes, on a store of their own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.agent import Api
from tests.support.programs import free_port, listening, until

PYTHON = os.environ.get("PRODUCT_PYTHON", sys.executable)
MANAGE = [PYTHON, str(Path(__file__).parents[2] / "manage.py")]


def shows_a_crash(output):
    """As Python prints one, or as the log holds one."""
    return "Traceback" in output or '"exceptions": ' in output


class RemoteAgent(Api):
    def __init__(self, url, token):
        self.token = token
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
        )

    def send(self, method, path, *, query=None, body=None, headers=None):
        return self.http.request(method, path, params=query, content=body, headers=headers)


class Installation:
    def __init__(self, home, database_url=None):
        self.home, self.python = home, PYTHON
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {"STILLTRUE_HOME": str(home / "data")}
        if database_url:
            self.env["DATABASE_URL"] = database_url
        self.log = home / "output.log"
        self.processes = []

    def run(self, *arguments, input="", check=True, **env):
        done = subprocess.run(
            [*MANAGE, *arguments], env=self.env | env, input=input, capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, *arguments):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [self.python, MANAGE[1], *arguments],
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def serve(self, *options, demo=False):
        options = options if demo else (*options, "--no-demo")
        until(lambda: not listening(self.port))
        started = self.output().count("is running at")
        server = self.start("serve", "--port", str(self.port), *options)
        until(lambda: self.output().count("is running at") > started or server.poll() is not None)
        assert server.poll() is None, self.output()
        return server

    def agent(self, *options):
        token = self.run("token", "create", "agent", "--scopes", "admin", *options).stdout
        return RemoteAgent(self.url, token.strip())

    def output(self):
        return self.log.read_text() if self.log.exists() else ""

    def link(self):
        return re.findall(r"http://\S+/login/\S+", self.output())[-1]

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            self.kill(process)
        print(self.output())
