"""Two web processes and two workers that share a PostgreSQL and a Redis, and no folder."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg

from tests.support import programs
from tests.support.live import Installation, RemoteAgent

# The most that each opens, as docs/scaling.md has it.
CONNECTIONS = {"web": 40, "worker": 130}

_SLOW_COMMITS = """
    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.002); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER slow_commits AFTER INSERT ON knowledge_observation INITIALLY DEFERRED
        FOR EACH ROW WHEN (starts_with(NEW.note, 'doomed ')) EXECUTE FUNCTION dawdle()
"""


class Machine(Installation):
    def __init__(self, home, database_url, env):
        home.mkdir()
        super().__init__(home, database_url)
        self.name, self.demo = home.name, False
        self.env |= env | {"MACHINE": self.name}

    def boot(self):
        is_web = self.name.startswith("web")
        self.process = self.serve(demo=self.demo) if is_web else self.start("worker")

    def crash(self):
        self.kill(self.process)


class Fleet(ExitStack):
    def __init__(self, folder):
        super().__init__()
        enough = 2 * sum(CONNECTIONS.values()) + 10
        self.postgresql = self.enter_context(programs.postgresql(max_connections=enough))
        self.database_url = self.postgresql.new_database()
        self.redis_port = programs.free_port()
        self.start_redis()
        env = {
            "REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/0",
            "STILLTRUE_SECRET_KEY": secrets.token_hex(32),
            "STILLTRUE_ALLOW_NETWORKS": "127.0.0.1/32",
        }
        self.machines = [
            self.enter_context(Machine(folder / name, self.database_url, env))
            for name in ("web-1", "web-2", "worker-1", "worker-2")
        ]
        self.webs, self.workers = self.machines[:2], self.machines[2:]

    def boot(self, machines):
        """All at the same moment."""
        with ThreadPoolExecutor(len(machines)) as pool:
            list(pool.map(Machine.boot, machines))

    def start_redis(self):
        self.redis = self.enter_context(programs.redis(self.redis_port))

    def kill_redis(self):
        self.redis.kill()
        self.redis.wait()

    def agents(self):
        """One token, at each web process."""
        token = self.webs[0].agent().token
        return [RemoteAgent(web.url, token) for web in self.webs]

    def slow_doomed_commits(self):
        """Otherwise no blow would ever fall between a COMMIT and its reply."""
        with psycopg.connect(self.database_url) as connection:
            connection.execute(_SLOW_COMMITS)

    def rows(self, query, *params):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(query, params).fetchall()
