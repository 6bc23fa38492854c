"""One fact's state and verdict, and the moments at which they turn."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from knowledge.rules import belief
from knowledge.rules.kinds import Kind, Lifetime
from knowledge.rules.log import Held
from knowledge.rules.times import ALWAYS, NEVER, SECOND, after, times

State = Literal["fresh", "stale", "expired"]
Verdict = Literal["in", "out"]
Reason = Literal["retracted", "refuted", "contested", "expired", "changed"]

# The share of a fact's fresh life after which its next check is queued.
CHECK_AFTER = 0.8


class Moments(NamedTuple):
    """Enough to tell state and verdict at any later time. It is in during [in_from, in_until)."""

    stale_at: int
    expires_at: int
    in_from: int
    in_until: int

    def state(self, at: int) -> State:
        return "expired" if at >= self.expires_at else "stale" if at >= self.stale_at else "fresh"

    def condition(self, at: int) -> str:
        """Fresh, stale or out."""
        return self.state(at) if self.in_from <= at < self.in_until else "out"

    def verdict_turns(self, is_in: bool, at: int) -> int:
        """The first moment from `at` on when the verdict is the other one, or one before `at`."""
        if is_in:
            return self.in_until if self.in_from <= at else ALWAYS
        return self.in_from if max(self.in_from, at) < self.in_until else NEVER


NOTHING_HELD = Moments(NEVER, NEVER, ALWAYS, ALWAYS)


class Standing(Struct, gc=False):
    """How a fact or an answer stands by its own evidence."""

    moments: Moments
    state: State
    freshness: float
    half_life: int
    p: float
    live: float
    reason: Reason | None


def own_moments(held: Held, life: Lifetime) -> Moments:
    stale_at = expires_at = held.valid_until
    if not held.pinned:
        expires_at = min(expires_at, after(held.checked_at, min(life.expire_after, held.ttl)))
        fresh_for = 0 if held.basis == "unknown" else life.fresh_for
        stale_at = min(expires_at, after(held.checked_at, fresh_for))
    if lasting_flaw(held):
        return Moments(stale_at, expires_at, ALWAYS, ALWAYS)
    if held.refutations and not held.pinned:
        start, end = belief.contested_span(held.evidence, life)
        if start == ALWAYS:
            return Moments(stale_at, expires_at, end, expires_at)
        return Moments(stale_at, expires_at, ALWAYS, min(start, expires_at))
    return Moments(stale_at, expires_at, ALWAYS, expires_at)


def with_inputs(own: Moments, inputs: Iterable[Moments], *, any_changed: bool) -> Moments:
    """An answer's moments. Each of `inputs` already covers all that it rests on."""
    stale, expiry, start, end = zip(own, *inputs, strict=True)
    return Moments(min(stale), min(expiry), max(start), ALWAYS if any_changed else min(end))


def stand(held: Held, kind: Kind, at: int) -> Standing:
    at = max(at, held.newest_at)  # Another machine's clock may run a little ahead.
    life = kind.lifetime(held.digest)
    moments = own_moments(held, life)
    state = moments.state(at)
    half_life = NEVER if held.pinned else life.half_life
    freshness = 0.0 if state == "expired" else belief.decay(at - held.checked_at, half_life)
    if held.basis == "unknown" and not held.pinned:
        freshness /= 2
    p, live = belief.weigh(held.evidence, life, at)
    reason = None if moments.in_from <= at < moments.in_until else _why_out(held, life, at)
    return Standing(moments, state, freshness, half_life, 1.0 if held.pinned else p, live, reason)


def next_check(held: Held, life: Lifetime) -> int:
    """When the schedule wants a fact checked: shortly before it would turn stale."""
    if held.pinned or held.retracted_at is not None:
        return NEVER
    if held.basis == "unknown":
        return held.checked_at
    wait = max(times(min(life.fresh_for, held.ttl), CHECK_AFTER), SECOND // 2)
    # No check before a stated end can move it, so that one is made on the dot.
    return min(after(held.checked_at, wait), held.valid_until)


def doubted_from(own: Moments) -> int:
    """The first moment at which it may be stale or out by its own evidence."""
    return ALWAYS if own.in_from > ALWAYS else min(own.stale_at, own.in_until)


def is_dismissed(held: Held) -> bool:
    """Out because someone decided so, which leaves nothing to review."""
    flaw = lasting_flaw(held)
    return flaw == "retracted" or (flaw == "refuted" and held.digest in held.rejected)


def lasting_flaw(held: Held) -> Reason | None:
    if held.retracted_at is not None:
        return "retracted"
    return "refuted" if not held.pinned and belief.is_refuted(held.evidence) else None


def _why_out(held: Held, life: Lifetime, at: int) -> Reason:
    start, end = belief.contested_span(held.evidence, life)
    contested = start <= at < end and not held.pinned
    return lasting_flaw(held) or ("contested" if contested else "expired")
