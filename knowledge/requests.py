"""What a caller may ask of the store, whichever door they come through."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    model_validator,
    with_config,
)

from knowledge.fields import (
    Digest,
    Duration,
    DurationText,
    End,
    Instant,
    JsonValue,
    Name,
    Note,
    Part,
    Strict,
    Subject,
    few_fields,
)
from knowledge.rules.addresses import NOTES, note_key
from knowledge.rules.kinds import Kind
from knowledge.rules.unicode import normalised
from knowledge.rules.values import Value

MAX_INPUTS = 1000
MAX_BATCH = 5000

_WHOSE = 'Left out, the subject of the write that this is part of; "" is shared knowledge.'


def _within_value_limits(data: Any) -> Any:
    Value.of(data)
    return data


class Place(Strict):
    entity: Part
    key: Part
    subject: Subject | None = None
    """Whose fact it is; "" is shared knowledge. Left out, the token's own subject."""


# Not models, which are several times the size: one batch may hold half a million.
@with_config(Strict.model_config)
@dataclass(slots=True)
class Reference:
    """An address."""

    entity: Part
    key: Part
    subject: Annotated[Subject | None, Field(description=_WHOSE)] = None


@dataclass(slots=True)
class Input(Reference):
    """What an answer was derived from."""

    digest: Digest | None = None
    """The digest that you read. If the input has moved since, the write is refused."""


class Check(Strict):
    checker: Name
    args: Annotated[dict[str, Any], AfterValidator(_within_value_limits)] = {}


class FactWrite(Strict):
    """Give `entity`, `key` and `value`, or just `text`."""

    entity: Part = ""
    """What it is about, such as user or carrier:norda."""
    key: Part = ""
    """Which of its properties, such as city."""
    value: JsonValue = None
    """Any JSON. null records that you looked and found nothing."""
    text: str | None = None
    """A plain sentence, in place of entity, key and value."""
    subject: Subject | None = None
    """Whose fact it is; "" is shared knowledge. Left out, the token's own subject."""
    kind: Name | None = None
    source: Part | None = None
    """Where it comes from, such as user or tool:quote."""
    observed_at: Instant | None = None
    """When you saw it, if not just now: ISO 8601, with a zone."""
    ttl: Duration | None = None
    """Expire this long after each confirmation, such as 30m or 7d. "never" clears it."""
    valid_until: End | None = None
    """The moment at which this value ends. "never" clears it."""
    check: Check | None = None
    """A registered checker that rechecks this fact, in place of the kind's."""
    replaces: Annotated[Reference, BeforeValidator(few_fields)] | None = None
    """An earlier note to retract in the same step."""
    note: Note = ""

    @model_validator(mode="after")
    def _address_the_text(self) -> Self:
        if self.text is not None:
            if self.value is not None:
                raise ValueError("Give either text or value, not both.")
            text = normalised(_within_value_limits(self.text.strip()))
            if not text:
                raise ValueError("The text is empty. Give a sentence to remember.")
            self.value, self.text = Value.of(text), None
            self.entity, self.key = self.entity or NOTES, self.key or note_key(text)
        if not (self.entity and self.key and self.value):
            missing = [name for name in ("entity", "key", "value") if not getattr(self, name)]
            raise ValueError(f"Missing: {', '.join(missing)}. Give entity, key and value, or text.")
        return self


Inputs = Annotated[
    list[Annotated[Input, BeforeValidator(few_fields)]],
    Field(min_length=1, max_length=MAX_INPUTS, fail_fast=True),
]


class AnswerWrite(FactWrite):
    """A fact, with the facts and answers that it was derived from."""

    inputs: Inputs


class Write(FactWrite):
    """A fact, or an answer if it has `inputs`."""

    inputs: Inputs | None = None


class Batch(Strict):
    writes: Annotated[list[Write], Field(max_length=MAX_BATCH, fail_fast=True)]


class Action(Place):
    digest: Digest | None = None
    """The digest that you read. If the value has moved since, nothing is applied."""
    observed_at: Instant | None = None
    source: Part | None = None
    note: Note = ""


class Pin(Action):
    valid_until: End | None = None
    """The moment at which the pin's value ends. "never" clears it."""


class Bounds(Strict):
    min: DurationText
    max: DurationText


class KindSettings(Strict):
    fresh_for: DurationText | None = None
    half_life: DurationText | None = None
    expire_after: DurationText | None = None
    refute_half_life: DurationText | None = None
    absent_for: DurationText | None = None
    absent_values: Annotated[list[Any], AfterValidator(_within_value_limits)] = [None]
    strict: StrictBool = False
    pinned: StrictBool | None = None
    """Pin facts when they are written. Left out, true only for instruction and goal."""
    checker: Name | None = None
    learn: Bounds | None = None
    """Let fresh_for follow how long these facts really last, within these bounds."""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        Kind(**self.stated())
        return self

    def stated(self) -> dict[str, Any]:
        stated = {name: setting for name, setting in self if setting is not None}
        return stated | ({"learn": dict(self.learn)} if self.learn else {})
