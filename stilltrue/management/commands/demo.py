from typing import Any

from django.core.management import CommandParser

from checkers.demo import space
from stilltrue.management.base import StoreCommand


class Command(StoreCommand):
    help = "Load the demo space, or remove it with all that it holds."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["load", "remove"])

    def run(self, **options: Any) -> None:
        if options["action"] == "load":
            space.load()
            self.stdout.write("The demo space is loaded.")
        else:
            space.remove()
            self.stdout.write("The demo space is removed.")
