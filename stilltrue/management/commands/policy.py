from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from checkers.policy_file import load_policy, read_policy
from knowledge.accounts.spaces import ensure_space, keeper
from stilltrue.management.base import StoreCommand, add_space_option


class Command(StoreCommand):
    help = "Load kinds, sources and checkers from a YAML file."

    def add_arguments(self, parser: CommandParser) -> None:
        load = parser.add_subparsers(dest="action", required=True).add_parser("load")
        load.add_argument("file", type=Path)
        add_space_option(load)

    def run(self, **options: Any) -> None:
        try:
            with options["file"].open("rb") as file:
                policy = read_policy(file)
        except OSError as error:
            raise CommandError(f"Can't read {options['file']}: {error.strerror}.") from None
        space = ensure_space(options["space"])
        load_policy(keeper(space, "policy file"), policy)
        self.stdout.write(
            f"Loaded into space {space.name}: kinds {len(policy.types)}, "
            f"checkers {len(policy.checkers)}, sources {len(policy.sources)}."
        )
