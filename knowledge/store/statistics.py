"""Fixed statistics for SQLite's planner, so that a small store is queried as a large one will be.

Without any, it takes a space to hold ten facts, and prefers any index that starts with the space.
"""

from typing import Any

from django.db import connection

from knowledge import sql
from knowledge.models import Fact

_ROWS = 1_000_000
_IN_A_PARTIAL_INDEX = 100_000
_ALIKE_IN = {"space": _ROWS, "kind": 50_000, "subject": 200, "entity": 10}


def fix(**_: Any) -> None:
    if not sql.on_sqlite() or "knowledge_fact" not in connection.introspection.table_names():
        return
    sql.execute("ANALYZE sqlite_master")  # It makes their table, and afterwards loads them.
    sql.execute("DELETE FROM sqlite_stat1")
    rows = [("knowledge_posting", "knowledge_posting", f"{_ROWS} {_ROWS} 100000 100000 1")]
    for index in Fact._meta.indexes:
        counts = [_IN_A_PARTIAL_INDEX if index.condition else _ROWS]
        for field in index.fields:
            counts.append(min(counts[-1], _ALIKE_IN.get(field, 1)))
        rows.append(("knowledge_fact", index.name, " ".join(map(str, counts))))
    sql.insert("sqlite_stat1", "tbl, idx, stat", rows)
    sql.execute("ANALYZE sqlite_master")
