"""Adding, changing and removing webhooks."""

import base64
import secrets
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from checkers.endpoints import require_web
from checkers.models import Webhook
from knowledge.accounts.actors import Actor
from knowledge.errors import InvalidError, NotFoundError, unknown
from knowledge.fields import Note, Strict, Subject
from knowledge.models import Event
from knowledge.reads.feed import newest_id
from knowledge.store.ledger import open_ledger

MAX_WEBHOOKS = 20
# People want to hear of trouble, and not of every change.
FOR_PEOPLE = [each for each in Event.Type.values if each not in ("changed", "retracted")]


class WebhookSettings(Strict):
    url: Note | None = None
    """Left out, an existing webhook keeps its URL. Replies show only its host."""
    format: Literal["json", "slack"] = "json"
    types: Annotated[list[Event.Type], Field(min_length=1, max_length=50)] | None = None
    """Left out: all for json, and all but changed and retracted for slack."""
    subject: Subject | None = None
    """Only this subject's events and the shared ones. Left out, every subject's."""

    @field_validator("url")
    @classmethod
    def _is_web(cls, url: str | None) -> str | None:
        if url is None:
            return None
        remedy = "Leave credentials out of the URL. Each message is signed instead."
        require_web(url.strip(), if_it_has_credentials=remedy)
        return url.strip()


def webhooks_of(actor: Actor) -> list[Webhook]:
    actor.require_whole_space()
    return list(Webhook.objects.filter(space_id=actor.space_id).order_by("name"))


def find_webhook(actor: Actor, name: str) -> Webhook:
    webhooks = {each.name: each for each in webhooks_of(actor)}
    if name not in webhooks:
        raise NotFoundError(unknown("webhook", name, webhooks))
    return webhooks[name]


def shown(webhook: Webhook) -> dict[str, Any]:
    """Without the rest of the URL, which for Slack is the whole secret."""
    return {
        "host": urlsplit(webhook.url).netloc,
        "format": webhook.format,
        "types": webhook.types,
        "subject": webhook.subject,
    }


def put_webhook(
    actor: Actor, name: str, settings: WebhookSettings, reason: str = ""
) -> tuple[Webhook, bool]:
    """Also, whether it is new. A new one starts from now, and a changed one keeps its place."""
    actor.require_whole_space()
    with open_ledger(actor) as ledger:
        others = {each.name: each for each in webhooks_of(actor)}
        existing = others.pop(name, None)
        if len(others) >= MAX_WEBHOOKS:
            raise InvalidError(f"A space has at most {MAX_WEBHOOKS} webhooks. Remove one first.")
        if not (existing or settings.url):
            raise InvalidError("A new webhook needs this.", "url")
        before = shown(existing) if existing else None
        webhook = existing or Webhook(
            space_id=actor.space_id,
            name=name,
            secret="whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
            stream=secrets.token_hex(8),
            cursor=newest_id(actor.space_id),
        )
        usual = FOR_PEOPLE if settings.format == "slack" else Event.Type.values
        webhook.url = settings.url or webhook.url
        webhook.format, webhook.subject = settings.format, settings.subject
        webhook.types = [each for each in Event.Type.values if each in (settings.types or usual)]
        webhook.not_before = 0
        # Not the cursor, which a worker may be moving.
        changed = ["url", "format", "subject", "types", "not_before"]
        webhook.save(update_fields=changed if existing else None)
        ledger.record(
            "set webhook", target=name, before=before, after=shown(webhook), reason=reason
        )
    return webhook, existing is None


def delete_webhook(actor: Actor, name: str, reason: str = "") -> None:
    with open_ledger(actor) as ledger:
        webhook = find_webhook(actor, name)
        ledger.record("delete webhook", target=name, before=shown(webhook), reason=reason)
        webhook.delete()
