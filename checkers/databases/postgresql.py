"""PostgreSQL: a cursor in a read-only transaction, which is always rolled back."""

import re
import time
from typing import Any

import psycopg
from psycopg import errors
from sqlalchemy import URL, Engine, create_engine

from checkers.databases import dialect
from checkers.databases.dialect import MAX_ROWS, Dialect, Rows
from checkers.interface import CheckError, Refuted

# A read-only transaction doesn't stop built-in functions such as set_config, lo_export,
# pg_terminate_backend or an extension's dblink. All of them are marked volatile.
_WITH_EFFECTS = """
    SELECT proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE proname = ANY(%s::name[]) AND provolatile = 'v'
      AND (lanname IN ('internal', 'c') OR pronamespace = 'pg_catalog'::regnamespace)
"""
_HARMLESS = re.compile(
    r"random(_normal)?|gen_random_uuid|uuidv\d|clock_timestamp|timeofday|current_query|pg_sleep"
    r"|system|bernoulli|pg_\w+_size|pg_is_in_recovery|pg_(last|current)_\w+|pg_partition_\w+"
)
# Nothing that directly follows a quote can be a call. Other text and comments aren't skipped,
# since reading them differently from the server would leave a way round.
_WORD = re.compile(r"(?<!['\w])\w+")


class Postgresql(Dialect):
    quote = '"'

    def engine(self, url: URL) -> Engine:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            # Prepared statements don't work through every connection pooler.
            connect_args={"prepare_threshold": None, "fallback_application_name": "stilltrue"},
        )

    def run(self, connection: Any, sql: str, values: list[Any], ends: float, keep: bool) -> Rows:
        def limit() -> str:
            return f"SET LOCAL statement_timeout = {dialect.milliseconds(ends - time.monotonic())}"

        connection.read_only = True
        connection.execute(limit())
        _refuse_effects(connection, sql)
        # The server declares a cursor only for one statement, and only for one that reads.
        with connection.cursor("stilltrue", scrollable=False) as cursor:
            cursor.execute(sql, values or None)
            connection.execute(limit())
            if not keep:
                cursor.scroll(MAX_ROWS)
                return Rows([], [])
            columns = [column.name for column in cursor.description or []]
            return Rows(columns, cursor.fetchmany(MAX_ROWS + 1))

    def explain(self, error: Exception) -> Refuted | CheckError:
        name = type(error).__name__
        if not isinstance(error, psycopg.Error):
            return dialect.failed(name)
        # Only the parser gives a position, and it has seen no rows.
        cause = (error.diag.statement_position and error.diag.message_primary) or name
        state = error.sqlstate or ""
        match error:
            case errors.UndefinedTable() | errors.UndefinedColumn() | errors.InvalidSchemaName():
                return dialect.unknown_name(cause)
            case errors.QueryCanceled():
                return CheckError(dialect.TIMED_OUT)
            case errors.InsufficientPrivilege():
                return CheckError(dialect.NOT_PERMITTED)
            case errors.ReadOnlySqlTransaction():
                return CheckError(dialect.ONLY_QUERIES)
            case errors.SyntaxError() | errors.FeatureNotSupported() if cause == name:
                return CheckError(dialect.ONLY_QUERIES)
            case psycopg.OperationalError() if not state or state.startswith(("08", "57P")):
                return dialect.connection_lost()
        return dialect.failed(f"{cause} (SQLSTATE {state})" if state else cause)


def _refuse_effects(connection: Any, sql: str) -> None:
    if 'u&"' in sql.lower():
        raise CheckError('Write names plainly, not as U&"...".')
    words = [word for word in set(_WORD.findall(sql.lower())) if not _HARMLESS.fullmatch(word)]
    if found := connection.execute(_WITH_EFFECTS, [words]).fetchone():
        raise dialect.has_effects(found[0])
