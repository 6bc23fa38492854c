"""Write transactions. One space has one writer at a time, on either database.

That is what keeps two writers from losing an update or closing a cycle between them. The commit
is flushed to disk before the block is left, so whatever a door then acknowledges is durable.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db import transaction

from knowledge import sql

# SQLite makes a second writer sleep and retry; queueing this process's threads is much faster.
_sqlite_turn = threading.RLock()

_LONGEST_YIELD_SECONDS = 0.1
_nobody_writes = threading.Event()
_nobody_writes.set()


@contextmanager
def writing() -> Iterator[None]:
    turn: AbstractContextManager[object] = _sqlite_turn if sql.on_sqlite() else nullcontext()
    with turn, transaction.atomic():
        yield


@contextmanager
def writing_to(space_id: int) -> Iterator[int]:
    """Yield the space's revision."""
    lock = "" if sql.on_sqlite() else "FOR NO KEY UPDATE"
    with writing():
        [(revision,)] = sql.rows(
            f"SELECT revision FROM accounts_space WHERE id = %s {lock}", [space_id]
        )
        _nobody_writes.clear()
        try:
            yield revision
        finally:
            _nobody_writes.set()


def give_way() -> None:
    """For busy threads. Their turns at the GIL would make a writer hold its lock far longer."""
    if not _nobody_writes.is_set():
        _nobody_writes.wait(_LONGEST_YIELD_SECONDS)
