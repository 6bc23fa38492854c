"""Reading a whole space as of one moment, a page at a time, while others go on writing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched

from django.db import connection
from django.db.models import QuerySet

from knowledge import sql
from knowledge.models import Fact

PAGE = 200


@contextmanager
def snapshot() -> Iterator[None]:
    if connection.in_atomic_block:
        yield
        return
    # Not `atomic`, which on SQLite is set up to take the write lock.
    isolation = "DEFERRED" if sql.on_sqlite() else "ISOLATION LEVEL REPEATABLE READ READ ONLY"
    sql.execute(f"BEGIN {isolation}")
    try:
        yield
    finally:
        sql.execute("ROLLBACK")


def id_pages(facts: QuerySet[Fact]) -> Iterator[Sequence[int]]:
    # One query: until it has analysed a table, PostgreSQL would sort all of it for each page.
    return batched(facts.order_by("id").values_list("id", flat=True).iterator(), PAGE, strict=False)
