"""MySQL and MariaDB, through PyMySQL: one statement in a read-only transaction."""

import re
import time
from typing import Any

from sqlalchemy import URL, Engine, create_engine

from checkers.databases import dialect
from checkers.databases.dialect import MAX_ROWS, Dialect, Rows
from checkers.interface import CheckError, Refuted, SourceDownError

# What a read-only transaction lets through: files, locks, variables that outlive it, and comments
# that are executed or that lift the time limit.
_WITH_EFFECTS = re.compile(
    r"(?<!['a-z_])(outfile|dumpfile|load_file|get_lock)\b|\binto\s*@|:=|/\*(?:M?!|\+)",
    re.IGNORECASE,
)
_UNKNOWN_NAME = {1049, 1051, 1054, 1109, 1146, 1356}
_ABOUT_THE_TEXT = {1052, 1055, 1064, 1066, 1140, 1305}
_LOST = {1053, 1927, 2006, 2013}
_MESSAGES = {
    **dict.fromkeys([1969, 3024], dialect.TIMED_OUT),
    **dict.fromkeys([1044, 1142, 1143, 1227, 1370], dialect.NOT_PERMITTED),
    1792: dialect.ONLY_QUERIES,
}


class Mysql(Dialect):
    def engine(self, url: URL) -> Engine:
        try:
            return create_engine(
                url.set(drivername="mysql+pymysql"),
                pool_pre_ping=True,
                connect_args={"client_flag": 0},  # Whatever the URL says, one statement at a time.
            )
        except ImportError:
            raise SourceDownError(
                "MySQL needs a driver where the worker runs: pip install pymysql"
            ) from None

    def run(self, connection: Any, sql: str, values: list[Any], ends: float, keep: bool) -> Rows:
        if found := _WITH_EFFECTS.search(sql):
            raise dialect.has_effects(found[0])
        left = dialect.milliseconds(ends - time.monotonic()) + 1
        is_mariadb = "MariaDB" in connection.get_server_info()
        limit = (
            f"max_statement_time = {left / 1000}" if is_mariadb else f"max_execution_time = {left}"
        )
        with connection.cursor() as cursor:
            cursor.execute(f"SET SESSION {limit}, sql_select_limit = {MAX_ROWS + 1}")
            cursor.execute("START TRANSACTION READ ONLY")
            cursor.execute(sql, values or None)
            if time.monotonic() >= ends:  # Some functions return a value when they are cut short.
                raise CheckError(dialect.TIMED_OUT)
            if cursor.description is None:
                raise CheckError(dialect.ONLY_QUERIES)
            return Rows(
                [column[0] for column in cursor.description], cursor.fetchmany(MAX_ROWS + 1)
            )

    def explain(self, error: Exception) -> Refuted | CheckError:
        match error.args:
            case (int(code), str(message)) if code in _UNKNOWN_NAME:
                return dialect.unknown_name(message)
            case (int(code), str(message)) if code in _ABOUT_THE_TEXT:
                return dialect.failed(message)
            case (int(code), _) if code in _LOST:
                return dialect.connection_lost()
            case (int(code), _) if code in _MESSAGES:
                return CheckError(_MESSAGES[code])
            case (int(code), _):
                return dialect.failed(f"MySQL error {code}")
        return dialect.failed(type(error).__name__)
