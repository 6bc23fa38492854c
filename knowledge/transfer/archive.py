"""The lines of our own export. Each is a JSON object whose `type` names its class here."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from knowledge.fields import Duration, End, Instant, JsonValue, Name, Part, Strict, Subject, parse
from knowledge.requests import MAX_INPUTS, Check, KindSettings, Pin, Write
from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.guards import Guard
from knowledge.rules.log import AgeBasis, EntryType, Role
from knowledge.rules.values import storable

VERSION = 1
HEADER = "stilltrue"
END = "end"

SIGHTINGS = ("value", "confirm")

Hash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
# Not normalised, so that it comes back exactly as it was stored.
Words = Annotated[str, StringConstraints(max_length=100_000), AfterValidator(storable)]
Binding = tuple[Subject, Part, Part, Hash]


class KindLine(Strict):
    type: Literal["kind"]
    name: Name
    settings: KindSettings


class SourceLine(Strict):
    type: Literal["source"]
    name: Part
    reliability: float = Field(ge=0, le=1)


class Observed(Strict):
    """As `rules.log.Entry`."""

    type: EntryType
    observed_at: Instant
    recorded_at: Instant
    digest: Hash
    source: Words
    role: Role
    actor: Words
    basis: AgeBasis
    ttl: Duration | None = None
    valid_until: End | None = None
    pins: bool = False
    corrects: Hash | Literal[""] = ""
    stated_at: Instant | None = None
    derivation: Hash | Literal[""] = ""
    note: Words = ""
    undone_at: Instant | None = None


class Proposed(Strict):
    """As `models.Proposal`."""

    fingerprint: Hash
    guard: Guard
    type: EntryType
    digest: Hash
    request: dict[str, Any]
    proposer: Words
    repeats: int = Field(ge=1, lt=2**62)
    first_at: Instant
    last_at: Instant
    status: Literal["open", "accepted", "rejected"]
    closed_until: Instant


class FactLine(Strict):
    """An address and its log. A long log goes on over further lines, each complete in itself."""

    type: Literal["fact"]
    subject: Subject
    entity: Part
    key: Part
    kind: Name
    kind_set_by_operator: bool = False
    check: Check | None = None
    values: dict[Hash, JsonValue]
    derivations: dict[
        Hash, Annotated[list[Binding], Field(min_length=1, max_length=MAX_INPUTS)]
    ] = Field(default_factory=dict)
    log: list[Observed] = Field(min_length=1)
    proposals: list[Proposed] = Field(default_factory=list)

    @property
    def address(self) -> Address:
        return Address(self.subject, self.entity, self.key)

    @property
    def inputs(self) -> set[Address]:
        return {Address(*bound[:3]) for each in self.derivations.values() for bound in each}

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if any(value is None or value.digest != digest for digest, value in self.values.items()):
            raise ValueError("A value doesn't match its digest. To edit values, export CSV.")
        for seen in self.log:
            if seen.type in SIGHTINGS and seen.digest not in self.values:
                raise ValueError("The log names a value that isn't among this line's values.")
            if seen.derivation and seen.derivation not in self.derivations:
                raise ValueError("The log names a derivation that isn't on this line.")
        for place in self.inputs:
            if place == self.address or place.subject not in (self.subject, SHARED):
                raise ValueError("An answer can't rest on itself, or on another subject's fact.")
        for proposal in self.proposals:
            asked = parse(Write, proposal.request) if proposal.type == "value" else None
            aimed_at = asked or parse(Pin, proposal.request)
            if (aimed_at.subject, aimed_at.entity, aimed_at.key) != self.address:
                raise ValueError("A proposal here is about another address.")
        return self


Line = KindLine | SourceLine | FactLine
LINES: dict[str, type[Line]] = {"kind": KindLine, "source": SourceLine, "fact": FactLine}
