"""A served store with its workers: inside `serve`, or as separate processes over Redis."""

import subprocess
from contextlib import ExitStack

from tests.support import programs
from tests.support.agent import ago
from tests.support.live import MANAGE


class Cluster(ExitStack):
    def __init__(self, installation, source, *, over_redis):
        super().__init__()
        self.installation, self.source, self.workers = installation, source, []
        installation.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
        self.redis_port = over_redis and programs.free_port()
        if over_redis:
            installation.env["REDIS_URL"] = f"redis://127.0.0.1:{self.redis_port}/0"

    def start(self, workers=1):
        if self.redis_port:
            self.start_redis()
        self.server = self.installation.serve()
        if self.redis_port:
            self.workers = [self.installation.start("worker") for _ in range(workers)]
        self.agent = self.installation.agent()
        self.checker("prices", self.source)
        return self.agent

    def start_redis(self):
        self.redis = self.enter_context(programs.redis(self.redis_port))

    def kill_and_replace_workers(self):
        for process in self.workers or [self.server]:
            self.installation.kill(process)
        if self.workers:
            self.workers = [self.installation.start("worker")]
        else:
            self.server = self.installation.serve()

    def checker(self, name, source, **settings):
        self.agent.checker(name, url=source.url + "/{key}", select="$.price", **settings)

    def due(self, keys, checker="prices"):
        """Stale facts, each of whose checks changes its value to 1."""
        old = {"value": 0, "observed_at": ago("40d"), "check": {"checker": checker}}
        self.agent.batch([{"key": key, **old} for key in keys])

    def each_checked_once(self, keys):
        def all_fresh():
            views = {each["key"]: each for each in self.agent.get("facts", limit=500)["items"]}
            return all(views[key]["state"] == "fresh" for key in keys) and views

        views = programs.until(all_fresh, 90)
        return {(views[key]["value"], views[key]["stamp"]["n"]) for key in keys} == {(1, 2)}

    def python(self, code):
        command = [*MANAGE, "shell", "--no-imports", "-c", code]
        subprocess.run(command, env=self.installation.env, check=True)
