"""The routes for kinds."""

from typing import Any

from django.http import HttpResponse

from knowledge.accounts.actors import Scope
from knowledge.api import schemas
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import Name
from knowledge.reads.chances import suggestion_for
from knowledge.requests import KindSettings
from knowledge.rules.kinds import Kind
from knowledge.rules.times import SECOND, format_duration
from knowledge.services import policy
from knowledge.store.catalog import current_catalog


@route("GET", "/kinds", Scope.READ, {200: schemas.Kinds})
def list_kinds(request: AgentRequest) -> HttpResponse:
    """This space's kinds, with every default worked out."""
    kinds = current_catalog(request.auth.space_id).kinds
    return reply({"items": [_kind_view(name, kind) for name, kind in kinds.items()]})


@route("PUT", "/kinds/{name}", Scope.ADMIN, {200: schemas.Kind})
def put_kind(request: AgentRequest, name: Name, body: KindSettings) -> HttpResponse:
    """Add a kind, or replace all its settings. They apply at once to existing facts."""
    return reply(_kind_view(name, policy.put_kind(request.auth, name, body)))


@route("POST", "/kinds/{name}/preview", Scope.ADMIN, {200: schemas.Preview}, retried=False)
def preview_kind(request: AgentRequest, name: Name, body: KindSettings) -> HttpResponse:
    """What these settings would turn stale or put out. Nothing is saved."""
    effects, complete = policy.preview_kind(request.auth, name, body)
    return reply({"effects": [each.as_json() for each in effects], "complete": complete})


@route("GET", "/kinds/{name}/lifetime", Scope.ADMIN, {200: schemas.Lifetime})
def read_lifetime(request: AgentRequest, name: Name) -> HttpResponse:
    """How long this kind's facts really stay true, and the thresholds that this suggests."""
    request.auth.require_whole_space()
    current_catalog(request.auth.space_id).require_kind(name)
    if not (found := suggestion_for(request.auth.space_id, name)):
        return reply({"suggestion": None})
    points = zip(*(each[::10].tolist() for each in found.curve), strict=True)
    suggestion = {
        "fresh_for": format_duration(found.fresh_for),
        "expire_after": format_duration(found.expire_after),
        "evidence": found.evidence,
        "curve": [{"age_seconds": age / SECOND, "still_right": share} for age, share in points],
    }
    return reply({"suggestion": suggestion})


def _kind_view(name: str, kind: Kind) -> dict[str, Any]:
    return {
        "name": name,
        **{setting: format_duration(span) for setting, span in kind.present._asdict().items()},
        "absent_for": format_duration(kind.absent.fresh_for),
        "absent_values": list(kind.absences.values()),
        "strict": kind.strict,
        "pinned": kind.pinned,
        "checker": kind.checker or None,
        "learn": kind.learns
        and dict(zip(("min", "max"), map(format_duration, kind.learns), strict=True)),
    }
