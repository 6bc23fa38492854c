"""Whether the store's files are still the ones that this process opened.

SQLite goes on writing to a file that has been unlinked, and reports success.
"""

import atexit
import os
import sqlite3
from contextlib import suppress

from django.db import OperationalError

_SUFFIXES = ("", "-wal", "-shm")


class FilesGoneError(OperationalError):
    pass


class Files:
    def __init__(self) -> None:
        self.are_gone = self._is_rescued = False
        self._inodes: dict[str, int | None] = {}
        self._holder: sqlite3.Connection | None = None

    def hold(self, path: str) -> None:
        """Guard them from now on. While one connection is open, SQLite itself removes none."""
        path = os.path.realpath(path)
        self._holder = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._holder.execute("PRAGMA schema_version").fetchall()
        self._holder.execute("PRAGMA busy_timeout = 500")
        atexit.register(self._let_go, self._holder)
        self._inodes = {path + suffix: _inode(path + suffix) for suffix in _SUFFIXES}

    def are_in_place(self) -> bool:
        self.are_gone = any(_inode(name) != inode for name, inode in self._inodes.items())
        self._is_rescued &= self.are_gone
        return not self.are_gone

    def require(self) -> None:
        if not self.are_in_place():
            raise FilesGoneError("The SQLite file was deleted, moved or replaced.")

    def rescue(self) -> None:
        """Empty the write-ahead log into the file that it belongs to, wherever that now is.

        A file that was moved is then whole, a deleted log held nothing, and a file put in its
        place isn't corrupted by another's log. Only once, since that file may come to use the log.
        """
        if self._holder and not self._is_rescued:
            with suppress(sqlite3.Error):
                [(is_busy, *_)] = self._holder.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self._is_rescued = not is_busy

    def _let_go(self, holder: sqlite3.Connection) -> None:
        """SQLite empties the log as its last connection closes, but other threads' never do."""
        if self.are_in_place():
            with suppress(sqlite3.Error):
                holder.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        holder.close()


def _inode(name: str) -> int | None:
    try:
        return os.stat(name).st_ino  # noqa: PTH116 (it is on the path of every commit)
    except OSError:
        return None


files = Files()
