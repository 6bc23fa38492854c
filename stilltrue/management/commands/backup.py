from typing import Any

from knowledge.operations.backups import back_up
from stilltrue.management.backups import BackupFileCommand


class Command(BackupFileCommand):
    help = "Copy the whole database to a private file, even while it is in use."

    def run(self, **options: Any) -> None:
        back_up(options["file"])
        self.stdout.write(f"Backed up to {options['file']}.")
