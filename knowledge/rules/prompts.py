"""The lines of a packed prompt, in each style."""

from datetime import tzinfo
from typing import Literal

from knowledge.rules.reading import Reading
from knowledge.rules.sentences import (
    age_in_words,
    causes,
    label,
    one_line,
    sentence,
    value_in_words,
)
from knowledge.rules.times import ago, to_datetime

Style = Literal["text", "voice"]

NOTHING_KNOWN: dict[Style, str] = {
    "text": "Nothing current is known about this.",
    "voice": "I don't know that.",
}


def opening(style: Style, now: int, zone: tzinfo) -> str:
    local = to_datetime(now).astimezone(zone)
    if style == "voice":
        return f"It is {local:%H:%M} on {local:%A}, {local.day} {local:%B %Y}."
    return f"Current time: {local:%A %Y-%m-%d %H:%M} ({zone})."


def line(style: Style, reading: Reading) -> str:
    """What is out gets its name and its cause, and never its last value."""
    if style == "voice":
        return _spoken(reading)
    if reading.because:
        return f"- {label(reading.node.address)}: no current value: {causes(reading, named=1)}"
    held = reading.held
    source = f"source: {one_line(held.source)}"
    if held.pinned:
        source += f", set {ago(reading.at - held.since)}"
    return f"- {sentence(reading)} [{source}]"


def _spoken(reading: Reading) -> str:
    address = reading.node.address
    name = label(address)
    if reading.because:
        return (
            "A note on this is out of date."
            if name == "note"
            else f"I don't know {name} right now."
        )
    value = value_in_words(reading.node.value)
    said = (value if name == "note" else f"{name}: {value}").rstrip(".。")
    if reading.state == "fresh":
        return f"{said}."
    oldest = reading.weakest.held if reading.weakest and reading.weakest.held else reading.held
    return f"{said}, but that may have changed ({age_in_words(oldest, reading.at)})."
