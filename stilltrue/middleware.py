from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from knowledge.api.replies import problem

Handler = Callable[[HttpRequest], HttpResponse]

_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    """No inline script or style runs, so a stored value can't become either."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = _POLICY
        return response

    return middleware


def wrong_method_as_problem(get_response: Handler) -> Handler:
    """Ninja answers a wrong method in plain text, before any of its error handlers."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 405 and request.path.startswith("/api/"):
            allowed = response["Allow"]
            response = problem(405, f"This route takes {allowed}.")
            response["Allow"] = allowed
        return response

    return middleware
