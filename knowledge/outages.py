"""Telling a lost database or a full disk, which pass, from a fault of ours."""

import errno
import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError

RETRY_AFTER_SECONDS = 2
NO_SUCH_TABLE = "42P01"

_NO_ROOM = {"ENOSPC", "EDQUOT", "EFBIG", "SQLITE_FULL", "53100"}
# A hosted PostgreSQL turns read-only (25006) when its disk fills, and during a failover.
_OUT_OF_ORDER = {"25006", NO_SUCH_TABLE, "SQLITE_CORRUPT", "SQLITE_NOTADB", "EROFS", "EIO"}
# The drivers call these operational too, but no retry helps. Class 54 is PostgreSQL's limits.
_BAD_QUERY = ("SQLITE_ERROR", "54")
_QUIET_SECONDS = 5

logger = logging.getLogger(__name__)

_quiet_until = 0.0


def code_of(error: BaseException) -> str | None:
    """The database's or the system's name for it, which unlike its message quotes nothing."""
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0)
    for each in (error, error.__cause__):
        if code := getattr(each, "sqlstate", None) or getattr(each, "sqlite_errorname", None):
            return str(code)
    return None


def is_outage(error: BaseException) -> bool:
    code = code_of(error) or ""
    if code.startswith(_BAD_QUERY):
        # Unless an outage led to it: on a full disk, SQLite drops the savepoints.
        return error.__context__ is not None and is_outage(error.__context__)
    if isinstance(error, OperationalError | InterfaceError | sqlite3.OperationalError):
        return True
    return code in _NO_ROOM | _OUT_OF_ORDER


def cause_of(error: BaseException) -> str:
    return "The disk is full" if code_of(error) in _NO_ROOM else "The database is unavailable"


def report(error: BaseException) -> str:
    """Log it, though not for every request that meets it, and return the words for a caller."""
    global _quiet_until
    if time.monotonic() >= _quiet_until:
        _quiet_until = time.monotonic() + _QUIET_SECONDS
        logger.error("%s: %s", cause_of(error), error)
    return f"{cause_of(error)}. Retry shortly."


@contextmanager
def tolerated() -> Iterator[None]:
    """For work that can be left until the outage is over."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        report(error)
