"""The routes for webhooks."""

from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Query

from checkers.models import Delivery, Webhook
from checkers.webhooks import managing, sending
from knowledge.accounts.actors import Scope
from knowledge.api.replies import reply
from knowledge.api.routing import AgentRequest, route
from knowledge.fields import Name, Strict
from knowledge.reads.listing import Paging
from knowledge.rules.times import format_instant


class WebhookView(Strict):
    name: str
    host: str
    format: str
    types: list[str]
    subject: str | None
    cursor: str
    """It has sent the feed up to here."""
    failures: int
    error: str
    secret: str = ""
    """For checking signatures. Shown only when the webhook is created."""


class Webhooks(Strict):
    items: list[WebhookView]


class DeliveryView(Strict):
    at: datetime
    message: str
    about: str
    attempt: int
    status: int | None
    error: str


class Deliveries(Strict):
    items: list[DeliveryView]
    next: str | None


@route("GET", "/webhooks", Scope.ADMIN, {200: Webhooks})
def list_webhooks(request: AgentRequest) -> HttpResponse:
    """This space's webhooks, and whether each is getting through."""
    return reply({"items": [_view(each) for each in managing.webhooks_of(request.auth)]})


@route("PUT", "/webhooks/{name}", Scope.ADMIN, {200: WebhookView})
def put_webhook(request: AgentRequest, name: Name, body: managing.WebhookSettings) -> HttpResponse:
    """Add a webhook, which starts from now; or replace its settings, and keep its place."""
    webhook, is_new = managing.put_webhook(request.auth, name, body)
    return reply(_view(webhook) | ({"secret": webhook.secret} if is_new else {}))


@route("DELETE", "/webhooks/{name}", Scope.ADMIN, {204: None})
def delete_webhook(request: AgentRequest, name: Name) -> HttpResponse:
    """Remove a webhook, with its log."""
    managing.delete_webhook(request.auth, name)
    return HttpResponse(status=204)


@route("GET", "/webhooks/{name}/deliveries", Scope.ADMIN, {200: Deliveries})
def list_deliveries(request: AgentRequest, name: Name, query: Query[Paging]) -> HttpResponse:
    """Every attempt of the last seven days, newest first."""
    log = managing.find_webhook(request.auth, name).delivery_set.order_by("-id")
    found, cursor = query.slice(log)
    return reply({"items": [_delivery_view(each) for each in found], "next": cursor})


@route("POST", "/webhooks/{name}/test", Scope.ADMIN, {200: DeliveryView}, retried=False)
def send_a_test(request: AgentRequest, name: Name) -> HttpResponse:
    """Send a message of type `test` now. If it gets through, a backoff ends."""
    return reply(_delivery_view(sending.send_test(request.auth, name)))


@route("POST", "/webhooks/{name}/skip", Scope.ADMIN, {200: WebhookView}, retried=False)
def skip_a_message(request: AgentRequest, name: Name) -> HttpResponse:
    """Give up on the message that is failing, and go on with the next."""
    sending.skip_next(request.auth, name)
    return reply(_view(managing.find_webhook(request.auth, name)))


def _view(webhook: Webhook) -> dict[str, Any]:
    progress = {"cursor": str(webhook.cursor), "failures": webhook.failures, "error": webhook.error}
    return {"name": webhook.name, **managing.shown(webhook), **progress}


def _delivery_view(delivery: Delivery) -> dict[str, Any]:
    fields = {name: getattr(delivery, name) for name in DeliveryView.model_fields}
    return fields | {"at": format_instant(delivery.at)}
