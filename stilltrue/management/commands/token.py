from typing import Any

from django.core.management import CommandParser

from knowledge import clock
from knowledge.accounts.models import Space, Token
from knowledge.accounts.spaces import ensure_space, keeper
from knowledge.accounts.tokens import PREFIX_LENGTH
from knowledge.errors import NotFoundError
from knowledge.fields import parse
from knowledge.rules.times import format_instant
from knowledge.services import access
from stilltrue.management.base import COMMAND_LINE, StoreCommand, add_agent_options, highest_scope


class Command(StoreCommand):
    help = "Create, list or revoke agents' tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token; it is shown only this once")
        create.add_argument("name")
        add_agent_options(create)
        actions.add_parser("list")
        actions.add_parser("revoke").add_argument("prefix", help="as shown by `token list`")

    def run(self, **options: Any) -> None:
        if options["action"] == "create":
            scope = highest_scope(options["scopes"]).name.lower()
            given = {"name": options["name"], "subject": options["subject"], "scope": scope}
            new = parse(access.NewToken, given)
            actor = keeper(ensure_space(options["space"]), COMMAND_LINE)
            self.stdout.write(access.issue_token(actor, new))
        elif options["action"] == "revoke":
            space = Space.objects.filter(token__prefix=options["prefix"][:PREFIX_LENGTH]).first()
            if space is None:
                raise NotFoundError("There is no token with that prefix. See: token list")
            access.revoke_token(keeper(space, COMMAND_LINE), options["prefix"])
            self.stdout.write("The token is revoked.")
        else:
            working = Token.objects.exclude(ends_at__lte=clock.now()).exclude(digest="")
            self.stdout.write("PREFIX\tNAME\tSPACE\tSCOPE\tSUBJECT\tLAST USED")
            for token in working.select_related("space").order_by("id"):
                used = format_instant(token.last_used_at) if token.last_used_at else "never"
                fields = [token.prefix, token.name, token.space.name, token.scope, token.subject]
                self.stdout.write("\t".join([*fields, used]))
