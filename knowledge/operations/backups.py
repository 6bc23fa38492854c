"""Copying the whole database while it is in use, and putting such a copy back."""

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import connection
from django.db.backends.postgresql.client import DatabaseClient

from knowledge import sql
from knowledge.errors import ConflictError, InvalidError
from knowledge.operations.moving import copy_to_postgresql

NO_STORE = "There is no store here. Check STILLTRUE_HOME and DATABASE_URL."

_SQLITE_HEADER, _DUMP_HEADER = b"SQLite format 3\0", b"PGDMP"


def back_up(path: Path) -> None:
    """As of one moment, and holding up no writer. `path` is replaced only once it is whole."""
    path = path.resolve()
    if is_empty():
        raise ConflictError(NO_STORE)
    if path.exists() and not path.is_file():
        raise InvalidError(f"{path} isn't a plain file. Name one.")
    if sql.on_sqlite() and path in sqlite_files():
        raise InvalidError("That is the database itself. Name another file.")
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        if sql.on_sqlite():
            # Unlike a copy of its pages, this takes along nothing that has been deleted.
            sql.execute("VACUUM INTO %s", [str(draft)])
        else:
            _run("pg_dump", "--format=custom", f"--file={draft}")
        _flush(draft)
        draft.replace(path)
    _flush(path.parent)


def restore(path: Path) -> None:
    """All or nothing, and only into an empty database, so that it can destroy nothing."""
    with path.open("rb") as file:
        header = file.read(len(_SQLITE_HEADER))
    if not is_empty():
        raise ConflictError(
            "This database isn't empty. Restore into a new STILLTRUE_HOME, or a new PostgreSQL "
            "database, before running any other command on it."
        )
    if header == _SQLITE_HEADER:
        with _checked(path) as source:
            if sql.on_sqlite():
                source.backup(connection.connection)
            else:
                copy_to_postgresql(source)
    elif not header.startswith(_DUMP_HEADER):
        raise InvalidError(f"{path} wasn't made by `backup`. For an export, use `import`.")
    elif sql.on_sqlite():
        raise InvalidError(f"{path} is a backup of PostgreSQL. Set DATABASE_URL to restore it.")
    else:
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))


def sqlite_files() -> list[Path]:
    database = Path(connection.settings_dict["NAME"]).resolve()
    return [Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm")]


def is_empty() -> bool:
    return not connection.introspection.table_names()


@contextmanager
def _checked(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source:
        try:
            source.execute("BEGIN")  # So that every table is read as of one moment.
            source.execute("SELECT 1 FROM knowledge_fact LIMIT 1")
            [finding] = source.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            finding = str(error)
        if finding != "ok":
            raise InvalidError(f"{path} is damaged, or isn't a Stilltrue backup: {finding}")
        yield source


def _run(program: str, *arguments: str) -> None:
    """The password goes in the environment, where other users' `ps` can't see it."""
    client, secrets = DatabaseClient.settings_to_cmd_args_env(connection.settings_dict, [])
    _, *server, name = client
    try:
        done = subprocess.run(
            [program, "--no-password", *server, f"--dbname={name}", *arguments],
            env=os.environ | (secrets or {}),
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        raise InvalidError(
            f"{program} isn't installed. Try: apt install postgresql-client"
        ) from None
    if done.returncode:
        raise InvalidError(f"{program} failed. {done.stderr.strip()}")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
