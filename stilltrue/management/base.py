"""What our commands share."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from knowledge.accounts.spaces import DEFAULT_SPACE
from knowledge.errors import RefusedError

COMMAND_LINE = "command line"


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
        except RefusedError as error:
            raise CommandError(str(error)) from None
        except OperationalError as error:
            raise CommandError(
                f"The database is unavailable. Check DATABASE_URL. {error}"
            ) from None

    def run(self, **options: Any) -> None:
        raise NotImplementedError


def add_space_option(parser: CommandParser) -> None:
    parser.add_argument("--space", default=DEFAULT_SPACE, help="created if it is missing")


def migrate() -> None:
    # `serve` and `token create` may well be started together on a new store.
    with FileLock(settings.HOME / "lock", mode=0o600):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
