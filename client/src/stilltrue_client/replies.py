"""What the server sends back."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from stilltrue_client.errors import NoValueError

State = Literal["fresh", "stale", "expired"]
Verdict = Literal["in", "out"]


class Reply(BaseModel):
    """Fields that a newer server adds are kept, and can be read as attributes."""

    model_config = ConfigDict(extra="allow", frozen=True)


class MayHoldValue(Reply):
    """`value` isn't a field, because any default for it could be taken for a stored value."""

    @property
    def has_value(self) -> bool:
        return "value" in (self.model_extra or {})

    @property
    def value(self) -> Any:
        """Raises NoValueError if there is none. None is a value: a recorded absence."""
        if not self.has_value:
            raise NoValueError(self._why_no_value())
        return self.value_or(None)

    def value_or(self, default: Any) -> Any:
        return (self.model_extra or {}).get("value", default)

    def _why_no_value(self) -> str:
        return f"This {type(self).__name__} came without a value. Test has_value first."


class Address(Reply):
    subject: str | None = None
    """None stands for the token's own subject, and never comes from the server."""
    entity: str
    key: str


class Culprit(Address):
    reason: str
    path: list[Address]


class Belief(Reply):
    p: float
    live: float
    status: str


class Stamp(Reply):
    first: datetime | None
    last: datetime | None
    n: int


class Fact(MayHoldValue, Address):
    """A fact or an answer, as it stood when it was read."""

    subject: str
    kind: str
    digest: str | None = None
    source: str
    observed_at: datetime
    checked_at: datetime
    age_seconds: float
    age_basis: Literal["source", "received", "unknown"]
    state: State
    freshness: float
    stale_at: datetime | None
    expires_at: datetime | None
    belief: Belief
    evidence: str
    stamp: Stamp
    pinned: bool
    verdict: Verdict
    because: list[Culprit]
    weakest: Address | None
    sentence: str

    @property
    def is_in(self) -> bool:
        """It may be used, though it may be stale."""
        return self.verdict == "in"

    @property
    def is_fresh(self) -> bool:
        return self.is_in and self.state == "fresh"

    def __str__(self) -> str:
        return self.sentence

    def _why_no_value(self) -> str:
        return self.sentence


class Proposal(Reply):
    id: int
    reason: str
    status: str
    detail: str


class Saved(Fact):
    """The fact as it stands after a change."""

    notices: list[str] = []
    proposal: Proposal | None = None
    """Set when the change waits for an operator instead of taking effect."""


class Counts(Reply):
    written: int
    proposed: int
    notices: list[str] = []


class Page[T](Reply):
    items: list[T]
    next: str | None = None


class RunWriter(Reply):
    source: str
    actor: str
    count: int
    note: str = ""


class Run(Reply):
    count: int
    until: datetime
    writers: list[RunWriter]


class Observation(MayHoldValue):
    type: str
    observed_at: datetime
    recorded_at: datetime
    source: str
    actor: str
    changed: bool
    undone: bool
    digest: str | None = None
    note: str = ""
    run: Run | None = None
    """The old confirmations that this stands for, itself the first."""


class Edge(Address):
    changed: bool


class Node(Fact):
    inputs: list[Edge]


class Tree(Reply):
    nodes: list[Node]
    """The address asked for, then all that it rests on."""
    complete: bool


class Context(Reply):
    text: str
    items: list[Fact]
    refetch: list[Fact]
    tokens: int
    over_budget: bool


class Event(Reply):
    """Its other attributes depend on its type."""

    id: int
    type: str
    at: datetime
    summary: str
    subject: str = ""
    entity: str = ""
    key: str = ""


class Events(Reply):
    items: list[Event]
    next: str
    missed: bool
    """Some events after the cursor are no longer kept."""


class ClaimedInput(MayHoldValue, Address):
    """Something that the claimed answer rests on."""


class Claim(MayHoldValue, Address):
    lease: str
    lease_ends_at: datetime
    checker: str
    instructions: str
    args: dict[str, Any]
    inputs: list[ClaimedInput]


class Reported(Fact):
    outcome: str


class Identity(Reply):
    space: str
    name: str
    scope: str
    subject: str
