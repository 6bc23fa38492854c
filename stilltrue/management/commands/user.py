import getpass
import sys
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from knowledge.accounts import people
from knowledge.accounts.models import Membership
from knowledge.accounts.spaces import ensure_space, keeper
from knowledge.services import access
from stilltrue.management.base import COMMAND_LINE, StoreCommand, add_space_option


class Command(StoreCommand):
    help = "Add operators, give them roles, or print a one-time sign-in link."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name, purpose in [
            ("create", "add a user; asks for the password, or reads it from standard input"),
            ("grant", "give an existing user a role in a space"),
        ]:
            action = actions.add_parser(name, help=purpose)
            action.add_argument("name")
            add_space_option(action)
            action.add_argument("--role", choices=Membership.Role.values, default="operator")
        link = actions.add_parser("link", help="print a link that signs a user in once")
        link.add_argument("name", nargs="?", default=people.OWNER)
        link.add_argument("--port", type=int, default=8000, help="unless STILLTRUE_URL is set")

    def run(self, **options: Any) -> None:
        name = options["name"]
        if options["action"] == "link":
            url = settings.PUBLIC_URL or f"http://127.0.0.1:{options['port']}"
            self.stdout.write(f"{url}/login/{people.issue_link(people.find_user(name))}/")
            return
        space, role = ensure_space(options["space"]), options["role"]
        if options["action"] == "create":
            people.create_user(name, _password())
        change = access.Role(name=people.find_user(name).username, role=role)
        access.set_role(keeper(space, COMMAND_LINE), change)
        self.stdout.write(f"{name} has the role {role} in space {space.name}.")


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass()
    if password != getpass.getpass("Again: "):
        raise CommandError("The two passwords differ.")
    return password
