"""Settings: webhooks, and their log."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from checkers.models import Delivery
from checkers.webhooks import managing, sending
from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError
from knowledge.fields import Name, Note, Strict, parse
from knowledge.models import Event
from knowledge.pages.shell import dialog, done, filled_in, in_space, page
from knowledge.reads.listing import Paging
from knowledge.rules.addresses import SHARED


class Naming(Strict):
    name: Name
    reason: Note = ""


@require_safe
@in_space
def webhooks_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    webhooks, filters = (
        managing.webhooks_of(actor),
        parse(Paging, {"limit": 25, **filled_in(request.GET)}),
    )
    log = Delivery.objects.filter(webhook__in=webhooks).select_related("webhook").order_by("-id")
    deliveries, cursor = filters.slice(log)
    return page(
        request,
        actor,
        "settings/webhooks.html",
        section="settings",
        webhooks=[(each, managing.shown(each)) for each in webhooks],
        deliveries=deliveries,
        filters=filters,
        cursor=cursor,
    )


@require_http_methods(["GET", "POST"])
@in_space
def edit(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    existing = {each.name: each for each in managing.webhooks_of(actor)}
    if request.method == "GET":
        shown = managing.shown(managing.find_webhook(actor, name)) if name else {}
        return dialog(request, actor, "webhook", name=name, shown=shown, types=Event.Type.values)
    typed = filled_in(request.POST, but="types")
    form = parse(Naming, {"name": name or typed.pop("name", ""), "reason": typed.pop("reason", "")})
    if not name and form.name in existing:
        raise ConflictError(f"There is a webhook called {form.name} already. Choose another name.")
    # The form can't tell the shared subject from none, so a blank mustn't widen it to everyone's.
    if name and managing.find_webhook(actor, name).subject == SHARED:
        typed.setdefault("subject", SHARED)
    settings = parse(
        managing.WebhookSettings, typed | {"types": request.POST.getlist("types") or None}
    )
    webhook, is_new = managing.put_webhook(actor, form.name, settings, form.reason)
    if is_new and webhook.format == "json":
        response = dialog(request, actor, "webhook_secret", secret=webhook.secret)
        return trigger_client_event(response, "outdated")
    return done(request, actor, f"Saved: {form.name}")


@require_POST
@in_space
def send_test(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    delivery = sending.send_test(actor, name)
    return done(
        request, actor, f"Not delivered. {delivery.error}" if delivery.error else "Delivered."
    )


@require_POST
@in_space
def skip(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    sending.skip_next(actor, name)
    return done(request, actor, "Skipped one message.")


@require_http_methods(["GET", "POST"])
@in_space
def remove(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    actor.require_whole_space()
    if request.method == "GET":
        warning = "What it hasn't sent yet is never sent, and its log goes with it."
        return dialog(request, actor, "remove", name=name, warning=warning)
    form = parse(Naming, filled_in(request.POST) | {"name": name})
    managing.delete_webhook(actor, name, form.reason)
    return done(request, actor, f"Removed: {name}")
