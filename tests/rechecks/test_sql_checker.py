import json
import socket
import sqlite3
from contextlib import closing

import psycopg
import pytest

from checkers.models import CheckRun
from checkers.reuse import close_idle
from knowledge.errors import InvalidError
from knowledge.models import Operation
from tests.support import programs
from tests.support.agent import ago, on
from tests.support.checking import Bench
from tests.support.queue import work

SHOP = """
    CREATE TABLE orders (id integer, customer text, total numeric, "a ""b""`%s.:c" integer);
    INSERT INTO orders VALUES (1, 'alice', 9.50, 7), (2, 'bob', NULL, 7), (3, 'alice', 20, 7);
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

only_postgresql = pytest.mark.parametrize("shop", ["postgresql"], indirect=True)
only_sqlite = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)


class Shop:
    def __init__(self, url, connect):
        self.url, self.connect = url, connect

    def run(self, script):
        with closing(self.connect()) as connection:
            getattr(connection, "executescript", connection.execute)(script)

    def one(self, query):
        with closing(self.connect()) as connection:
            return connection.execute(query).fetchone()[0]


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    """The same two for all tests, so that they can share the checker's processes."""
    with programs.postgresql() as server:
        yield server.new_database(), tmp_path_factory.mktemp("sql") / "shop.db"
        close_idle()


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, places):
    url, path = places
    if request.param == "sqlite":
        path.unlink(missing_ok=True)
        shop = Shop(f"sqlite:///{path}", lambda: sqlite3.connect(path))
    else:
        shop = Shop(url, lambda: psycopg.connect(url, autocommit=True))
        shop.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    shop.run(SHOP)
    return shop


@pytest.fixture
def bench(admin, clock, shop):
    return Bench(admin, type="sql", url=shop.url)


@pytest.mark.parametrize(
    ("returns", "query", "value"),
    [
        ("value", "SELECT total FROM orders WHERE id = 1;", 9.5),
        ("value", "SELECT total FROM orders WHERE id = 2", None),
        ("column", "SELECT id FROM orders WHERE id = 1", [1]),
        ("column", "SELECT id FROM orders WHERE id = 9", []),
        ("row", "SELECT id, total FROM orders WHERE id = 3", {"id": 3, "total": 20}),
        ("rows", "SELECT id FROM orders WHERE id < 3 ORDER BY id", [{"id": 1}, {"id": 2}]),
    ],
)
def test_the_shapes_of_a_result(bench, returns, query, value):
    assert bench.define(query=query, returns=returns).check()[:2] == ("changed", value)


def test_no_rows_mean_only_what_the_definition_says(bench):
    query = "SELECT total FROM orders WHERE id = 9"
    assert "no rows" in bench.define(query=query).error()
    assert bench.define(query=query, no_rows="absent").check()[:2] == ("changed", None)
    assert bench.define(query=query, no_rows="refuted").check().outcome == "refuted"
    assert "gone" in bench.define(query="SELECT 1 FROM gone", no_rows="refuted").error()


@pytest.mark.parametrize(
    ("returns", "query", "cause"),
    [
        ("value", "SELECT id FROM orders", "3 rows"),
        ("column", "SELECT id, total FROM orders", "2 columns"),
        ("rows", "SELECT id, id FROM orders", "same name"),
        ("column", ENDLESS + "SELECT i FROM n", "10,000 rows"),
        ("column", ENDLESS + f"SELECT '{'x' * 99}' FROM n LIMIT 5000", "256 KiB"),
    ],
)
def test_a_result_that_does_not_fit_is_an_error(bench, returns, query, cause):
    assert cause in bench.define(query=query, returns=returns).error()


def test_another_order_is_no_change_when_unordered(bench):
    bench.define(query="SELECT customer FROM orders ORDER BY id", returns="column", unordered=True)
    assert bench.check(["bob", "alice"])[:2] == ("confirmed", ["bob", "alice"])


def test_values_are_bound(bench):
    bench.admin.write("least", 2, observed_at=ago("3h"))
    bench.define(
        query="SELECT count(*) FROM orders -- whose {name}?\n"
        "WHERE customer = {key} AND id >= {inputs.least} AND id <> {args.but} AND 'a:b' LIKE '%:b'"
    )
    for key, count in [("alice", 1), ("x' OR '1' = '1", 0)]:
        assert bench.check(key=key, args={"but": 2}, inputs=on("least")).value == count


def test_names_are_quoted(bench, shop):
    schema = "main" if shop.url.startswith("sqlite") else "public"
    bench.define(query="SELECT max({key:column}) FROM {entity:table} WHERE {key} <> ''")
    assert bench.check(entity="orders", key="id").value == 3
    assert bench.check(entity=f"{schema}.orders", key='a "b"`%s.:c').value == 7
    assert "doesn't know" in bench.error(entity="orders", key="gone")
    assert "doesn't know" in bench.error(entity='orders"; DROP TABLE orders; --', key="id")
    assert "isn't the name" in bench.error(entity="orders.", key="id")


@only_postgresql
def test_facts_with_the_same_query_share_it(bench):
    bench.define(query="SELECT random() FROM {entity:table} LIMIT 1")
    keys = [bench.save(entity="orders") for _ in range(3)]
    work()
    [value] = {bench.admin.read(key, entity="orders")["value"] for key in keys}
    assert 0 <= value < 1


@only_postgresql
def test_typed_values_become_stable_json(bench):
    cells = {
        "20.00": 20,
        "0.12345678901234567890120": "0.1234567890123456789012",
        "'NaN'::float": "NaN",
        "date '2026-03-01'": "2026-03-01",
        "timestamptz '2026-03-01 09:00+09'": "2026-03-01T00:00:00Z",
        "interval '90 minutes'": "PT1H30M",
        f"uuid '{'A' * 32}'": "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa",
        r"bytea '\x00ff'": "00ff",
        "ARRAY[1.50]": [1.5],
        """jsonb '{"a": [true]}'""": {"a": [True]},
        "int4range(1, 3)": "[1, 3)",
    }
    query = "SELECT " + ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))
    value = bench.define(query=query, returns="row").check().value
    assert value == {f"c{n}": each for n, each in enumerate(cells.values())}


def test_a_saved_query_is_proven_until_its_column_goes(bench, shop):
    query = (
        """/* 5% */ SELECT "total", ':x %s %(y)s {key} ?' FROM orders WHERE customer LIKE 'a%';"""
    )
    bench.define(prove=True)
    for works in (query, "SELECT 1 FROM orders WHERE id = 9", ENDLESS + "SELECT i FROM n"):
        assert bench.check(works)[:2] == ("confirmed", works)
    shop.run("ALTER TABLE orders DROP COLUMN total")
    for broken, name in [(query, "total"), ("SELECT 1 FROM gone", "gone")]:
        assert bench.check(broken).outcome == "refuted"
        assert name in bench.trial(broken)[0].why


@pytest.mark.parametrize("value", [8, "", "-- SELECT 1", "SELECT FROM WHERE", "SELECT nope(1)"])
def test_what_is_not_a_working_query_is_not_proven(bench, value):
    assert bench.define(prove=True).check(value).outcome == "failed"


WRITES = [
    "DELETE FROM orders",
    "DROP TABLE orders",
    "COMMIT; DROP TABLE orders",
    "SELECT 1; COMMIT; DROP TABLE orders",
    "SELECT 1; SET TRANSACTION READ WRITE; DELETE FROM orders; COMMIT",
    "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
    "WITH one AS (SELECT 1) DELETE FROM orders RETURNING id",
    "SELECT * INTO copied FROM orders",
    "SELECT set_config('transaction_read_only', NULL, true)",
    "SELECT lo_export(lo_create(0), 'FILE')",
    'SELECT pg_catalog."pg_advisory_lock"/**/(1)',
    'SELECT U&"pg_advisory_loc\\006b"(1)',
    "SELECT query_to_xml('SELECT pg_advisory' || '_lock(1)', true, true, '')",
    "COPY orders TO PROGRAM 'touch FILE'",
    "ATTACH 'FILE' AS other",
    "VACUUM INTO 'FILE'",
    "PRAGMA query_only = OFF",
    "SELECT * FROM pragma_optimize",
]


def test_nothing_can_be_written(bench, shop, tmp_path):
    for write in WRITES:
        sql = write.replace("FILE", str(tmp_path / "made"))
        assert bench.define(prove=True).check(sql).outcome in ("failed", "refuted"), sql
        assert bench.define(query=sql, returns="rows").check().outcome == "failed", sql
    assert (shop.one("SELECT count(*) FROM orders"), list(tmp_path.iterdir())) == (3, [])


@only_postgresql
def test_a_function_of_the_databases_own_may_read_but_not_write(bench, shop):
    shop.run("""
        CREATE FUNCTION counted() RETURNS bigint AS 'SELECT count(*) FROM orders' LANGUAGE sql;
        CREATE FUNCTION emptied() RETURNS int AS 'DELETE FROM orders RETURNING 1' LANGUAGE sql;
    """)
    assert "changes nothing" in bench.define(prove=True).error("SELECT emptied()")
    assert bench.define(query="SELECT counted()").check().value == 3


def test_rows_never_reach_a_message(bench):
    bench.define(prove=True)
    for cell in (
        "CAST(customer AS int)",
        "CAST(customer AS regclass)",
        "json_extract('1', customer)",
    ):
        assert "alice" not in repr(bench.trial(f"SELECT {cell} FROM orders"))
    assert bench.error("SELECT json_extract('1', customer), CAST(customer AS int) FROM orders")


def test_a_slow_query_is_stopped(bench):
    slow = ENDLESS + "SELECT count(*) FROM n"
    assert "timeout" in bench.define(prove=True, timeout="1s").error(slow)
    assert not bench.is_outage(slow)
    assert bench.check("SELECT 1").outcome == "confirmed"


@only_postgresql
def test_a_permission_problem_refutes_nothing(bench, shop):
    shop.run("CREATE ROLE guest LOGIN; GRANT USAGE ON SCHEMA public TO guest")
    bench.define(prove=True, url=shop.url.replace("postgres://postgres", "postgresql://guest"))
    assert "Grant it SELECT" in bench.error("SELECT * FROM orders")
    assert not bench.is_outage("SELECT * FROM orders")


@only_postgresql
def test_a_connection_is_kept_and_replaced_when_the_server_ends_it(bench, shop):
    first = bench.define(query="SELECT pg_backend_pid()").check().value
    assert bench.check().value == first
    assert shop.one(f"SELECT pg_terminate_backend({first}, 30000)")
    assert bench.check(first).outcome == "changed"


@only_sqlite
def test_a_database_that_cannot_be_reached_is_an_outage(bench, tmp_path):
    (tmp_path / "text").write_text("Not a database. " * 99)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url, cause in [
            (f"sqlite:///{tmp_path}/missing.db", "no file"),
            (f"sqlite:///{tmp_path}/text", "not a database"),
            (f"postgres://u:hunter2@127.0.0.1:{programs.free_port()}/d", "refused"),
            (f"postgres://u@127.0.0.1:{silent.getsockname()[1]}/d", "didn't answer within 1s"),
        ]:
            error = bench.define(prove=True, url=url, timeout="1s").error("SELECT 1")
            assert (cause in error, "hunter2" in error) == (True, False), error
            assert bench.is_outage("SELECT 1")
    assert not (tmp_path / "missing.db").exists()


@only_postgresql
def test_a_password_is_never_shown(bench, shop, monkeypatch):
    def with_password(password):
        return shop.url.replace("postgres@", f"postgres:{password}@")

    monkeypatch.setenv("PASSWORD", "hunter2/@?")
    monkeypatch.setenv("SHOP_URL", with_password("hunter2"))
    for url in (
        with_password("hunter2"),
        with_password("{secret.PASSWORD}"),
        shop.url + "?password=hunter2",
        "{secret.SHOP_URL}",
    ):
        assert bench.define(["PASSWORD", "SHOP_URL"], url=url, query="SELECT 1").check().value == 1
    monkeypatch.setenv("SHOP_URL", "hunter2")
    assert "isn't a database URL" in bench.error()
    logs = [list(model.objects.values()) for model in (Operation, CheckRun)]
    assert "hunter2" not in json.dumps([bench.admin.get("checkers"), logs])


@only_sqlite
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"query": None}, "either a query"),
        ({"prove": True}, "either a query"),
        ({"query": None, "prove": True, "returns": "rows"}, "keeps no rows"),
        ({"query": "SELECT '{key}'"}, "Remove the quotes"),
        ({"query": "SELECT {kye}"}, "can't be used"),
        ({"query": "SELECT {secret.KEY}"}, "can't be used"),
        ({"unordered": True}, "Only a list"),
        ({"url": "shop.db"}, "isn't a database URL"),
        ({"url": "sqlite://"}, "path of a SQLite file"),
        ({"url": "sqlite:///{entity}.db"}, "only placeholder"),
        ({"url": "postgres://u:a@b@host/d"}, "%40"),
        ({"url": "mssql+pyodbc://host/d"}, "can't be kept read-only"),
    ],
)
def test_a_bad_definition_is_refused(bench, settings, cause):
    with pytest.raises(InvalidError, match=cause):
        bench.define(**{"query": "SELECT 1"} | settings)


def test_the_api_refuses_it_and_names_the_policy_file(admin):
    assert "policy file" in admin.checker("c", 403, type="sql", prove=True)["detail"]
