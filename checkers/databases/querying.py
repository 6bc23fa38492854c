"""Running a query. This is done in a child process, so that no query can hang or fill a worker."""

import pkgutil
import resource
import time
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import Engine, PoolProxiedConnection

from checkers.comparing import stable_json
from checkers.databases import urls
from checkers.databases.dialect import MAX_ROWS, Dialect, Rows
from checkers.databases.statements import Statement
from checkers.interface import CheckError, Found, Result, SourceDownError
from knowledge.rules.values import Value

MAX_MEMORY_BYTES = 1024**3


class Database:
    """A check calls `connect` and then `run`, so that the worker knows which of them hangs."""

    _dialect: Dialect
    _engine: Engine | None = None
    _connection: PoolProxiedConnection
    _ends: float

    def connect(self, url: str, seconds: float) -> None:
        self._ends = time.monotonic() + seconds
        self._engine = self._engine or self._set_up(url)
        try:
            self._connection = self._engine.raw_connection()
        except Exception as error:  # Each driver has errors of its own.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise SourceDownError(f"Couldn't connect to the database: {cause}.") from None

    def run(self, statement: Statement, keep_rows: bool) -> Result:
        """Found holds the names of the columns, and the rows."""
        with closing(self._connection) as pooled:  # Which rolls back.
            sql, values = self._dialect.render(statement)
            try:
                rows = self._dialect.run(
                    pooled.driver_connection, sql, values, self._ends, keep_rows
                )
                return Found(_storable(rows) if keep_rows else None)
            except CheckError:
                raise
            except Exception as error:
                return self._dialect.explain(error)

    def _set_up(self, text: str) -> Engine:
        with suppress(ValueError):  # Not every system has this limit.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        try:
            url = urls.parsed(text)
        except ValueError as error:
            raise SourceDownError(str(error)) from None
        dialect: type[Dialect] = pkgutil.resolve_name(urls.DIALECTS[url.get_backend_name()])
        self._dialect = dialect()
        return self._dialect.engine(url)


_database = Database()


def step(name: str, *arguments: Any) -> Any:
    """What the worker calls. A process is only ever asked about one URL."""
    return getattr(_database, name)(*arguments)


def _storable(found: Rows) -> Any:
    if len(found.rows) > MAX_ROWS:
        raise CheckError(f"The query returned more than {MAX_ROWS:,} rows. Select fewer.")
    rows = stable_json([list(row) for row in found.rows], or_text=True)
    try:
        Value.of(rows)
    except ValueError as error:
        raise CheckError(f"The query's result can't be stored. {error}") from None
    return [found.columns, rows]
