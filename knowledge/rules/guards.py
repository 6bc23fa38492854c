"""Which observations wait for an operator instead of taking effect."""

from typing import Literal

from knowledge.rules.kinds import Kind
from knowledge.rules.log import Entry, Held, fold
from knowledge.rules.times import after

Guard = Literal["pinned", "pin_requested", "rejected"]

EXPLANATIONS: dict[Guard, str] = {
    "pinned": "This fact is pinned, and only an operator or the pin scope may alter it.",
    "pin_requested": "It is stored unpinned for now: pinning takes an operator or the pin scope.",
    "rejected": "An operator rejected this value, so only an operator can bring it back.",
}


def alters_pin(then: Held | None, entry: Entry, kind: Kind) -> bool:
    """Anything but a plain confirmation of what was held at the entry's time."""
    result = fold(then, entry, kind)
    if then is None or result is None or not entry.is_sighting:
        return True
    return any(
        getattr(result, term) != getattr(then, term) for term in ("digest", "ttl", "valid_until")
    )


def revives_rejected(held: Held, entry: Entry, kind: Kind, now: int) -> bool:
    """An observation from before the rejection revives nothing, so it is let through."""
    if entry.role == "operator" or not (entry.is_sighting or entry.type in ("restore", "pin")):
        return False
    banned_at = held.banned.get(entry.digest)
    if banned_at is not None and banned_at <= entry.observed_at:
        return True
    rejected_at = held.rejected.get(entry.digest)
    return (
        rejected_at is not None
        and rejected_at <= entry.observed_at
        and now < after(rejected_at, kind.lifetime(entry.digest).fresh_for)
    )
