"""Showing readings, values and times on a page."""

import json
from typing import Any

import msgspec
from django import template
from django.templatetags.static import static
from django.utils.html import format_html

from knowledge import clock
from knowledge.accounts.actors import Actor
from knowledge.models import Observation
from knowledge.pages.differences import differences
from knowledge.pages.shell import fact_url
from knowledge.reads.history import Event
from knowledge.reads.listing import MOST_COUNTED
from knowledge.rules import sentences, times
from knowledge.rules.addresses import Address
from knowledge.rules.reading import Culprit, Reading
from knowledge.rules.runs import Voice

PREVIEW_LENGTH = 240

_VERBS = {
    "refute": "Refuted",
    "retract": "Retracted",
    "restore": "Restored",
    "pin": "Pinned",
    "unpin": "Unpinned",
}

register = template.Library()
register.filter("evidence", sentences.evidence_in_words)
register.filter("chance", sentences.chance_in_words)
register.filter("duration", times.format_duration)
register.filter("iso", times.format_instant)
register.filter("label", sentences.label)


@register.filter
def page_of(address: Address, actor: Actor) -> str:
    return fact_url(actor.space, address)


@register.filter
def condition(reading: Reading) -> str:
    """The one word that a row leads with."""
    if reading.because:
        return "out"
    return "pinned" if reading.held.pinned else reading.state


@register.filter
def first_cause(reading: Reading) -> str:
    return sentences.causes(reading, named=1)


@register.filter
def happened(culprit: Culprit, at: int | None = None) -> str:
    return sentences.what_happened(culprit, clock.now() if at is None else at)


@register.filter
def compared_with(value: str, earlier: str) -> list[tuple[str, str]]:
    return differences(in_full(earlier), in_full(value))


@register.filter
def setting(stored: Any) -> str:
    """A setting as the audit log keeps it."""
    if isinstance(stored, dict):
        return ", ".join(
            f"{name.replace('_', ' ')} {setting(part)}" for name, part in stored.items()
        )
    return (
        "none"
        if stored in (None, "")
        else stored
        if isinstance(stored, str)
        else json.dumps(stored)
    )


@register.filter
def share_of(count: int, total: int) -> str:
    """Never 100% or 0% unless it is exactly so."""
    return f"{min(max(round(100 * count / total), int(count > 0)), 100 - (count < total))}%"


@register.filter
def verb(event: Event) -> str:
    if event.first or event.changed:
        return "Saved" if event.first else "Changed"
    if event.undone and event.observation.corrects:
        return "Changed"
    return _VERBS.get(event.observation.type, "Confirmed")


@register.filter
def writer(seen: Observation | Voice) -> str:
    named = seen.source != f"{seen.role}:{seen.actor}"
    return f"{seen.role} {seen.actor}" + (f", from {seen.source}" if named else "")


@register.filter
def is_text(value: str) -> bool:
    return value.startswith('"')


@register.filter
def in_full(value: str) -> str:
    return str(json.loads(value)) if is_text(value) else msgspec.json.format(value)


@register.filter
def preview(value: str) -> str:
    text = (
        "none found"
        if value == "null"
        else str(json.loads(value) or value)
        if is_text(value)
        else value
    )
    return text if len(text) <= PREVIEW_LENGTH else text[:PREVIEW_LENGTH] + "…"


@register.filter
def ever(instant: int | None) -> bool:
    return instant is not None and instant < times.NEVER


@register.filter
def relative(instant: int) -> str:
    if instant >= times.NEVER:
        return "never"
    elapsed = clock.now() - instant
    words = times.ago(elapsed) if elapsed >= 0 else f"in {times.span_in_words(-elapsed)}"
    return format_html('<time datetime="{}">{}</time>', times.format_instant(instant), words)


@register.filter
def elapsed(since: int) -> str:
    return times.span_in_words(clock.now() - since)


@register.filter
def clock_time(instant: int) -> str:
    """The time of day alone, if it is near."""
    return absolute(instant, "clock" if abs(instant - clock.now()) < 12 * times.HOUR else "")


@register.filter
def absolute(instant: int, style: str = "") -> str:
    """In UTC, until a script puts it in the viewer's zone."""
    utc = times.to_datetime(instant).strftime("%Y-%m-%d %H:%M:%S UTC")
    return format_html(
        '<time datetime="{}" data-local="{}">{}</time>', times.format_instant(instant), style, utc
    )


@register.simple_tag
def bar(reading: Reading, at: int | None = None) -> str:
    """With what `bars.js` needs to keep it fading, unless it is shown as of a time."""
    half_life = reading.half_life if at is None else times.NEVER
    return format_html(
        '<span class="bar {}" title="Freshness">'
        '<progress aria-label="Freshness" value="{}" data-freshness="{}" '
        'data-half-life="{}" data-at="{}"></progress><span class="percent">{}%</span></span>',
        condition(reading),
        f"{reading.freshness:.4f}",
        f"{reading.freshness:.6f}",
        half_life // 1000 if half_life < times.NEVER else "Infinity",
        reading.at,
        round(reading.freshness * 100),
    )


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"></use></svg>',
        static("icons.svg"),
        name,
    )


@register.filter
def thousands(number: Any) -> str:
    return f"{number:,}"


@register.filter
def counted(number: int) -> str:
    return f"{MOST_COUNTED:,}+" if number > MOST_COUNTED else f"{number:,}"
