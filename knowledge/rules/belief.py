"""How good the evidence for a value is."""

import math
from collections.abc import Sequence
from typing import Literal

from knowledge.rules.kinds import Lifetime
from knowledge.rules.times import ALWAYS, NEVER

EVIDENCE_WINDOW = 20

# (observed_at, whether it confirms), oldest first.
Evidence = Sequence[tuple[int, bool]]
Status = Literal["unprobed", "confirmed", "refuted", "unknown"]

_AT_NO_TIME = (ALWAYS, ALWAYS)


def decay(age: int, half_life: int) -> float:
    return math.exp2(-age * _rate(half_life))


def weigh(evidence: Evidence, life: Lifetime, at: int) -> tuple[float, float]:
    """Return p and live."""
    support = doubt = 0.0
    for observed_at, confirms in evidence:
        if confirms:
            support += decay(at - observed_at, life.half_life)
        else:
            doubt += decay(at - observed_at, life.refute_half_life)
    return (1 + support) / (2 + support + doubt), support + doubt


def status(p: float, live: float, *, probed: bool, usable: bool) -> Status:
    if not probed:
        return "unprobed"
    if live >= 0.5 and p >= 0.9 and usable:
        return "confirmed"
    return "refuted" if live >= 0.5 and p <= 0.1 else "unknown"


def is_refuted(evidence: Evidence) -> bool:
    return bool(evidence) and not evidence[-1][1]


def contested_span(evidence: Evidence, life: Lifetime) -> tuple[int, int]:
    """The times [start, end) at which p < 0.5, with no further evidence.

    Each side's weight is one exponential, so the logarithm of their ratio is a straight line
    and crosses zero at most once. Reads use this span too, and so can't disagree with lists.
    """
    refutations = [at for at, confirms in evidence if not confirms]
    if not refutations or is_refuted(evidence):
        return _AT_NO_TIME
    confirmations = [at for at, confirms in evidence if confirms]
    newest = confirmations[-1]
    lead = _log_weight(refutations, life.refute_half_life, newest) - _log_weight(
        confirmations, life.half_life, newest
    )
    fading = _rate(life.refute_half_life) - _rate(life.half_life)
    if lead > 0:
        return ALWAYS, min(newest + math.ceil(lead / fading), NEVER) if fading > 0 else NEVER
    if fading < 0:
        return min(newest + math.floor(lead / fading) + 1, NEVER), NEVER
    return _AT_NO_TIME


def _rate(half_life: int) -> float:
    return 0.0 if half_life >= NEVER else 1 / half_life


def _log_weight(instants: list[int], half_life: int, at: int) -> float:
    # Measured from the newest, so that very old evidence doesn't underflow to log(0).
    newest = instants[-1]
    total = math.fsum(decay(newest - instant, half_life) for instant in instants)
    return math.log2(total) - (at - newest) * _rate(half_life)
