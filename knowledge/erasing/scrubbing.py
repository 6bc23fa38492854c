"""Getting deleted rows out of SQLite's file and its write-ahead log."""

import time

from django.db import OperationalError, connection

from knowledge import clock, sql
from knowledge.models import Mark

# Writers wait while the file is rewritten, which up to this size takes a second or two.
LARGEST_REWRITTEN_AT_ONCE = 128 * 2**20
READERS_AWAITED_MS = 500

_OWED = "file holds erased rows"
_CHECKPOINT_TRIES = 6


def prepare() -> None:
    """Call in each transaction that erases, before it deletes."""
    if sql.on_sqlite():
        sql.execute("PRAGMA secure_delete = ON")
        Mark(_OWED, clock.now()).save()


def is_owed() -> bool:
    return sql.on_sqlite() and Mark.objects.filter(name=_OWED).exists()


def scrub(*, however_large: bool = False) -> bool:
    """Return whether the files now hold nothing that was erased.

    `secure_delete` zeroes a row where it is, but not the copies that moving it between pages has
    left behind. Only VACUUM is rid of those.
    """
    if connection.in_atomic_block:
        return False
    owed_since = Mark.objects.filter(name=_OWED).values_list("at", flat=True).first()
    [(size,)] = sql.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    rewrites = however_large or size <= LARGEST_REWRITTEN_AT_ONCE
    if rewrites:
        try:
            sql.execute("VACUUM")
        except OperationalError:  # It needs room for two more copies of the file.
            rewrites = False
    if not (_empty_the_log() and rewrites):
        return False
    Mark.objects.filter(name=_OWED, at=owed_since or 0).delete()
    return True


def _empty_the_log() -> bool:
    """It waits for readers while it keeps writers out, so it tries often and briefly."""
    [(usual,)] = sql.rows("PRAGMA busy_timeout")
    sql.execute(f"PRAGMA busy_timeout = {READERS_AWAITED_MS}")
    try:
        for _ in range(_CHECKPOINT_TRIES):
            [(is_busy, *_)] = sql.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            if not is_busy:
                return True
            time.sleep(READERS_AWAITED_MS / 5000)
        return False
    finally:
        sql.execute(f"PRAGMA busy_timeout = {usual}")
