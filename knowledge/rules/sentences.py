"""A reading in words, so that a model can't take the value without its age."""

import json

from knowledge.rules.addresses import NOTES, Address
from knowledge.rules.log import Held
from knowledge.rules.reading import Culprit, Reading
from knowledge.rules.times import NEVER, SECOND, ago, format_instant, span_in_words

_CULPRITS_NAMED = 3


def label(address: Address) -> str:
    if address.is_note:
        return "note" if address.entity == NOTES else f"{one_line(address.entity)} note"
    return one_line(f"{address.entity} {address.key.replace('_', ' ')}")


def sentence(reading: Reading) -> str:
    name, because = label(reading.node.address), reading.because
    if not because:
        return f"{name}: {value_in_words(reading.node.value)} ({_condition(reading)})"
    if because == [Culprit("expired", [reading.node])] and not reading.hidden:
        when = _when_checked(reading.held, reading.at)
        return f"{name}: no current value: it expired, and was {reading.node.value} {when}"
    return f"{name}: no current value: {causes(reading, _CULPRITS_NAMED)}"


def causes(reading: Reading, named: int) -> str:
    told = "; ".join(_blame(culprit, reading.at) for culprit in reading.because[:named])
    untold = len(reading.because[named:]) + reading.because_omitted
    return f"{told}, and {untold:,} more" if untold > 0 else told


def _blame(culprit: Culprit, at: int) -> str:
    who = label(culprit.node.address) if len(culprit.path) > 1 else "it"
    return f"{who} {what_happened(culprit, at)}"


def what_happened(culprit: Culprit, at: int) -> str:
    held = culprit.node.held
    if held is None:
        return "no longer has a value"
    match culprit.reason:
        case "changed":
            return f"changed {ago(at - held.since)}"
        case "retracted":
            return f"was retracted {ago(at - (held.retracted_at or 0))}"
        case "refuted":
            return f"was refuted {ago(at - held.evidence[-1][0])}"
        case "contested":
            return f"is contested ({evidence_in_words(held)})"
        case "expired" if held.valid_until <= at:
            return f"expired {ago(at - held.valid_until)}, at its stated end"
        case "expired":
            return f"expired ({age_in_words(held, at)})"


def evidence_in_words(held: Held) -> str:
    if not held.confirmations:
        seen = "never confirmed"
    else:
        seen = "seen once" if held.confirmations == 1 else f"confirmed {_times(held.confirmations)}"
    return f"{seen}, refuted {_times(held.refutations)}" if held.refutations else seen


def chance_in_words(chance: float) -> str:
    """An estimate is never certain."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _condition(reading: Reading) -> str:
    held, weakest = reading.held, reading.weakest
    if held.pinned:
        ends = held.valid_until < NEVER
        return f"pinned until {format_instant(held.valid_until)}" if ends else "pinned"
    if reading.state == "fresh":
        return f"fresh, {age_in_words(held, reading.at)}"
    if weakest and weakest.held and weakest is not reading.node:
        age = f"it rests on {label(weakest.address)}, {age_in_words(weakest.held, reading.at)}"
    else:
        age = age_in_words(held, reading.at)
    return f"STALE, {age}; verify it first"


def age_in_words(held: Held, at: int) -> str:
    age = at - held.checked_at
    if held.basis == "source":
        return f"last checked {ago(age)}"
    if held.basis == "unknown":
        return f"undated, imported {ago(age)}"
    return "saved just now" if age < SECOND else f"at least {span_in_words(age)} old"


def _when_checked(held: Held, at: int) -> str:
    bound = "" if held.basis == "source" else "at least "
    return f"{bound}{span_in_words(at - held.checked_at)} ago"


def value_in_words(value: str) -> str:
    if value == "null":
        return "none found"
    return one_line(json.loads(value)) if value.startswith('"') and value != '""' else value


def one_line(text: str) -> str:
    """Quoted if it spans lines, so that it can't pose as a second sentence in a prompt."""
    lines = text.splitlines()
    return text if lines == [text] else json.dumps("\n".join(lines), ensure_ascii=False)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
