"""Long work in short transactions, so that agents go on writing meanwhile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from knowledge import sql
from knowledge.accounts.actors import Actor
from knowledge.store.ledger import Ledger, open_ledger

# SQLite keeps no queue: a writer in another process tries again every 25 ms at first.
_GAP_SECONDS = 0.03


class Turns:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._ended = -_GAP_SECONDS

    @contextmanager
    def next(self) -> Iterator[Ledger]:
        if sql.on_sqlite():
            time.sleep(max(0, self._ended + _GAP_SECONDS - time.monotonic()))
        with open_ledger(self._actor) as ledger:
            yield ledger
        self._ended = time.monotonic()
