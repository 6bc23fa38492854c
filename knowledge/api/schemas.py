"""The replies' shapes, for the OpenAPI document. `reads.views` builds the replies themselves."""

from datetime import datetime
from typing import Any, Literal

from knowledge.fields import Strict
from knowledge.requests import Bounds, Check
from knowledge.rules.ageing import Reason, State, Verdict
from knowledge.rules.belief import Status
from knowledge.rules.guards import Guard
from knowledge.rules.log import AgeBasis, EntryType


class Cause(Strict):
    field: str
    message: str


class Problem(Strict):
    type: str
    title: str
    status: int
    detail: str
    errors: list[Cause]


class Address(Strict):
    subject: str
    entity: str
    key: str


class Culprit(Address):
    reason: Reason
    path: list[Address]
    """A shortest chain from the address that was read to this one."""


class Belief(Strict):
    p: float
    live: float
    status: Status


class Stamp(Strict):
    first: datetime | None
    last: datetime | None
    n: int


class View(Address):
    kind: str
    value: Any = None
    """Missing when the verdict is out. null is a value: a recorded absence."""
    digest: str = ""
    """Missing once a strict value has expired."""
    check: Check | None = None
    """The checker and arguments that a write named. Missing if none did."""
    chance: float | None = None
    """If asked for: the estimated chance that it is still true. Null if there is no estimate."""
    flapping: bool = False
    """It keeps going back and forth between values. Missing if it doesn't."""
    source: str
    observed_at: datetime
    """When this value was first seen."""
    checked_at: datetime
    """When it was last confirmed."""
    age_seconds: float
    age_basis: AgeBasis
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
    because_omitted: int = 0
    """Culprits left out once the paths had passed 20,000 steps. Missing if there are none."""
    weakest: Address | None
    sentence: str
    """The value with its age and state, ready for a prompt."""


class Saved(View):
    notices: list[str]


class ProposalState(Strict):
    id: int
    reason: Guard
    status: Literal["open", "rejected"]
    detail: str


class Proposed(Saved):
    """The change waits for an operator. The view is of the fact as it stands."""

    proposal: ProposalState


class Counts(Strict):
    written: int
    proposed: int
    notices: list[str] = []


class Views(Strict):
    items: list[View]
    next: str | None


class Listing(Views):
    space: str
    subjects: list[str] | None
    """Whose facts were searched; null for everyone's."""
    settling: bool
    """A large change is being applied, so a filtered list may lack rows. Each row is exact."""


class Packed(View):
    score: float


class Context(Strict):
    text: str
    items: list[Packed]
    """What the text holds, in its order."""
    refetch: list[View]
    """The 20 most relevant that are out. Their rechecks have been queued."""
    tokens: int
    over_budget: bool
    notices: list[str]


class Telling(Strict):
    token: str
    prefix: str
    hour: datetime
    reads: int
    through: Address | None
    """The answer that it read. Null if it read the fact itself."""


class ToldValue(Strict):
    value: Any = None
    digest: str = ""
    """This and the value are missing where a strict kind withholds them."""
    fate: Literal["current", "refuted", "retracted", "contested", "corrected", "replaced"]
    since: datetime
    until: datetime | None
    told: list[Telling]
    complete: bool


class Told(Strict):
    values: list[ToldValue]
    """Newest first."""


class Edge(Address):
    changed: bool


class TreeNode(View):
    inputs: list[Edge]


class Tree(Strict):
    nodes: list[TreeNode]
    """The address asked for, then all that it rests on, each once, nearest first."""
    complete: bool


class RunWriter(Strict):
    source: str
    actor: str
    count: int
    note: str = ""


class Run(Strict):
    count: int
    until: datetime
    """When the last of them was observed."""
    writers: list[RunWriter]


class Event(Strict):
    type: EntryType
    observed_at: datetime
    recorded_at: datetime
    source: str
    actor: str
    changed: bool
    undone: bool
    value: Any = None
    digest: str = ""
    note: str = ""
    ttl: str = ""
    valid_until: datetime | None = None
    run: Run | None = None
    """The old confirmations that this stands for, itself the first. Missing if it is just one."""


class History(Strict):
    items: list[Event]
    next: str | None


class Kind(Strict):
    name: str
    fresh_for: str
    half_life: str
    expire_after: str
    refute_half_life: str
    absent_for: str
    absent_values: list[Any]
    strict: bool
    pinned: bool
    checker: str | None
    learn: Bounds | None


class Survivors(Strict):
    age_seconds: float
    still_right: float


class Suggested(Strict):
    fresh_for: str
    expire_after: str
    evidence: str
    curve: list[Survivors]


class Lifetime(Strict):
    suggestion: Suggested | None
    """Null until there is enough history."""


class Kinds(Strict):
    items: list[Kind]


class Effect(Strict):
    of: Literal["facts", "answers"]
    would: Literal["go out", "turn stale", "come back", "turn fresh"]
    count: int


class Preview(Strict):
    effects: list[Effect]
    complete: bool
    """False if the kind has more than 50,000 facts, and only the newest were looked at."""


class Identity(Strict):
    space: str
    name: str
    scope: str
    subject: str
