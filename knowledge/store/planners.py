"""What each database needs to be told, mostly for its query planner's sake."""

from typing import Any

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from knowledge import sql
from knowledge.models import Fact

# Ten spaces, or it would go through the whole table for the facts of a small one.
_ROWS = 10_000_000
_IN_A_PARTIAL_INDEX = 100_000
_ALIKE_IN = {"space": 1_000_000, "kind": 50_000, "subject": 200, "entity": 10}
# Its guesses at recursive queries are far too high, and it would compile them, which is slow.
# Starting parallel workers, too, takes longer than nearly any query here.
_POSTGRESQL = "SET jit = off; SET max_parallel_workers_per_gather = 0; SET random_page_cost = 1.1"
# A machine that vanishes in the middle of a write would hold the space's lock for two hours.
_DROP_IF_SILENT = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = '30s'
"""
_OUTGROWN = """
    SELECT s.relid::regclass::text FROM pg_stat_user_tables s JOIN pg_class c ON c.oid = s.relid
    WHERE starts_with(s.relname, 'knowledge_') AND pg_table_is_visible(c.oid)
        AND pg_has_role(c.relowner, 'USAGE') AND s.n_mod_since_analyze > 1000 + c.reltuples
"""


def tune_postgresql(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"{_POSTGRESQL}; {_DROP_IF_SILENT}")


def expect_nothing() -> None:
    """For a connection that polls. PostgreSQL would scan a table, counting on an early match."""
    if not sql.on_sqlite():
        sql.execute("SET enable_seqscan = off")


def analyse_outgrown() -> None:
    """Tables with more changes than they had rows. Autovacuum may leave them for a minute."""
    for (table,) in sql.rows(_OUTGROWN):
        sql.execute(f"ANALYZE (SKIP_LOCKED) {table}")


def fix_sqlite_statistics(**_: Any) -> None:
    """So that a small store is queried as a large one will be.

    Without any, it takes a space to hold ten facts, and prefers any index that starts with that.
    """
    if not sql.on_sqlite() or "knowledge_fact" not in connection.introspection.table_names():
        return
    sql.execute("ANALYZE sqlite_master")  # It makes their table, and afterwards loads them.
    sql.execute("DELETE FROM sqlite_stat1")
    rows = [("knowledge_posting", "knowledge_posting", f"{_ROWS} 1000000 100000 100000 1")]
    for index in Fact._meta.indexes:
        counts = [_IN_A_PARTIAL_INDEX if index.condition else _ROWS]
        for field in index.fields:
            counts.append(min(counts[-1], _ALIKE_IN.get(field, 1)))
        rows.append(("knowledge_fact", index.name, " ".join(map(str, counts))))
    # By these figures there are few terms, and it would try each of them in place of a given one.
    stated = [(table, index, f"{counts} noskipscan") for table, index, counts in rows]
    sql.insert("sqlite_stat1", "tbl, idx, stat", stated)
    sql.execute("ANALYZE sqlite_master")
