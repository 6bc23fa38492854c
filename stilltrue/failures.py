"""The reply to an exception that no view caught."""

import logging
import sys

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views import defaults
from django_htmx.middleware import HtmxDetails

from knowledge import outages
from knowledge.api.replies import unavailable
from knowledge.errors import UnavailableError
from knowledge.pages.shell import refusal

logger = logging.getLogger(__name__)


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if error is None or not outages.is_outage(error):
        logger.error("A request failed", exc_info=error)
        return defaults.server_error(request)
    words = outages.report(error)
    if request.path.startswith("/api/"):
        return unavailable(words)
    # What was pressed gets a message. A refresh leaves the page as it is, under its banner.
    if request.method == "POST" and HtmxDetails(request):
        response = refusal(request, UnavailableError(words))
    else:
        response = render(request, "503.html", {"message": words}, status=503)
    response["Retry-After"] = outages.RETRY_AFTER_SECONDS
    return response
