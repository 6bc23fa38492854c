"""What the backup and restore commands share."""

from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import DatabaseError

from knowledge.errors import RefusedError
from stilltrue.management.base import StoreCommand


class BackupFileCommand(StoreCommand):
    """Doesn't migrate: a backup may precede an upgrade, and a restore needs an empty database."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.run(**options)
        except OSError as error:
            raise CommandError(f"Can't use {options['file']}: {error.strerror}.") from None
        except (RefusedError, DatabaseError) as error:
            raise CommandError(f"Nothing was changed. {error}") from None
