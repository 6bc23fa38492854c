from typing import Any

from knowledge.operations.backups import restore
from stilltrue.management.backups import BackupFileCommand


class Command(BackupFileCommand):
    help = "Put a backup into an empty database. One of SQLite goes into PostgreSQL as well."

    def run(self, **options: Any) -> None:
        restore(options["file"])
        self.stdout.write(f"Restored {options['file']}.")
