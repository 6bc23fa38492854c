"""Deleting old rows a few at a time, so that no writer waits long."""

from typing import Any

from django.db.models import QuerySet

from knowledge.store.locking import writing

ROWS_AT_ONCE = 1000


def delete_some(old: QuerySet[Any], most: int | None = None) -> bool:
    """Return whether there were any. Order `old` by an index, so that finding none is no scan."""
    ids = list(old.values_list("pk", flat=True)[: most or ROWS_AT_ONCE])
    if ids:
        with writing():
            old.filter(pk__in=ids).delete()
    return bool(ids)
