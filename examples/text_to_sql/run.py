"""A text-to-SQL agent's saved query goes out when its column is dropped, and comes back with it.

    python examples/text_to_sql/run.py [postgresql://user@host/database]

It starts a store in a temporary folder. In the database, which is a SQLite file by default, it
creates the table example_orders, and drops it at the end.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
import urllib3

HERE = Path(__file__).resolve().parent
MANAGE = [sys.executable, str(HERE.parents[1] / "manage.py")]

TABLE = "example_orders"
# What a model would have written, and the columns that each query rests on.
QUERIES = {
    "revenue": (f"SELECT sum(total) FROM {TABLE}", ["total"]),
    "customers": (f"SELECT count(DISTINCT customer) FROM {TABLE}", ["customer"]),
}
TOTAL = {"entity": TABLE, "key": "total"}
REVENUE = {"entity": "question", "key": "revenue"}
CUSTOMERS = {"entity": "question", "key": "customers"}

View = dict[str, Any]


class Store:
    def __init__(self, port: int, token: str) -> None:
        self._api = f"http://127.0.0.1:{port}/api/v1/"
        patient = urllib3.Retry(total=100, backoff_factor=0.1, backoff_max=0.3)
        self._http = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {token}"}, retries=patient
        )

    def call(self, method: str, path: str, **options: Any) -> Any:
        response = self._http.request(method, self._api + path, **options)
        if response.status >= 400:
            sys.exit(response.json()["detail"])
        return response.json()

    def say(self, address: dict[str, str], once: Callable[[View], object] = bool) -> None:
        """Print the sentence that an agent would be given, once the checks have got that far."""
        for _ in range(300):
            if once(view := self.call("GET", "facts/lookup", fields=address | {"wait": "10"})):
                print(f"   [{view['verdict']}] {view['sentence']}")
                return
            time.sleep(0.1)
        sys.exit(f"The checks didn't finish. The store says: {view['sentence']}")


def tell_the_story(store: Store, shop: sqlalchemy.Connection) -> None:
    print("1. The agent reads the schema, and saves each column as a fact.")
    check = {"checker": f"{shop.dialect.name}.column"}
    for column in sqlalchemy.inspect(shop).get_columns(TABLE):
        address = {"entity": TABLE, "key": column["name"]}
        fact = {"value": str(column["type"]).lower(), "kind": "schema.column", "check": check}
        store.call("POST", "facts", json=address | fact)
        store.say(address)

    print("2. It saves two queries that rest on those facts. The store proves them.")
    for question, (sql, columns) in QUERIES.items():
        address = {"entity": "question", "key": question}
        inputs = [{"entity": TABLE, "key": name} for name in columns]
        answer = {"value": sql, "kind": "saved.query", "inputs": inputs}
        store.call("POST", "answers", json=address | answer)
        store.call("POST", "facts/recheck", json=address)
        store.say(address, once=lambda view: view["stamp"]["n"] > 1)

    # The schedule would notice each change within the hour. Asking spares us the wait.
    print("3. Someone drops a column. Only the query that needs it goes out.")
    shop.exec_driver_sql(f"ALTER TABLE {TABLE} DROP COLUMN total")
    store.call("POST", "facts/recheck", json=TOTAL)
    store.say(TOTAL, once=lambda view: view["value"] is None)
    store.say(REVENUE, once=lambda view: "refuted" in [each["reason"] for each in view["because"]])
    store.say(CUSTOMERS)

    print("4. The column is restored. The query is proven again, with no agent and no review.")
    shop.exec_driver_sql(f"ALTER TABLE {TABLE} ADD COLUMN total numeric")
    store.call("POST", "facts/recheck", json=TOTAL)
    store.say(TOTAL, once=lambda view: view["value"] is not None)
    store.say(REVENUE, once=lambda view: view["verdict"] == "in")


@contextmanager
def shop_at(url: str) -> Iterator[sqlalchemy.Connection]:
    address = sqlalchemy.make_url(url)
    if address.drivername.startswith("postgres"):
        address = address.set(drivername="postgresql+psycopg")
    with sqlalchemy.create_engine(address, isolation_level="AUTOCOMMIT").connect() as shop:
        shop.exec_driver_sql(f"CREATE TABLE {TABLE} (id integer, customer text, total numeric)")
        try:
            shop.exec_driver_sql(f"INSERT INTO {TABLE} VALUES (1, 'Ada', 40), (2, 'Bo', 2.5)")
            yield shop
        finally:
            shop.exec_driver_sql(f"DROP TABLE {TABLE}")


@contextmanager
def store_in(folder: str, shop_url: str) -> Iterator[Store]:
    # None of the settings of a store that you may already have.
    theirs = ("STILLTRUE_", "DATABASE_URL", "REDIS_URL", "DJANGO_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    env |= {"STILLTRUE_HOME": folder, "SHOP_URL": shop_url}

    def manage(*arguments: str) -> str:
        return subprocess.check_output([*MANAGE, *arguments], env=env, text=True).strip()

    manage("policy", "load", str(HERE / "policy.yaml"))
    token = manage("token", "create", "text-to-sql", "--scopes", "write")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [*MANAGE, "serve", "--no-demo", "--port", str(port)]
    with subprocess.Popen(serve, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            yield Store(port, token)
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        url = sys.argv[1] if len(sys.argv) > 1 else f"sqlite:///{folder}/shop.db"
        with shop_at(url) as shop, store_in(folder, url) as store:
            tell_the_story(store, shop)


if __name__ == "__main__":
    main()
