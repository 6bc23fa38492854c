"""JSON replies, and RFC 9457 problem documents."""

import logging
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from ninja.errors import HttpError, ValidationError

from knowledge import outages
from knowledge.bodies import TOO_LARGE
from knowledge.errors import InvalidError, RefusedError, TooLargeError, TooManyRequestsError
from knowledge.fields import problems

logger = logging.getLogger(__name__)


def reply(data: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    # A cached copy would go on saying "fresh".
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(
        msgspec.json.encode(data), status=status, content_type=content_type, headers=headers
    )


def problem(status: int, detail: str, causes: Sequence[RefusedError] = ()) -> HttpResponse:
    document = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
        "errors": [{"field": cause.field, "message": cause.message} for cause in causes],
    }
    response = reply(document, status, "application/problem+json")
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def unavailable(detail: str) -> HttpResponse:
    response = problem(503, detail)
    response["Retry-After"] = outages.RETRY_AFTER_SECONDS
    return response


def refusal(*causes: RefusedError) -> HttpResponse:
    response = problem(causes[0].status, " ".join(map(str, causes)), causes)
    if isinstance(causes[0], TooManyRequestsError):
        response["Retry-After"] = causes[0].retry_after
    return response


def explain(request: HttpRequest, error: Exception) -> HttpResponse:
    """The problem document for anything that a route raises."""
    match error:
        case RefusedError():
            return refusal(error)
        case ValidationError():
            return refusal(*problems(map(_from_the_top, error.errors)))
        case HttpError(__cause__=RefusedError() as cause):
            return refusal(cause)
        case RequestDataTooBig():
            return refusal(TooLargeError(TOO_LARGE))
        case SuspiciousOperation():
            return refusal(InvalidError("The request has too many parameters."))
    if outages.is_outage(error):
        return unavailable(outages.report(error))
    logger.error("A request failed", exc_info=error)
    return problem(500, "Stilltrue failed; the cause is in its log.")


def _from_the_top(error: dict[str, Any]) -> dict[str, Any]:
    """Drop what ninja puts before a field's name: where it came from, and our argument's name."""
    where, *steps = error["loc"]
    if where == "body":
        steps = steps[1:] or ([where] if error["type"] != "value_error" else [])
    return error | {"loc": steps}
