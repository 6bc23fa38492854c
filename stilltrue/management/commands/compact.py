from typing import Any

from django.core.management import CommandError

from knowledge import sql
from knowledge.erasing import scrubbing
from stilltrue.management.base import StoreCommand


class Command(StoreCommand):
    help = "Rewrite the SQLite file without any trace of what was erased. Writers wait meanwhile."

    def run(self, **options: Any) -> None:
        if not sql.on_sqlite():
            raise CommandError("This is for SQLite. On PostgreSQL, run VACUUM FULL in psql.")
        if not scrubbing.scrub(however_large=True):
            raise CommandError(
                "It couldn't be finished. Wait for any export or backup to end, see that the disk "
                "has room for two more copies of the file, and try again."
            )
        self.stdout.write("The file is rewritten, and holds nothing that was erased.")
