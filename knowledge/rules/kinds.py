"""How a class of facts ages."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from knowledge.rules.times import parse_duration, times
from knowledge.rules.values import Value

GENERAL = "general"
ANSWER = "answer"

BUILT_IN: dict[str, dict[str, Any]] = {
    GENERAL: {"fresh_for": "30d", "expire_after": "never"},
    ANSWER: {"fresh_for": "14d", "expire_after": "never"},
    "calendar": {"fresh_for": "30m", "expire_after": "6h"},
    "company.headquarters": {"fresh_for": "365d", "expire_after": "730d"},
    "data.shape": {
        "fresh_for": "90d",
        "expire_after": "360d",
        "refute_half_life": "7d",
        "absent_for": "7d",
        "absent_values": [None, False],
    },
    "goal": {"fresh_for": "never", "pinned": True},
    "instruction": {"fresh_for": "never", "pinned": True},
    "integration.health": {"fresh_for": "1h", "expire_after": "4h"},
    "location": {"fresh_for": "2h", "expire_after": "12h"},
    "plan.feature": {"fresh_for": "1h", "expire_after": "4h"},
    "preference": {"fresh_for": "90d", "expire_after": "365d"},
    "product.usage": {"fresh_for": "10d", "expire_after": "40d"},
    "server.health": {"fresh_for": "30s", "expire_after": "5m"},
    "shipping.rate": {"fresh_for": "24h", "expire_after": "72h"},
    "task.status": {"fresh_for": "48h", "expire_after": "14d"},
}


class Lifetime(NamedTuple):
    fresh_for: int
    half_life: int
    expire_after: int
    refute_half_life: int


class Kind:
    """A kind's stated settings, with every default worked out."""

    def __init__(
        self,
        *,
        fresh_for: str | None = None,
        half_life: str | None = None,
        expire_after: str | None = None,
        refute_half_life: str | None = None,
        absent_for: str | None = None,
        absent_values: Iterable[Any] = (None,),
        strict: bool = False,
        pinned: bool = False,
        checker: str | None = None,
        learn: dict[str, str] | None = None,
    ) -> None:
        if not (fresh_for or half_life):
            raise ValueError("Give fresh_for (or half_life), such as 24h or never.")
        fresh = parse_duration(fresh_for or half_life)
        half = _stated_or(half_life, fresh)
        expiry = _stated_or(expire_after, times(fresh, 4))
        if expiry < fresh:
            raise ValueError("expire_after can't be below fresh_for.")
        absent = _stated_or(absent_for, times(fresh, 0.1))

        self.present = Lifetime(fresh, half, expiry, _stated_or(refute_half_life, half))
        self.absent = Lifetime(
            absent, absent, times(absent, 2), _stated_or(refute_half_life, absent)
        )
        self.absences = {Value.of(data).digest: data for data in absent_values}
        self.strict = strict
        self.pinned = pinned
        self.checker = checker or ""
        # The bounds within which `fresh_for` follows the kind's history.
        self.learns = (
            (parse_duration(learn["min"]), parse_duration(learn["max"])) if learn else None
        )
        if self.learns and self.learns[0] > self.learns[1]:
            raise ValueError("learn's min can't be above its max.")

    def lifetime(self, digest: str) -> Lifetime:
        return self.absent if digest in self.absences else self.present


def _stated_or(stated: str | None, default: int) -> int:
    return parse_duration(stated) if stated else default
