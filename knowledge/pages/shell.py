"""What every page of a space shares: who is asking, the frame, dialogs, toasts and refusals."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import DisallowedRedirect
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import patch_vary_headers
from django.utils.encoding import uri_to_iri
from django_htmx.http import reswap, retarget, trigger_client_event
from django_htmx.middleware import HtmxDetails

from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import User
from knowledge.accounts.people import as_operator, spaces_of
from knowledge.errors import ConflictError, RefusedError
from knowledge.models import Proposal
from knowledge.rules.addresses import Address
from knowledge.services.decisions import MovedError

View = Callable[..., HttpResponse]


def in_space(view: View) -> View:
    """Call `view(request, actor, ...)` for a signed-in member of the space in the URL."""

    @wraps(view)
    def door(request: HttpRequest, space: str, **arguments: Any) -> HttpResponse:
        if not isinstance(request.user, User):
            if HtmxDetails(request):
                return HttpResponse(status=401)  # The page says so, and keeps what was typed.
            return _to_sign_in(request)
        try:
            response = view(request, as_operator(request.user, space), **arguments)
        except RefusedError as error:
            response = refusal(request, error)
        patch_vary_headers(response, ["HX-Request", "HX-Target"])
        response["Cache-Control"] = "no-store"
        return response

    return door


def filled_in(fields: QueryDict, but: str = "") -> dict[str, Any]:
    """A form sends its empty fields too."""
    return {name: text for name, text in fields.dict().items() if text and name != but}


def page(request: HttpRequest, actor: Actor, template: str, **context: Any) -> HttpResponse:
    """One template gives both the whole page and, for a refresh, only its live part."""
    assert isinstance(request.user, User)
    frame = {
        "frame": "refresh.html" if HtmxDetails(request).target == "div#live" else "space.html",
        "actor": actor,
        "may_decide": actor.scope >= Scope.WRITE,
        "is_admin": actor.scope >= Scope.ADMIN,
        "spaces": spaces_of(request.user),
        "proposal_count": Proposal.objects.filter(space_id=actor.space_id, status="open").count,
        "live_url": request.get_full_path(),
        "refresh_seconds": 3,
    }
    return render(request, template, frame | context)


def keeping_rows(request: HttpRequest, rows: list[Any]) -> str:
    """A URL whose refresh shows these rows again, so that none moves from under the cursor."""
    query = request.GET.copy()
    query["rows"] = ".".join(map(str, rows))
    return f"{request.path}?{query.urlencode(safe=':')}"


def dialog(request: HttpRequest, actor: Actor, name: str, /, **context: Any) -> HttpResponse:
    return render(request, f"dialogs/{name}.html", {"actor": actor, **context})


def done(request: HttpRequest, actor: Actor, message: str, undo: int | None = None) -> HttpResponse:
    """A toast; and the page closes its dialog and refreshes."""
    context = {"actor": actor, "message": message, "operation_id": undo}
    response = render(request, "parts/toast.html", context)
    return trigger_client_event(reswap(retarget(response, "#toasts"), "innerHTML"), "changed")


def origin(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def fact_url(space: str, address: Address) -> str:
    query = {name: part for name, part in address._asdict().items() if part}
    return f"{reverse('fact', args=[space])}?{urlencode(query)}"


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    try:
        # Percent-encoded twice, the longest address would be more than a redirect may hold.
        return redirect_to_login(uri_to_iri(request.get_full_path()))
    except DisallowedRedirect:
        return redirect_to_login(request.path)


def refusal(request: HttpRequest, error: RefusedError) -> HttpResponse:
    named = error.status == 422 and error.field
    context = {
        "message": f"{error.field.replace('_', ' ').capitalize()}: " * bool(named) + error.message,
        "moved": error.reading if isinstance(error, MovedError) else None,
        "failed": True,
    }
    htmx = HtmxDetails(request)
    if not htmx:
        return render(request, "refused.html", context, status=error.status)
    # Inside a dialog only the message is swapped, so all that was typed stays.
    in_dialog = htmx.source == "form#dialog-form"
    template, target = ("dialog_error", "#dialog-error") if in_dialog else ("toast", "#toasts")
    response = render(request, f"parts/{template}.html", context, status=error.status)
    if isinstance(error, ConflictError):
        trigger_client_event(response, "outdated")
    return reswap(retarget(response, target), "innerHTML")
