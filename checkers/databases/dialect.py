"""What each kind of database has to provide."""

import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import URL, Engine

from checkers.databases.statements import COMMENT, Bound, Identifier, Statement
from checkers.interface import CheckError, Refuted, SourceDownError

MAX_ROWS = 10_000

ONLY_QUERIES = "Only a single SELECT that changes nothing can be run."
TIMED_OUT = "The query didn't finish within the checker's timeout, and was stopped."
NOT_PERMITTED = "The database user isn't allowed to do this. Grant it SELECT on what it reads."

_BEGINS_AS_A_QUERY = re.compile(
    rf"(?:[\s(]|{COMMENT})*+(SELECT|WITH|VALUES|TABLE)\b", re.IGNORECASE | re.DOTALL
)


class Rows(NamedTuple):
    columns: list[str]
    rows: list[Any]


class Dialect(ABC):
    """A database's own message may quote a row, so it is passed on only where it can't."""

    marker: ClassVar[str] = "%s"
    quote: ClassVar[str] = "`"

    @abstractmethod
    def engine(self, url: URL) -> Engine:
        """With our own choice of driver, so that an application's URL works as it is."""

    @abstractmethod
    def run(self, connection: Any, sql: str, values: list[Any], ends: float, keep: bool) -> Rows:
        """Read-only, for at most one row past MAX_ROWS. Without `keep`, rows may be dropped."""

    @abstractmethod
    def explain(self, error: Exception) -> Refuted | CheckError:
        """Refuted for an unknown table or column."""

    def render(self, statement: Statement) -> tuple[str, list[Any]]:
        values = [part.value for part in statement if isinstance(part, Bound)]
        # Drivers leave a percent sign alone when there is nothing to bind.
        percent = "%%" if values and self.marker == "%s" else "%"
        sql = "".join(
            self.marker if isinstance(part, Bound) else self._text(part).replace("%", percent)
            for part in statement
        )
        if not _BEGINS_AS_A_QUERY.match(sql):
            raise CheckError(ONLY_QUERIES)
        return sql, values

    def quoted(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def _text(self, part: str | Identifier) -> str:
        return part if isinstance(part, str) else ".".join(map(self.quoted, part.parts))


def unknown_name(message: str) -> Refuted:
    return Refuted(f"The database doesn't know a name in the query: {message}.")


def failed(cause: str) -> CheckError:
    return CheckError(f"The query failed: {cause}.")


def has_effects(name: str) -> CheckError:
    return CheckError(f"The query mentions {name}, which can do more than read, so it wasn't run.")


def connection_lost() -> SourceDownError:
    return SourceDownError("The connection to the database was lost during the query.")


def milliseconds(seconds: float) -> int:
    """At least one, since zero would mean no limit."""
    return max(1, round(seconds * 1000))
