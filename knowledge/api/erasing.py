"""The route that erases."""

from django.http import HttpResponse
from pydantic import StrictBool

from knowledge.accounts.actors import Scope
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.erasing import service
from knowledge.erasing.target import Target
from knowledge.fields import Strict
from knowledge.requests import Place


class Erasing(Target):
    confirm: StrictBool = False
    """Without it, this is a preview and nothing changes."""


class Erasure(Strict):
    erased: bool
    counts: dict[str, int]
    answers: list[Place]
    """In a preview, the first 20 of the answers that would go because they rest on it."""
    notices: list[str]


@route("POST", "/erase", Scope.ADMIN, {200: Erasure}, retried=False)
def erase(request: AgentRequest, body: Erasing) -> HttpResponse:
    """Destroy a fact, an entity, a subject or this space, and every answer derived from it."""
    found = (service.erase if body.confirm else service.preview)(request.auth, body)
    return reply(
        {
            "erased": body.confirm,
            "counts": found.counts,
            "answers": [address._asdict() for address in found.answers],
            "notices": [found.notice] if found.notice else [],
        }
    )
