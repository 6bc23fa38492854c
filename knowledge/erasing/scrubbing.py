"""Getting deleted rows out of SQLite's file and its write-ahead log.

`secure_delete` zeroes a row where it is, but not the copies that moving it between pages has left
behind, even if it was on all along. Only VACUUM is rid of those. What is still to do is marked in
the database, so that a worker finishes it after a crash, a long read or a full disk.
"""

import math
import shutil
import time

from django.conf import settings
from django.db import OperationalError, connection
from filelock import FileLock

from knowledge import clock, sql
from knowledge.models import Mark
from knowledge.rules.times import MINUTE

# On the slow side, since the preview's estimate comes from it.
BYTES_A_SECOND = 30 * 2**20
READERS_AWAITED_SECONDS = 3

_IN_FILE, _IN_LOG = "file holds erased rows", "log holds erased rows"
_WRITERS_HELD_MS = 500


def prepare() -> None:
    """Make a rewrite owed. Call it in each transaction that erases, before that deletes."""
    if sql.on_sqlite():
        sql.execute("PRAGMA secure_delete = ON")
        Mark(_IN_FILE, clock.now()).save()


def is_owed() -> bool:
    return sql.on_sqlite() and Mark.objects.filter(name__in=[_IN_FILE, _IN_LOG]).exists()


def is_overdue(now: int) -> bool:
    """Owed, and not by an erasure that is still deleting."""
    return is_owed() and not Mark.objects.filter(name=_IN_FILE, at__gt=now - MINUTE).exists()


def seconds_to_rewrite() -> int:
    return math.ceil(_size() / BYTES_A_SECOND)


def has_room() -> bool:
    """A rewrite makes one copy of the file in a temporary folder, and another in the log."""
    return shutil.disk_usage(connection.settings_dict["NAME"]).free > 2 * _size()


def scrub() -> bool:
    """Do what is owed. Return whether the files now hold nothing that had been erased."""
    if connection.in_atomic_block:
        return False
    with FileLock(settings.HOME / "scrubbing.lock", mode=0o600):
        owed = Mark.objects.filter(name=_IN_FILE).first()
        if owed and _rewrite():
            Mark(_IN_LOG, clock.now()).save()
            # An erasure that has deleted more since then has moved the mark.
            Mark.objects.filter(name=_IN_FILE, at=owed.at).delete()
            owed = None
        if not _empty_the_log():
            return False
        Mark.objects.filter(name=_IN_LOG).delete()
        return owed is None


def _size() -> int:
    [(size,)] = sql.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return int(size)


def _rewrite() -> bool:
    if not has_room():  # Trying would fill the disk under the writers.
        return False
    try:
        sql.execute("VACUUM")
    except OperationalError:
        return False
    return True


def _empty_the_log() -> bool:
    """It waits for readers while it keeps writers out, so it tries often and briefly."""
    # Another connection may be copying the whole rewritten file out of the log.
    deadline = time.monotonic() + READERS_AWAITED_SECONDS + _size() / BYTES_A_SECOND
    [(usual,)] = sql.rows("PRAGMA busy_timeout")
    sql.execute(f"PRAGMA busy_timeout = {_WRITERS_HELD_MS}")
    try:
        while sql.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(_WRITERS_HELD_MS / 2000)
        return True
    finally:
        sql.execute(f"PRAGMA busy_timeout = {usual}")
