"""SQLite: the file is opened read-only, and anew for each check in case it was replaced."""

import re
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine

from checkers.databases import dialect
from checkers.databases.dialect import MAX_ROWS, Dialect, Rows
from checkers.databases.statements import COMMENT, TEXT
from checkers.interface import CheckError, Refuted

_STEPS_BETWEEN_LOOKS_AT_THE_CLOCK = 10_000
# A query can reach these as tables, such as pragma_table_info('orders').
_READING_PRAGMAS = re.compile(
    r"(table|index)_(x?info|list)|foreign_key_(list|check)|(data|schema|user)_version"
    r"|page_(count|size)|(quick|integrity)_check"
)
_DOUBLE_QUOTED = re.compile(rf'{COMMENT}|{TEXT}|`[^`]*`|\[[^\]]*\]|"((?:[^"]|"")*)"', re.DOTALL)


class _NotCompiledError(Exception):
    """Raised before any row was read, so its message holds none."""


class Sqlite(Dialect):
    marker = "?"

    def engine(self, url: URL) -> Engine:
        path = Path((url.database or "").removeprefix("file:"))
        return create_engine("sqlite://", creator=partial(_open, path), poolclass=NullPool)

    def run(self, connection: Any, sql: str, values: list[Any], ends: float, keep: bool) -> Rows:
        sql = _DOUBLE_QUOTED.sub(self._strictly_a_name, sql)
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(
            lambda: time.monotonic() > ends, _STEPS_BETWEEN_LOOKS_AT_THE_CLOCK
        )
        try:
            connection.execute(f"EXPLAIN {sql}", values).close()
        except sqlite3.OperationalError as error:
            raise _NotCompiledError(str(error)) from None
        with closing(connection.execute(sql, values)) as cursor:
            rows = cursor.fetchmany(MAX_ROWS + 1)
            return Rows([column[0] for column in cursor.description], rows)

    def explain(self, error: Exception) -> Refuted | CheckError:
        if isinstance(error, _NotCompiledError):
            unknown = str(error).startswith(
                ("no such table", "no such column", "cannot join using")
            )
            return (dialect.unknown_name if unknown else dialect.failed)(str(error))
        if isinstance(error, sqlite3.ProgrammingError):  # Python's own, about the statement.
            return dialect.failed(str(error).rstrip("."))
        name = getattr(error, "sqlite_errorname", type(error).__name__)
        if name in ("SQLITE_READONLY", "SQLITE_AUTH"):
            return CheckError(dialect.ONLY_QUERIES)
        return CheckError(dialect.TIMED_OUT) if name == "SQLITE_INTERRUPT" else dialect.failed(name)

    def _strictly_a_name(self, match: re.Match[str]) -> str:
        """SQLite reads "total" as text once the column is gone, and the query would still run."""
        return match[0] if match[1] is None else self.quoted(match[1].replace('""', '"'))


def _open(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise FileNotFoundError(f"there is no file at {path.absolute()}")
    uri = f"{path.absolute().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, isolation_level=None)
    connection.execute("PRAGMA query_only = ON")
    connection.execute("SELECT 1 FROM sqlite_master LIMIT 0")  # Is it a database at all?
    return connection


def _authorize(action: int, first: str | None, second: str | None, *_: Any) -> int:
    refused = (
        action == sqlite3.SQLITE_ATTACH
        or (action == sqlite3.SQLITE_PRAGMA and not _READING_PRAGMAS.fullmatch(first or ""))
        or (action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer"))
    )
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK
