"""The `sql` checker: read a value from a database, or prove that a saved query still runs."""

import json
from collections.abc import Sequence
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import Field, StrictBool, field_validator, model_validator

from checkers import placeholders
from checkers.comparing import as_set
from checkers.databases import statements, urls
from checkers.databases.dialect import TIMED_OUT
from checkers.environments import inherited
from checkers.hosting import hosted
from checkers.interface import (
    CheckError,
    CheckerType,
    Context,
    Found,
    Question,
    Refuted,
    Result,
    SourceDownError,
)
from knowledge.fields import Note

# The database is told the timeout, and has this much longer to say that it has stopped.
_GRACE_SECONDS = 0.5


class SqlChecker(CheckerType):
    type: Literal["sql"]
    url: Note
    """A SQLAlchemy URL for PostgreSQL, SQLite or MySQL. It may hold, or be, {secret.NAME}."""
    query: str | None = Field(default=None, min_length=1, max_length=20_000)
    """One SELECT. {key} and the like are bound values; {entity:table} and {key:column} are
    quoted names."""
    returns: Literal["value", "column", "row", "rows"] = "value"
    """What to store: one cell, a list of cells, one row by column name, or a list of such rows."""
    no_rows: Literal["error", "absent", "refuted"] | None = None
    """What no rows mean. By default an empty list for column and rows, and otherwise an error."""
    unordered: StrictBool = False
    """The value is a list whose order and repeats don't matter."""
    prove: StrictBool = False
    """The value is itself a query. It is confirmed if it runs, and refuted by an unknown name."""

    @field_validator("url")
    @classmethod
    def _one_database(cls, url: str) -> str:
        if not placeholders.only_secrets_in(url):
            raise ValueError("The only placeholder that a database URL may hold is {secret.NAME}.")
        if placeholders.blank(url, ""):
            urls.parsed(placeholders.blank(url, "1"))
        return url

    @field_validator("query")
    @classmethod
    def _well_formed(cls, query: str | None) -> str | None:
        statements.require_valid(query or "")
        return query

    @model_validator(mode="after")
    def _one_job(self) -> Self:
        if self.prove == (self.query is not None):
            raise ValueError("Give either a query or prove: true.")
        if self.prove and (self.returns != "value" or self.no_rows or self.unordered):
            raise ValueError("A proof keeps no rows, so leave out returns, no_rows and unordered.")
        if self.unordered and not self._is_list:
            raise ValueError("Only a list can be unordered. Set returns to column or rows.")
        return self

    def shared_by(self) -> set[str] | None:
        return None if self.query is None else statements.shared_by(self.query)

    def secret_names(self) -> set[str]:
        return placeholders.secrets_in(self.url)

    def shown(self) -> dict[str, Any]:
        return super().shown() | {"url": urls.without_password(self.url)}

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        first = questions[0]
        if self.query is None:
            return [self._prove(first, context)]
        result = self._run(statements.filled(self.query, first), first, context)
        if isinstance(result, Refuted):
            raise CheckError(result.why)  # It is our query that is wrong, not the fact.
        columns, rows = result.value
        context.saw("\n".join(json.dumps(row, ensure_ascii=False) for row in [columns, *rows]))
        shaped = self._shaped(columns, rows)
        if self.unordered and isinstance(shaped, Found) and shaped.value:
            return [Found(as_set(shaped.value, question.value)) for question in questions]
        return [shaped] * len(questions)

    @property
    def _is_list(self) -> bool:
        return self.returns in ("column", "rows")

    def _prove(self, question: Question, context: Context) -> Result:
        if not isinstance(question.value, str):
            raise CheckError("Only a query can be proven. Save its SQL as the value, in one text.")
        result = self._run([question.value], question, context)
        if isinstance(result, Refuted):
            context.saw(result.why)
            return result
        context.saw("The query ran. Its rows weren't kept.")
        return Found(question.value)

    def _run(
        self, statement: statements.Statement, question: Question, context: Context
    ) -> Found | Refuted:
        in_part = placeholders.blank(self.url, "")
        url = placeholders.fill(
            self.url, question, (lambda text: quote(text, safe="")) if in_part else str, context
        )
        seconds, step = self.timeout_seconds, "checkers.databases.querying:step"
        late: CheckError = SourceDownError(f"The database didn't answer within {self.timeout}.")
        try:
            with hosted(step, seconds + _GRACE_SECONDS, inherited(), tag=url) as database:
                result = database.call("connect", url, seconds)
                if not isinstance(result, CheckError):
                    late = CheckError(TIMED_OUT)
                    result = database.call("run", statement, not self.prove)
        except TimeoutError:
            raise late from None
        if isinstance(result, CheckError):
            raise result
        return result

    def _shaped(self, columns: list[str], rows: list[list[Any]]) -> Found | Refuted:
        if self.returns in ("value", "column"):
            if len(columns) != 1:
                raise CheckError(
                    f"The query returned {len(columns)} columns. Select one, or set returns to "
                    "row or rows."
                )
            items = [row[0] for row in rows]
        elif len(set(columns)) < len(columns):
            raise CheckError("Two of the query's columns have the same name. Rename one with AS.")
        else:
            items = [dict(zip(columns, row, strict=True)) for row in rows]
        if not items:
            return self._without_rows()
        if len(items) > 1 and not self._is_list:
            raise CheckError(
                f"The query returned {len(items):,} rows. Narrow it to one, or set returns to "
                "column or rows."
            )
        return Found(items if self._is_list else items[0])

    def _without_rows(self) -> Found | Refuted:
        if self.no_rows == "absent":
            return Found(None)
        if self.no_rows == "refuted":
            return Refuted("The query returned no rows.")
        if self.no_rows is None and self._is_list:
            return Found([])
        raise CheckError(
            "The query returned no rows. If that says something about the fact, set no_rows to "
            "absent or refuted."
        )
