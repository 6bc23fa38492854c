"""Copying every table of a SQLite store into an empty PostgreSQL database."""

import sqlite3

from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import AutoField, Model

from knowledge import sql
from knowledge.errors import ConflictError


def copy_to_postgresql(source: sqlite3.Connection) -> None:
    """One transaction, whose foreign keys are checked at its end, so tables go in any order."""
    with transaction.atomic():
        call_command("migrate", verbosity=0, interactive=False)
        applied = set(source.execute("SELECT app, name FROM django_migrations"))
        if applied != set(MigrationRecorder(connection).applied_migrations()):
            raise ConflictError(
                "This backup is of another version. Run this version on the SQLite store once, "
                "and back it up again."
            )
        sql.execute("SET CONSTRAINTS ALL DEFERRED")  # Migrating leaves some immediate.
        last_ids = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
        for model in apps.get_models(include_auto_created=True):
            _copy_rows(source, model)
            # Not the highest id in use: readers' cursors may be at one that was since deleted.
            table, key = model._meta.db_table, model._meta.pk
            if isinstance(key, AutoField) and last_ids.get(table):
                query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
                sql.execute(query, [table, key.column, last_ids[table]])
    sql.execute("ANALYZE")


def _copy_rows(source: sqlite3.Connection, model: type[Model]) -> None:
    """SQLite's 0 and 1, JSON and times in UTC are all text that COPY reads as they stand."""
    table = model._meta.db_table
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)
    sql.execute(f"DELETE FROM {table}")  # Migrating fills some, with ids of its own.
    sql.copy(table, columns, source.execute(f"SELECT {columns} FROM {table}"))
