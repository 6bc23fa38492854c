from typing import Any

from django.core.management import CommandError, CommandParser

from stilltrue.checkup import checks
from stilltrue.management.base import StoreCommand

FAULTS_LISTED = 20


class Command(StoreCommand):
    help = "Check the settings, and every fact against its log."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--fix", action="store_true", help="repair what can be repaired")

    def handle(self, *args: Any, **options: Any) -> None:
        """Doesn't migrate: looking mustn't make a store, or upgrade one under an older server."""
        left = 0
        for name, faults in checks(fix=options["fix"]):
            found = 0
            for found, fault in enumerate(faults, 1):
                left += not fault.is_fixed
                if found <= FAULTS_LISTED:
                    self.stdout.write(f"{name}: {fault.words}{' Fixed.' * fault.is_fixed}")
            if not found:
                self.stdout.write(f"{name}: ok")
            elif found > FAULTS_LISTED:
                self.stdout.write(f"{name}: and {found - FAULTS_LISTED:,} more.")
        if left:
            remedy = "" if options["fix"] else " --fix repairs facts and files."
            raise CommandError(
                f"{left:,} {'thing is' if left == 1 else 'things are'} wrong.{remedy}"
            )
