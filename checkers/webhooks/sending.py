"""Delivery: in order, and at least once. The cursor moves only after the receiver's 2xx."""

import secrets

import msgspec
from django.db.models import Exists, OuterRef, QuerySet
from standardwebhooks import Webhook as Signer

from checkers import outbound
from checkers.health import backoff
from checkers.interface import CheckError, SourceDownError
from checkers.models import Delivery, Webhook
from checkers.webhooks.managing import find_webhook
from checkers.webhooks.messages import Message, digest, envelope, next_message
from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError
from knowledge.models import Event
from knowledge.rules.times import SECOND, format_instant, to_datetime
from knowledge.store.ledger import open_ledger
from knowledge.store.locking import writing

TIMEOUT_SECONDS = 15
# What happens meanwhile goes into the next message, so an outage can't flood a channel.
DIGEST_GAP = 60 * SECOND

_LEASE = 2 * TIMEOUT_SECONDS * SECOND


def webhooks_with_news(now: int) -> QuerySet[Webhook]:
    news = Event.objects.filter(space=OuterRef("space"), id__gt=OuterRef("cursor"))
    return Webhook.objects.filter(Exists(news), not_before__lte=now, leased_until__lte=now)


def send_next(webhook_id: int) -> bool:
    """Return whether there may be more to send right away."""
    now, lease = clock.now(), secrets.token_hex(16)
    with writing():
        free = Webhook.objects.filter(pk=webhook_id, not_before__lte=now, leased_until__lte=now)
        free.update(lease=lease, leased_until=now + _LEASE)
    ours = Webhook.objects.filter(pk=webhook_id, lease=lease)
    if not (webhook := ours.select_related("space").first()):
        return False
    message = next_message(webhook)
    if message.body is None:
        with writing():
            ours.update(cursor=message.through, failures=0, error="", lease="", leased_until=0)
        return message.through > webhook.cursor

    delivery, pause = _post(webhook, message, webhook.failures + 1)
    if delivery.error:
        pause = max(pause, backoff(webhook.failures))
        state = {"failures": webhook.failures + 1, "error": delivery.error}
    else:
        pause = DIGEST_GAP if webhook.format == "slack" else 0
        state = {"failures": 0, "error": "", "cursor": message.through}
    with writing():
        if ours.update(**state, not_before=clock.now() + pause, lease="", leased_until=0):
            delivery.save()
    return not pause


def send_test(actor: Actor, name: str) -> Delivery:
    """If it gets through, whatever was waiting follows at once."""
    webhook, words = find_webhook(actor, name), "This is a test."
    event = {"type": "test", "at": format_instant(clock.now()), "summary": words}
    body = digest(webhook, [words]) if webhook.format == "slack" else envelope(webhook, event)
    delivery, _ = _post(webhook, Message(f"msg_{secrets.token_hex(12)}", "test", body, 0), 1)
    with writing():
        delivery.save()
        if not delivery.error:
            Webhook.objects.filter(pk=webhook.pk).update(not_before=0)
    return delivery


def skip_next(actor: Actor, name: str) -> None:
    """For a message that the receiver will never take, and that holds up the rest."""
    with open_ledger(actor) as ledger:
        webhook = find_webhook(actor, name)
        if not webhook.failures:
            raise ConflictError("Nothing is stuck any more, so nothing was skipped.")
        message = next_message(webhook)
        Webhook.objects.filter(pk=webhook.pk).update(
            cursor=message.through, failures=0, error="", not_before=0, lease="", leased_until=0
        )
        ledger.record("skip message", target=name, after=message.id)


def _post(webhook: Webhook, message: Message, attempt: int) -> tuple[Delivery, int]:
    """Also, the pause that the receiver asks for."""
    now, body = clock.now(), msgspec.json.encode(message.body)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(now // SECOND),
        "webhook-signature": Signer(webhook.secret).sign(message.id, to_datetime(now), body),
    }
    delivery = Delivery(
        webhook=webhook, at=now, message=message.id, about=message.about, attempt=attempt, error=""
    )
    try:
        response = outbound.send("POST", webhook.url, headers, body, TIMEOUT_SECONDS)
    except CheckError as error:
        delivery.error = str(error)
        return delivery, 0
    delivery.status = response.status
    if 200 <= response.status < 300:
        return delivery, 0
    delivery.error = f"The receiver answered with status {response.status}."
    refusal = outbound.refusal(response)
    return delivery, refusal.retry_after if isinstance(refusal, SourceDownError) else 0
