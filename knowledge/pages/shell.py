"""What every page of a space shares: who is asking, the frame, and how refusals are shown."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import patch_vary_headers
from django_htmx.http import reswap, retarget
from django_htmx.middleware import HtmxDetails

from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import User
from knowledge.accounts.people import as_operator, spaces_of
from knowledge.errors import RefusedError
from knowledge.models import Proposal
from knowledge.rules.addresses import Address

View = Callable[..., HttpResponse]


def in_space(view: View) -> View:
    """Call `view(request, actor, ...)` for a signed-in member of the space in the URL."""

    @wraps(view)
    def door(request: HttpRequest, space: str, **arguments: Any) -> HttpResponse:
        if not isinstance(request.user, User):
            if HtmxDetails(request):
                return HttpResponse(status=401)  # The page says so, and keeps what was typed.
            return redirect_to_login(request.get_full_path())
        try:
            response = view(request, as_operator(request.user, space), **arguments)
        except RefusedError as error:
            response = _refusal(request, error)
        patch_vary_headers(response, ["HX-Request", "HX-Target"])
        response["Cache-Control"] = "no-store"
        return response

    return door


def page(request: HttpRequest, actor: Actor, template: str, **context: Any) -> HttpResponse:
    """One template gives both the whole page and, for a refresh, only its live part."""
    assert isinstance(request.user, User)
    frame = {
        "frame": "refresh.html" if HtmxDetails(request).target == "live" else "space.html",
        "actor": actor,
        "may_decide": actor.scope >= Scope.WRITE,
        "spaces": spaces_of(request.user),
        "proposal_count": Proposal.objects.filter(space_id=actor.space_id, status="open").count,
        "live_url": request.get_full_path(),
        "refresh_seconds": 3,
    }
    return render(request, template, frame | context)


def toast(request: HttpRequest, message: str, status: int = 200, **context: Any) -> HttpResponse:
    context |= {"message": message, "failed": status >= 400}
    response = render(request, "parts/toast.html", context, status=status)
    return reswap(retarget(response, "#toasts"), "innerHTML")


def fact_url(space: str, address: Address) -> str:
    query = {name: part for name, part in address._asdict().items() if part}
    return f"{reverse('fact', args=[space])}?{urlencode(query)}"


def _refusal(request: HttpRequest, error: RefusedError) -> HttpResponse:
    message = str(error) if error.status == 422 else error.message
    if HtmxDetails(request):
        return toast(request, message, error.status)
    return render(request, "refused.html", {"message": message}, status=error.status)
