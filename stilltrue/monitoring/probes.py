"""`/healthz`, `/readyz` and `/metrics`."""

import hmac
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from knowledge.api.replies import problem, reply, unavailable
from stilltrue.guarded_sqlite3.files import files
from stilltrue.monitoring import scraping
from stilltrue.monitoring.pulse import FILES_GONE, pulse


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """It fails only where a restart would help, which it wouldn't with PostgreSQL away."""
    return reply({"status": "ok"}) if files.are_in_place() else unavailable(FILES_GONE)


@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    fault = pulse.fault
    return unavailable(fault) if fault else reply({"status": "ok"})


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    """They span all spaces and must outlast the database, so no space's token opens them."""
    if not settings.METRICS_TOKEN:
        return problem(404, "Metrics are off. Set STILLTRUE_METRICS_TOKEN to turn them on.")
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    is_right = hmac.compare_digest(given.strip().encode(), settings.METRICS_TOKEN.encode())
    if scheme.lower() != "bearer" or not is_right:
        return problem(401, "Send STILLTRUE_METRICS_TOKEN as 'Authorization: Bearer TOKEN'.")
    headers = {"Content-Type": scraping.CONTENT_TYPE, "Cache-Control": "no-store"}
    return HttpResponse(scraping.scrape(), headers=headers)


VIEWS: dict[str, Callable[[HttpRequest], HttpResponse]] = {
    "/healthz": health,
    "/readyz": readiness,
    "/metrics": metrics,
}
