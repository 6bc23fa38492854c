"""The optional arguments that methods share, and the form in which they are sent."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal, NotRequired, TypedDict

from stilltrue_client.replies import Address, Fact, State, Verdict

Duration = str | timedelta
"""As text: 30s, 5m, 1h30m, 90d or never."""
Instant = str | datetime
"""With its zone."""


class Reference(TypedDict):
    entity: str
    key: str
    subject: NotRequired[str | None]
    digest: NotRequired[str | None]


Input = Address | Reference
"""A Fact is an Address, and brings the digest that was read."""


class Check(TypedDict):
    checker: str
    args: NotRequired[dict[str, Any]]


class Whose(TypedDict, total=False):
    subject: str | None


class Sighting(Whose, total=False):
    observed_at: Instant | None
    source: str | None
    note: str | None


class WriteOptions(Sighting, total=False):
    kind: str | None
    ttl: Duration | None
    valid_until: Instant | None
    check: Check | None
    replaces: Input | None


class Write(WriteOptions, total=False):
    """One write of a batch: `entity`, `key` and `value`, or `text`. An answer has `inputs`."""

    entity: str
    key: str
    value: Any
    text: str
    inputs: Iterable[Input]


class ActionOptions(Sighting, total=False):
    digest: str | None


class AsOf(Whose, total=False):
    at: Instant | None
    known_at: Instant | None
    last_known: bool


class LookupOptions(AsOf, total=False):
    wait: float


class Audience(Whose, total=False):
    all_subjects: bool


class Filters(Audience, total=False):
    entity: str | None
    within: str | None
    kind: str | None
    state: State | None
    verdict: Verdict | None
    type: Literal["fact", "answer"] | None
    pinned: bool | None
    to_recompute: bool
    last_known: bool


class ContextOptions(Whose, total=False):
    style: Literal["text", "voice"]
    timezone: str
    min_freshness: float
    weights: Mapping[str, float]
    wait: float


def as_sent(fields: Mapping[str, Any]) -> dict[str, Any]:
    """None means "not stated" everywhere but in `value`."""
    return {
        name: given if name == "value" else _field_as_sent(name, given)
        for name, given in fields.items()
        if given is not None or name == "value"
    }


def _field_as_sent(name: str, given: Any) -> Any:
    match name, given:
        case _, datetime():
            return given.isoformat()
        case _, timedelta():
            return f"{given // timedelta(microseconds=1)}us"
        case "writes", _:
            return [as_sent(write) for write in given]
        case "types", _ if not isinstance(given, str):
            return ",".join(given)
        case "inputs", _:
            return [_field_as_sent("input", each) for each in given]
        case "input", Fact():
            return _place(given) | {"digest": given.digest}
        case _, Address():
            return _place(given)
    return given


def _place(address: Address) -> dict[str, Any]:
    return {"subject": address.subject, "entity": address.entity, "key": address.key}
