from typing import Any

from django.core.management import CommandParser

from knowledge.accounts import tokens
from knowledge.accounts.actors import Scope
from knowledge.accounts.models import Token
from knowledge.accounts.spaces import ensure_space
from knowledge.errors import InvalidError, unknown
from knowledge.fields import Part, Strict, Subject, parse
from knowledge.rules.times import format_instant
from stilltrue.management.base import StoreCommand, add_space_option


class NewToken(Strict):
    name: Part
    subject: Subject


class Command(StoreCommand):
    help = "Create, list or revoke agents' tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token; it is shown only this once")
        create.add_argument("name")
        add_space_option(create)
        create.add_argument("--subject", default="", help="bind it to one end user or project")
        create.add_argument("--scopes", default="read,write", help="of read, write, pin, admin")
        actions.add_parser("list")
        actions.add_parser("revoke").add_argument("prefix", help="as shown by `token list`")

    def run(self, **options: Any) -> None:
        if options["action"] == "create":
            new = parse(NewToken, {"name": options["name"], "subject": options["subject"]})
            scope = max(map(_scope, options["scopes"].split(",")))
            space = ensure_space(options["space"])
            self.stdout.write(tokens.create_token(space, new.name, scope, new.subject))
        elif options["action"] == "revoke":
            tokens.revoke_token(options["prefix"])
            self.stdout.write("The token is revoked.")
        else:
            self.stdout.write("PREFIX\tNAME\tSPACE\tSCOPE\tSUBJECT\tLAST READ")
            for token in Token.objects.filter(ends_at=None).select_related("space").order_by("id"):
                used = format_instant(token.last_used_at) if token.last_used_at else "never"
                fields = [token.prefix, token.name, token.space.name, token.scope, token.subject]
                self.stdout.write("\t".join([*fields, used]))


def _scope(name: str) -> Scope:
    if name.strip().upper() not in Scope.__members__:
        raise InvalidError(unknown("scope", name, [scope.name.lower() for scope in Scope]))
    return Scope[name.strip().upper()]
