"""What `doctor` looks at. Each check yields what is wrong, with its remedy."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import msgspec
import redis
from django.conf import settings
from django.db import DatabaseError, OperationalError

from checkers.asking import Asker
from checkers.interface import CheckError
from checkers.registry import type_named
from knowledge import sql
from knowledge.accounts.models import Space
from knowledge.erasing import scrubbing
from knowledge.errors import RefusedError
from knowledge.fields import parse
from knowledge.models import Checker
from knowledge.operations import refolding
from knowledge.operations.backups import NO_STORE, is_empty, sqlite_files
from knowledge.reads.upkeep import worker_is_running
from knowledge.store import census
from stilltrue.management.base import is_behind

REDIS_TIMEOUT_SECONDS = 5
CROWDED_SHARE = 0.75

_DAMAGED = "The store is damaged, so restore a backup."
_FOR_OTHERS = stat.S_IRWXG | stat.S_IRWXO


class Fault(NamedTuple):
    words: str
    is_fixed: bool = False


def checks(*, fix: bool) -> Iterator[tuple[str, Iterable[Fault]]]:
    """Each check's name and faults. If the database is unfit, there is nothing more to look at."""
    if unfit := list(_survived(_database)):
        yield "Database", unfit
        return
    others: dict[str, Callable[[], Iterator[Fault]]] = {
        "Database": _durability,
        **({"Redis": _redis} if settings.REDIS_URL else {}),
        **({} if sql.on_sqlite() else {"Connections": _connections}),
        "Worker": _worker,
        "File permissions": partial(_permissions, fix),
        "Checkers": _checkers,
        "Facts": partial(_facts, fix),
        "Counts": partial(_counts, fix),
        **({"Erased data": partial(_erased, fix)} if sql.on_sqlite() else {}),
    }
    for name, check in others.items():
        yield name, _survived(check)


def _survived(check: Callable[[], Iterator[Fault]]) -> Iterator[Fault]:
    try:
        yield from check()
    except OperationalError as error:
        yield Fault(f"The database is unavailable. Check DATABASE_URL. {error}")
    except (DatabaseError, msgspec.DecodeError) as error:
        yield Fault(f"The check couldn't be finished. {_DAMAGED} {error}")


def _database() -> Iterator[Fault]:
    if is_empty():
        yield Fault(NO_STORE)
        return
    for (finding,) in sql.rows("PRAGMA quick_check(5)") if sql.on_sqlite() else []:
        if finding != "ok":
            yield Fault(f"{_DAMAGED} {finding}")
    if is_behind():
        yield Fault("The store is of an older version. Back it up; `serve` then upgrades it.")


def _durability() -> Iterator[Fault]:
    for setting in () if sql.on_sqlite() else ("fsync", "synchronous_commit"):
        if sql.rows("SELECT current_setting(%s)", [setting]) == [("off",)]:
            yield Fault(f"{setting} is off, so a crash may lose acknowledged writes. Turn it on.")


def _connections() -> Iterator[Fault]:
    [(used, allowed)] = sql.rows(
        "SELECT SUM(numbackends), current_setting('max_connections')::int FROM pg_stat_database"
    )
    if used > allowed * CROWDED_SHARE:
        yield Fault(f"{used} of {allowed} are in use. Raise PostgreSQL's max_connections.")


def _redis() -> Iterator[Fault]:
    wait = REDIS_TIMEOUT_SECONDS
    try:
        url = settings.REDIS_URL
        with redis.Redis.from_url(url, socket_timeout=wait, socket_connect_timeout=wait) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        # Its message may quote part of the URL, and so of a password.
        yield Fault(f"It doesn't answer ({type(error).__name__}). Check REDIS_URL.")


def _worker() -> Iterator[Fault]:
    if not worker_is_running():
        command = "worker" if settings.REDIS_URL else "serve"
        yield Fault(f"None is running, so rechecks and webhooks wait. Start `{command}`.")


def _permissions(fix: bool) -> Iterator[Fault]:
    for path in [settings.HOME / "secret_key", *(sqlite_files() if sql.on_sqlite() else [])]:
        if path.exists() and (mode := stat.S_IMODE(path.stat().st_mode)) & _FOR_OTHERS:
            mends = fix and path.stat().st_uid == os.geteuid()
            if mends:
                path.chmod(mode & ~_FOR_OTHERS)
            yield Fault(f"{path} is open to other users, with mode {mode:o} and not 600.", mends)


def _checkers() -> Iterator[Fault]:
    for checker in Checker.objects.select_related("space").order_by("space__name", "name"):
        which = f"{checker.name}, in space {checker.space.name}"
        try:
            secrets = parse(type_named(checker.type), checker.settings).secret_names()
        except (RefusedError, ImportError) as error:
            yield Fault(f"{which}, needs defining again. {error}")
            continue
        for name in sorted(secrets):
            try:
                Asker(checker.space.secret_names).secret(name)
            except CheckError as error:
                yield Fault(f"{which}: {error}")


def _facts(fix: bool) -> Iterator[Fault]:
    for space in Space.objects.order_by("name"):
        for row, _, parts in refolding.differences(space, fix=fix):
            words = f"In space {space.name}, {row.address} differs from its log in"
            yield Fault(f"{words}: {', '.join(parts)}.", fix)


def _counts(fix: bool) -> Iterator[Fault]:
    for space in Space.objects.order_by("name"):
        if not census.is_right(space.pk):
            if fix:
                census.retake(space.pk)
            yield Fault(f"In space {space.name}, the overview's counts differ from the facts.", fix)


def _erased(fix: bool) -> Iterator[Fault]:
    if scrubbing.is_owed():
        is_fixed = fix and scrubbing.scrub()
        yield Fault("The file holds traces of what was erased. `compact` removes them.", is_fixed)
