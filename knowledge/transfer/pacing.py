"""Long work in short transactions, so that agents go on writing meanwhile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from knowledge import sql
from knowledge.accounts.actors import Actor
from knowledge.store.ledger import Ledger, open_ledger

# SQLite keeps no queue. A writer in another process tries again at least every 25 ms for its first
# 130 ms, so it can't miss a longer gap that comes within that time.
_GAP_SECONDS = 0.03
_STRETCH_SECONDS = 0.07


class Pacer:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._rested = self._ended = time.monotonic()

    @contextmanager
    def turn(self) -> Iterator[Ledger]:
        if sql.on_sqlite() and self._ended - self._rested > _STRETCH_SECONDS:
            time.sleep(max(0, self._ended + _GAP_SECONDS - time.monotonic()))
            self._rested = time.monotonic()
        with open_ledger(self._actor) as ledger:
            yield ledger
        self._ended = time.monotonic()
