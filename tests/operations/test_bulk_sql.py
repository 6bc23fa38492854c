"""Bulk statements bind a column once if every row has the same value in it."""

import pytest

from knowledge import sql

COLUMNS = "id, same, nearly, absent, flag"


@pytest.fixture
def table(db):
    sql.execute(
        "CREATE TEMPORARY TABLE bulk "
        "(id bigint PRIMARY KEY, same text, nearly text, absent bigint, flag boolean)"
    )
    return lambda: sql.rows(f"SELECT {COLUMNS} FROM bulk ORDER BY id")


def rows_of(count, text):
    return [(n, text, "odd" if n == count // 2 else text, None, n % 3 == 0) for n in range(count)]


@pytest.mark.parametrize("count", [1, 15, 16, 37])
def test_each_row_keeps_its_own_values(table, count):
    sql.insert("bulk", COLUMNS, rows_of(count, "100%s"))
    assert table() == rows_of(count, "100%s")

    sql.insert("bulk", COLUMNS, rows_of(count + 20, "late"), "ON CONFLICT DO NOTHING")
    assert table() == rows_of(count, "100%s") + rows_of(count + 20, "late")[count:]

    changed = rows_of(count, "new")
    sql.update_by_id("bulk", COLUMNS.split(", ")[1:], [(*row[1:], row[0]) for row in changed])
    assert table() == changed + rows_of(count + 20, "late")[count:]
