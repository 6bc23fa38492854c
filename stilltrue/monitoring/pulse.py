"""Asks the database every second, so that probes answer at once whatever state it is in."""

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.backends.signals import connection_created
from django.db.migrations.loader import MigrationLoader

from knowledge import outages, sql
from stilltrue.guarded_sqlite3.files import files

GAP_SECONDS = 1
SLOW_SECONDS = 3
SILENT_SECONDS = 10

STARTING = "This process is starting."
UNAVAILABLE = "The database is unavailable."
SILENT = "The database doesn't answer."
UNMIGRATED = "The database lacks migrations that this version needs."
FILES_GONE = "The SQLite file was deleted, moved or replaced. Put it back, or restart."

_APPLIED = "SELECT app, name FROM django_migrations"
_LOCKED = "55P03"

logger = logging.getLogger(__name__)


class Pulse:
    def __init__(self) -> None:
        self.is_silent = False  # So long that nothing should be sent its way.
        self._fault: str | None = STARTING
        self._asked_at: float | None = None
        self._opened: WeakSet[Any] = WeakSet()
        self._lock = threading.Lock()
        self._has_asked = threading.Event()

    @property
    def fault(self) -> str | None:
        asked_at = self._asked_at
        is_slow = asked_at is not None and time.monotonic() - asked_at > SLOW_SECONDS
        return SILENT if is_slow or self.is_silent else self._fault

    def start(self) -> None:
        """For a process that runs until it is stopped."""
        if sql.on_sqlite():
            files.hold(str(connection.settings_dict["NAME"]))
        else:
            connection_created.connect(self._note_opened)
        needed = set(MigrationLoader(None).graph.nodes)
        threading.Thread(target=self._keep_asking, args=[needed], name="pulse", daemon=True).start()
        self._has_asked.wait(SLOW_SECONDS)

    def _keep_asking(self, needed: set[Any]) -> None:
        while True:
            giving_up = threading.Timer(SILENT_SECONDS, self._give_up)
            self._asked_at = time.monotonic()
            giving_up.start()
            fault = _ask(needed)
            giving_up.cancel()
            giving_up.join()
            # An attempt to connect that timed out is more of the same silence.
            self.is_silent &= bool(fault) and time.monotonic() - self._asked_at > SLOW_SECONDS
            if fault and fault != self._fault:
                logger.error(fault)
            elif not fault and self._fault not in (None, STARTING):
                logger.warning("The database is back.")
            self._fault, self._asked_at = fault, None
            self._has_asked.set()
            time.sleep(GAP_SECONDS)

    def _note_opened(self, connection: Any, **_: Any) -> None:
        with self._lock:
            self._opened.add(connection.connection)

    def _give_up(self) -> None:
        """Wake each thread that waits for PostgreSQL with an error. No timeout of libpq's would."""
        self.is_silent = not sql.on_sqlite()
        with self._lock:
            opened = list(self._opened)
        for each in opened:
            with (
                suppress(OSError, connection.Database.Error),  # type: ignore[attr-defined]
                socket.socket(fileno=os.dup(each.fileno())) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)


def _ask(needed: set[Any]) -> str | None:
    if not files.are_in_place():
        files.rescue()
        return FILES_GONE
    try:
        applied = _applied()
    except DatabaseError as error:
        if (code := outages.code_of(error)) == _LOCKED:
            return None
        connection.close()
        return UNMIGRATED if code == outages.NO_SUCH_TABLE else UNAVAILABLE
    return None if needed.issubset(applied) else UNMIGRATED


def _applied() -> list[Any]:
    if sql.on_sqlite():
        return sql.rows(_APPLIED)
    with transaction.atomic():
        # Waiting for a lock, as behind `VACUUM FULL`, would look like silence.
        sql.execute("LOCK django_migrations IN ACCESS SHARE MODE NOWAIT")
        return sql.rows(_APPLIED)


pulse = Pulse()
