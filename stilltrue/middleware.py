from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from knowledge.api.replies import problem
from stilltrue.monitoring import probes

Handler = Callable[[HttpRequest], HttpResponse]

_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def name_the_route(get_response: Handler) -> Handler:
    """For the metrics and the log, which take a template and never a path."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if visit := request.META.get("stilltrue.visit"):
            if match := request.resolver_match:
                visit.route = "/" + match.route.removeprefix("^")
                if response.status_code < 300:  # Until then, it is whatever somebody typed.
                    visit.space = match.kwargs.get("space")
            elif request.path.startswith(settings.STATIC_URL):
                visit.route = settings.STATIC_URL
        return response

    return middleware


def probes_first(get_response: Handler) -> Handler:
    """They come with any Host, such as a container's address, and make no use of it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if view := probes.VIEWS.get(request.path):
            return view(request)
        return get_response(request)

    return middleware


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
