from typing import Any, get_args

from django.core.management import CommandError, CommandParser

from knowledge.accounts.spaces import DEFAULT_SPACE
from knowledge.erasing import scrubbing, service
from knowledge.erasing.target import Target, What
from knowledge.fields import parse
from stilltrue.management.base import StoreCommand
from stilltrue.management.transfer import at_the_console, existing_space


class Command(StoreCommand):
    help = "Destroy a fact, an entity, a subject or a space, and every answer derived from it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("what", choices=get_args(What))
        parser.add_argument("--entity")
        parser.add_argument("--key")
        parser.add_argument("--subject", help="left out, a fact or an entity is the shared one")
        parser.add_argument("--space", help=f"{DEFAULT_SPACE}, unless it is what is erased")
        parser.add_argument("--yes", action="store_true", help="without it, only a preview")

    def run(self, **options: Any) -> None:
        given = {name: options[name] for name in Target.model_fields if options[name] is not None}
        if "" in given.values():  # An unset shell variable mustn't choose something else.
            raise CommandError("An option is empty. Give it a value, or leave it out.")
        space = given.get("space", DEFAULT_SPACE)
        if options["what"] != "space":
            given.pop("space", None)
        target, actor = parse(Target, given), at_the_console(existing_space(space))
        if options["yes"]:
            erased = service.erase(actor, target)
            said = f"Erased: {_in_words(erased)}. {erased.notice}".strip()
            if scrubbing.is_owed() and erased.notice:
                raise CommandError(said)
            self.stdout.write(said)
            return
        found = service.preview(actor, target)
        self.stdout.write(f"This would erase: {_in_words(found)}.")
        for address in found.answers:
            self.stdout.write(f"  Derived from it: {address}")
        if more := found.counts["derived_answers"] - len(found.answers):
            self.stdout.write(f"  And {more:,} more.")
        self.stdout.write(found.notice)
        self.stdout.write("Nothing was changed. Add --yes to erase it, which can't be undone.")


def _in_words(erasure: service.Erasure) -> str:
    return ", ".join(erasure.tallies) or "an empty space"
