from typing import Any

from django.core.management import CommandError

from knowledge import sql
from knowledge.erasing import scrubbing
from knowledge.erasing.service import why_unfinished
from stilltrue.management.base import StoreCommand


class Command(StoreCommand):
    help = "Rewrite the SQLite file without any trace of what was erased. Writers wait meanwhile."

    def run(self, **options: Any) -> None:
        if not sql.on_sqlite():
            raise CommandError("This is for SQLite. On PostgreSQL, run VACUUM FULL in psql.")
        scrubbing.prepare()
        if not scrubbing.scrub():
            raise CommandError(why_unfinished())
        self.stdout.write("The file is rewritten, and holds nothing that was erased.")
