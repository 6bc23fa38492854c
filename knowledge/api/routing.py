"""What every route shares: the token, strict parameters, and idempotency keys."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints

from django.http import HttpRequest, HttpResponse, QueryDict
from ninja import Router
from ninja.parser import Parser
from ninja.security import HttpBearer

from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.rate_limits import count_request
from knowledge.accounts.tokens import authenticate
from knowledge.api.schemas import Problem
from knowledge.bodies import parse_json
from knowledge.errors import InvalidError, unknown
from knowledge.services.outcomes import Attempt
from knowledge.services.uses import note_token

# One for all, since ninja can't share a path between routers.
router = Router()

_IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "Any unique text. Repeating a request with its key adds nothing.",
    "schema": {"type": "string"},
}


class AgentRequest(HttpRequest):
    auth: Actor


def admit(authorization: str) -> Actor:
    """The agent behind a request, which is counted against its token."""
    actor = authenticate(authorization)
    note_token(actor)
    count_request(actor)
    return actor


class Bearer(HttpBearer):
    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope

    def __call__(self, request: HttpRequest) -> Actor:
        return self.authenticate(request, request.META.get("HTTP_AUTHORIZATION", ""))

    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        actor = admit(token)
        actor.require(self._scope)
        return actor


class ExactJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return parse_json(request.body)


def route[Handler: Callable[..., HttpResponse]](
    method: str,
    path: str,
    scope: Scope,
    replies: dict[int, Any],
    *,
    retried: bool = True,
    **options: Any,
) -> Callable[[Handler], Handler]:
    """Add a route. Its query parameters are the fields of its `query` argument, and no others.

    `retried` says whether a POST honours an Idempotency-Key.
    """

    def add(handler: Handler) -> Handler:
        query = get_type_hints(handler).get("query")
        allowed = list(query.model_fields) if query else []

        @wraps(handler)
        def strict(request: HttpRequest, **arguments: Any) -> HttpResponse:
            require_known(request.GET, allowed)
            return handler(request, **arguments)

        refusals = frozenset({401, 403, 404, 422, 429} | (set() if method == "GET" else {409, 413}))
        router.add_api_operation(
            path,
            [method],
            strict,
            auth=Bearer(scope),
            tags=[f"Scope: {scope.name.lower()}"],
            response={**replies, refusals: Problem},
            openapi_extra={"parameters": [_IDEMPOTENCY_KEY]}
            if method == "POST" and retried
            else None,
            **{"operation_id": handler.__name__, **options},
        )
        return handler

    return add


def require_known(parameters: QueryDict, allowed: list[str]) -> None:
    for name, values in parameters.lists():
        if name not in allowed:
            raise InvalidError(unknown("parameter", name, allowed), name[:100])
        if len(values) > 1:
            raise InvalidError("Give this parameter once.", name)


def attempt_of(request: HttpRequest) -> Attempt | None:
    return Attempt.of(request.META.get("HTTP_IDEMPOTENCY_KEY"), request.path, request.body)
