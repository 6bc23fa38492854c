"""What our commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from knowledge import outages, sql
from knowledge.accounts.actors import Scope
from knowledge.accounts.spaces import DEFAULT_SPACE
from knowledge.errors import InvalidError, RefusedError, unknown
from stilltrue.monitoring import logs
from stilltrue.monitoring.pulse import pulse

COMMAND_LINE = "command line"

_MIGRATING = int.from_bytes(b"stilltru")  # Any 64 bits that no other program would choose.


class StoreCommand(BaseCommand):
    """Brings the database up to date first, and reports a refusal without a traceback."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            migrate()
            self.run(**options)
        except (RefusedError, ImproperlyConfigured) as error:
            raise CommandError(str(error)) from None
        except Exception as error:
            if not outages.is_outage(error):
                raise
            remedy = "Check the disk" if sql.on_sqlite() else "Check DATABASE_URL"
            raise CommandError(f"{outages.cause_of(error)}. {remedy}. {error}") from None

    def run(self, **options: Any) -> None:
        raise NotImplementedError


def add_space_option(parser: CommandParser) -> None:
    parser.add_argument("--space", default=DEFAULT_SPACE, help="created if it is missing")


def add_agent_options(parser: CommandParser) -> None:
    add_space_option(parser)
    parser.add_argument("--subject", default="", help="bind it to one end user or project")
    parser.add_argument("--scopes", default="read,write", help="of read, write, pin, admin")


def highest_scope(listed: str) -> Scope:
    scopes = {scope.name.lower(): scope for scope in Scope}
    names = [name.strip().lower() for name in listed.split(",")]
    for name in names:
        if name not in scopes:
            raise InvalidError(unknown("scope", name, scopes))
    return max(scopes[name] for name in names)


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def load_meaning() -> None:
    """Now, so that a missing model stops start-up and not someone's search."""
    if settings.MEANING_MODEL:
        from knowledge.search.encoder import encoder

        encoder()


def keep_watch() -> None:
    """For a command that runs until it is stopped."""
    logs.catch_the_rest()
    pulse.start()


def migrate() -> None:
    # Several commands may well be started together on a new store, and on several machines.
    with FileLock(settings.HOME / "lock", mode=0o600) if sql.on_sqlite() else _advisory_lock():
        if is_behind():
            call_command("migrate", verbosity=0, interactive=False)


@contextmanager
def _advisory_lock() -> Iterator[None]:
    """It is the session's, so it spans the migrations' transactions and dies with the process."""
    sql.execute("SELECT pg_advisory_lock(%s)", [_MIGRATING])
    try:
        yield
    finally:
        sql.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATING])
