"""The admin routes. Each calls the function that the dashboard's own page calls."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Query
from pydantic import Field, StringConstraints

from knowledge.accounts.actors import Scope
from knowledge.accounts.models import Token
from knowledge.accounts.spaces import keeper
from knowledge.accounts.tokens import PREFIX_LENGTH
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import Part, Strict, Subject
from knowledge.reads.listing import Paging
from knowledge.reads.views import deadline
from knowledge.services import access
from knowledge.store.locking import writing

Prefix = Annotated[str, StringConstraints(pattern=r"^st_[0-9a-f]{12}$")]


class TokenView(Strict):
    prefix: str
    name: str
    scope: str
    subject: str
    created_at: datetime
    last_used_at: datetime | None
    ends_at: datetime | None


class Issued(TokenView):
    token: str
    """Shown only this once."""


class Tokens(Strict):
    items: list[TokenView]
    next: str | None


class TokenQuery(Paging):
    subject: Subject | None = None


class SpaceName(Strict):
    name: Part


class Spaces(Strict):
    items: list[SpaceName]


class CreatedSpace(SpaceName):
    token: str = Field(description="An admin token of the new space, shown only this once.")


@route("GET", "/tokens", Scope.ADMIN, {200: Tokens})
def list_tokens(request: AgentRequest, query: Query[TokenQuery]) -> HttpResponse:
    """This space's tokens, newest first."""
    page, cursor = query.slice(access.tokens_of(request.auth, query.subject))
    return reply({"items": [_token_view(token) for token in page], "next": cursor})


@route("POST", "/tokens", Scope.ADMIN, {200: Issued}, retried=False)
def create_token(request: AgentRequest, body: access.NewToken) -> HttpResponse:
    secret = access.issue_token(request.auth, body)
    return reply(_token_view(Token.objects.get(prefix=secret[:PREFIX_LENGTH])) | {"token": secret})


@route("DELETE", "/tokens/{prefix}", Scope.ADMIN, {200: TokenView})
def revoke_token(request: AgentRequest, prefix: Prefix) -> HttpResponse:
    """It stops working on its next request."""
    return reply(_token_view(access.revoke_token(request.auth, prefix)))


@route("GET", "/spaces", Scope.ADMIN, {200: Spaces})
def list_spaces(request: AgentRequest) -> HttpResponse:
    """The spaces that this token reaches, which is only ever its own."""
    return reply({"items": [{"name": request.auth.space}]})


@route("POST", "/spaces", Scope.ADMIN, {200: CreatedSpace}, retried=False)
def create_space(request: AgentRequest, body: SpaceName) -> HttpResponse:
    """Make an empty space. This token doesn't reach it, so a new one is returned."""
    name = request.auth.name
    with writing():
        space = access.create_space(request.auth, body.name)
        secret = access.issue_token(keeper(space, name), access.NewToken(name=name, scope="admin"))
    return reply({"name": space.name, "token": secret})


def _token_view(token: Token) -> dict[str, Any]:
    times = ("created_at", "last_used_at", "ends_at")
    return {
        **{name: getattr(token, name) for name in ("prefix", "name", "scope", "subject")},
        **{name: deadline(getattr(token, name)) for name in times},
    }
