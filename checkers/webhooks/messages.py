"""What a webhook sends next, in each format."""

import re
from typing import Any, NamedTuple

from django.conf import settings
from django.urls import reverse

from checkers.models import Webhook
from knowledge.reads.feed import Audience, events_after
from knowledge.rules.addresses import SHARED
from knowledge.rules.values import Json

EVENTS_IN_A_DIGEST = 500
LINES_IN_A_DIGEST = 10

_LONGEST_LINE = 600
# Slack's escapes. The joiner keeps "@channel" as text in the tools that copy Slack's format.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u2060"}


class Message(NamedTuple):
    id: str
    about: str
    body: Json | None  # None if there is nothing to say of this stretch.
    through: int  # Where the cursor goes once it is sent.


def audience_of(webhook: Webhook) -> Audience:
    subjects = None if webhook.subject is None else sorted({SHARED, webhook.subject})
    return Audience(webhook.space_id, subjects, webhook.types)


def next_message(webhook: Webhook) -> Message:
    is_digest = webhook.format == "slack"
    found = events_after(
        audience_of(webhook), webhook.cursor, EVENTS_IN_A_DIGEST if is_digest else 1
    )
    events = [each for each in found.items if not (is_digest and _is_a_flap(each))]
    if not events:
        return Message("", "", None, found.next)
    first = events[0]
    about = first["type"] if len(events) == 1 else f"{len(events)} events"
    message_id = f"msg_{webhook.stream}_{first['id']}"
    if is_digest:
        body = digest(webhook, [each["summary"] for each in events])
        return Message(f"{message_id}_{events[-1]['id']}", about, body, found.next)
    return Message(message_id, about, envelope(webhook, first), found.next)


def envelope(webhook: Webhook, event: dict[str, Any]) -> Json:
    data = {"space": webhook.space.name, **event}
    return {"type": event["type"], "timestamp": event["at"], "data": data}


def digest(webhook: Webhook, summaries: list[str]) -> Json:
    lines = [line[:_LONGEST_LINE] for line in summaries[:LINES_IN_A_DIGEST]]
    if more := len(summaries) - len(lines):
        lines.append(f"And {more} more.")
    text = re.sub("[&<>@]", lambda match: _ESCAPES[match[0]], "\n".join(lines))
    space = webhook.space.name
    link = f"\n{settings.PUBLIC_URL}{reverse('overview', args=[space])}"
    return {
        "text": f"Stilltrue, space {space}:\n{text}{link if settings.PUBLIC_URL else ''}",
        "mrkdwn": False,
        "unfurl_links": False,
    }


def _is_a_flap(event: Json) -> bool:
    """People are told once that a value flaps, and not of each turn that it takes."""
    return event.get("flapping", False) and event["type"] in (
        "changed",
        "answer.out",
        "answer.back",
    )
