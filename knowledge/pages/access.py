"""Settings: tokens, members and spaces."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Membership
from knowledge.fields import Name, Note, Part, Strict, Subject, parse
from knowledge.pages.shell import dialog, done, filled_in, in_space, origin, page
from knowledge.reads.listing import Paging
from knowledge.services import access

_STILL = {"section": "settings", "refresh_seconds": 0}


class TokenFilters(Paging):
    subject: Subject | None = None


class Revoking(Strict):
    prefix: Name
    reason: Note = ""


class NewSpace(Strict):
    name: Part


@require_safe
@in_space
def tokens_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = parse(TokenFilters, filled_in(request.GET))
    tokens, cursor = filters.slice(access.tokens_of(actor, filters.subject))
    context = {"filters": filters, "tokens": tokens, "cursor": cursor, "now": clock.now()}
    return page(request, actor, "settings/tokens.html", **context, **_STILL)


@require_http_methods(["GET", "POST"])
@in_space
def new_token(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        return dialog(request, actor, "token")
    secret = access.issue_token(actor, parse(access.NewToken, filled_in(request.POST)))
    response = dialog(request, actor, "token_issued", token=secret, origin=origin(request))
    return trigger_client_event(response, "outdated")


@require_http_methods(["GET", "POST"])
@in_space
def revoke_token(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        return dialog(request, actor, "revoke", given=request.GET)
    form = parse(Revoking, filled_in(request.POST))
    token = access.revoke_token(actor, form.prefix, form.reason)
    return done(request, actor, f"Revoked: {token.name}")


@require_safe
@in_space
def members_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    members = Membership.objects.filter(space_id=actor.space_id, user__is_superuser=False)
    ordered = members.select_related("user").order_by("user__username")
    return page(request, actor, "settings/members.html", members=ordered, **_STILL)


@require_http_methods(["GET", "POST"])
@in_space
def edit_member(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        return dialog(request, actor, "member", given=request.GET)
    change = parse(access.Role, filled_in(request.POST))
    if secret := access.set_role(actor, change):
        link = origin(request) + reverse("link", args=[secret])
        response = dialog(request, actor, "invited", name=change.name, link=link)
        return trigger_client_event(response, "outdated")
    return done(request, actor, f"Saved: {change.name}, an existing account")


@require_safe
@in_space
def spaces_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    return page(request, actor, "settings/spaces.html", **_STILL)


@require_http_methods(["GET", "POST"])
@in_space
def new_space(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        return dialog(request, actor, "space")
    space = access.create_space(actor, parse(NewSpace, filled_in(request.POST)).name)
    return HttpResponseClientRedirect(reverse("overview", args=[space.name]))
