"""Plain SQL for the hot paths, where building an ORM query would cost more than running it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Lookup, Subquery

Row = tuple[Any, ...]

_ROWS_A_STATEMENT = 16
_LONG = 16_384
_ROWS_IN_USUAL_CACHE = 400
_USUAL_KIB, _ROOMY_KIB = 2000, 32_000

_decode_rows = msgspec.json.Decoder(list[Row]).decode


@cache
def on_sqlite() -> bool:
    return str(connections.settings[DEFAULT_DB_ALIAS]["ENGINE"]).endswith("sqlite3")


def rows(query: str, params: Sequence[Any] = ()) -> list[Row]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(query, params)
        return list(cursor.fetchall())


def many_rows(query: str, params: Sequence[Any], width: int, long: Sequence[int] = ()) -> list[Row]:
    """For hundreds of rows of text and integers. SQLite would let go of the GIL for each.

    `long` are the columns that may be long. If one is, a single text would take too much memory.
    """
    if not on_sqlite():
        return rows(query, params)
    names = ", ".join(f"c{n}" for n in range(width))
    length = " + ".join(f"length(c{n})" for n in long) or "0"
    as_one = f"""
        SELECT json_group_array(json_array({names})) FILTER (WHERE {length} < {_LONG}), count(*)
        FROM found
    """
    [(text, count)] = rows(f"WITH found({names}) AS ({query}) {as_one}", params)
    found = _decode_rows(text)
    return found if len(found) == count else rows(query, params)


def execute(query: str, params: Sequence[Any] = ()) -> None:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(query, params)


def execute_many(query: str, params: Sequence[Sequence[Any]]) -> None:
    if params:
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.executemany(query, params)


def insert(
    table: str, columns: str, params: Sequence[Sequence[Any]], on_conflict: str = ""
) -> None:
    if len(params) >= _ROWS_A_STATEMENT and on_sqlite():
        fields, shared, own = _factored(*zip(*params, strict=True))
        # OR FAIL: an error undoes the whole transaction, so SQLite needn't journal the statement.
        into = f"INSERT OR FAIL INTO {table} ({columns}) SELECT {', '.join(fields)}"
        for values, chunks in _in_chunks(own, shared):
            execute_many(f"{into} FROM (VALUES {values}) new WHERE true {on_conflict}", chunks)
    elif len(params) >= _ROWS_A_STATEMENT and not on_conflict:
        copy(table, columns, params)
    else:
        for values, chunks in _in_chunks(params):
            execute_many(f"INSERT INTO {table} ({columns}) VALUES {values} {on_conflict}", chunks)


def copy(table: str, columns: str, params: Iterable[Sequence[Any]]) -> None:
    """On PostgreSQL only."""
    connection = connections[DEFAULT_DB_ALIAS]
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as stream,
    ):
        for row in params:
            stream.write_row(row)


@contextmanager
def room_for(rows: int) -> Iterator[None]:
    """SQLite's cache is small, as each thread has one. A large write would overflow it often."""
    if rows < _ROWS_IN_USUAL_CACHE or not on_sqlite():
        yield
        return
    execute(f"PRAGMA cache_size = -{_ROOMY_KIB}")
    try:
        yield
    finally:
        # Not through Django, which refuses any statement once one has failed.
        connections[DEFAULT_DB_ALIAS].connection.execute(f"PRAGMA cache_size = -{_USUAL_KIB}")


def update_by_id(table: str, columns: Sequence[str], params: Sequence[Sequence[Any]]) -> None:
    """Each of `params` is the columns' values, and then the row's id."""
    if len(params) < _ROWS_A_STATEMENT or not on_sqlite():
        execute_many(f"UPDATE {table} SET {' = %s, '.join(columns)} = %s WHERE id = %s", params)
        return
    *changed, ids = zip(*params, strict=True)
    (row_id, *fields), shared, own = _factored(ids, *changed)
    changes = ", ".join(f"{name} = {field}" for name, field in zip(columns, fields, strict=True))
    update = f"UPDATE OR FAIL {table} SET {changes}"
    for values, chunks in _in_chunks(own, shared):
        execute_many(f"{update} FROM (VALUES {values}) new WHERE id = {row_id}", chunks)


def _factored(first: Row, *others: Row) -> tuple[list[str], list[Any], list[Row]]:
    """Each column's SQL, the values that all rows share, and the rest of each row.

    Most columns of a batch hold one value, and binding it costs more than storing it.
    """
    fields, shared, own = ["new.column1"], [], [first]
    for column in others:
        if column[0] == column[-1] and column.count(column[0]) == len(column):
            shared.append(column[0])
            fields.append("%s")
        else:
            own.append(column)
            fields.append(f"new.column{len(own)}")
    return fields, shared, list(zip(*own, strict=True))


def _in_chunks(
    params: Sequence[Sequence[Any]], shared: Sequence[Any] = ()
) -> Iterator[tuple[str, list[Row]]]:
    """Each statement lets go of the GIL, and a busy process is slow to get it back."""
    if not params:
        return
    marks, size = f"({', '.join(['%s'] * len(params[0]))})", _ROWS_A_STATEMENT
    whole = len(params) - len(params) % size
    if whole:
        chunks = [tuple(chain(shared, *params[n : n + size])) for n in range(0, whole, size)]
        yield ", ".join([marks] * size), chunks
    yield marks, [(*shared, *row) for row in params[whole:]]


def among(values: Collection[Any]) -> tuple[str, Any]:
    """A membership test and its one parameter, however many values there are."""
    if len(values) == 1:
        return "= %s", next(iter(values))
    if on_sqlite():
        return "IN (SELECT value FROM json_each(%s))", msgspec.json.encode(list(values)).decode()
    # Small numbers would be sent as a narrower type, which PostgreSQL searches and doesn't hash.
    cast = "::bigint[]" if isinstance(next(iter(values), None), int) else ""
    return f"= ANY(%s{cast})", list(values)


class Among(Lookup):
    """`among`, as a filter: `Among(F("id"), ids)`."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        test, values = among(self.rhs)
        return f"{column} {test}", [*params, values]


def among_selected(select: str) -> str:
    """A membership test by index. PostgreSQL can't size a recursive query, and would scan."""
    return f"IN ({select})" if on_sqlite() else f"= ANY(ARRAY({select}))"


class Selected(Subquery):
    """For `__in`. PostgreSQL then runs it first, whatever it guesses of its size."""

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return self.as_sql(compiler, connection, template="(SELECT unnest(ARRAY(%(subquery)s)))")


def join_by_index(table: str, alias: str, condition: str) -> str:
    """PostgreSQL may otherwise scan the table: at each level of a recursion, or if it is new."""
    if on_sqlite():
        return f"CROSS JOIN {table} {alias} ON {condition}"
    return f"CROSS JOIN LATERAL (SELECT * FROM {table} {alias} WHERE {condition} OFFSET 0) {alias}"


def id_text_pairs() -> str:
    """A table (id, text) from one parameter: a JSON list of pairs."""
    if on_sqlite():
        return """SELECT json_extract(value, '$[0]') AS id, json_extract(value, '$[1]') AS text
            FROM json_each(%s)"""
    return """SELECT (value ->> 0)::bigint AS id, value ->> 1 AS text
        FROM json_array_elements(%s::json)"""


def reserve_ids(table: str, count: int, above: int) -> list[int]:
    """Ids for rows that refer to each other before they are inserted. Hold the write lock."""
    if on_sqlite():
        found = rows("SELECT seq FROM sqlite_sequence WHERE name = %s", [table])
        last = max(found[0][0] if found else 0, above)
        return list(range(last + 1, last + 1 + count))
    query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
    return [reserved for (reserved,) in rows(query, [table, count])]
