"""The checked field types that every door's requests are built from."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from knowledge.errors import InvalidError
from knowledge.rules import times
from knowledge.rules.unicode import normalised
from knowledge.rules.values import Value, storable

MAX_FIELDS = 100
MAX_PROBLEMS = 20
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,99}$"


def few_fields(data: Any) -> Any:
    # Reporting each of half a million unknown fields would take seconds.
    if isinstance(data, dict) and len(data) > MAX_FIELDS:
        raise ValueError(f"There are more than {MAX_FIELDS} fields here. Put data in a value.")
    return data


class Strict(BaseModel):
    """A misspelt field is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _few_enough(cls, data: Any) -> Any:
        return few_fields(data)


def _text(shortest: int, longest: int) -> tuple[AfterValidator, WithJsonSchema]:
    def normalise(text: str) -> str:
        # Composing shortens text to a quarter at most; anything longer needn't be looked at.
        if len(text) <= 4 * longest:
            text = normalised(storable(text))
        if len(text) > longest:
            raise ValueError(f"Use at most {longest:,} characters.")
        if len(text) < shortest:
            raise ValueError("This can't be empty.")
        return text

    schema = {"type": "string", "minLength": shortest, "maxLength": longest}
    return AfterValidator(normalise), WithJsonSchema(schema)


def _parsed(parse: Callable[[Any], int], show: Callable[[int], str], example: str) -> list[Any]:
    schema = {"type": "string", "examples": [example]}
    return [PlainValidator(parse), PlainSerializer(show), WithJsonSchema(schema)]


def _parse_end(text: object) -> int:
    return times.NEVER if text == "never" else times.parse_instant(text)


def _format_end(instant: int) -> str:
    return "never" if instant == times.NEVER else times.format_instant(instant)


def _checked_duration(text: Any) -> str:
    times.parse_duration(text)
    return str(text)


_PART, _PART_SCHEMA = _text(1, 512)
_SUBJECT, _SUBJECT_SCHEMA = _text(0, 200)
_NOTE, _NOTE_SCHEMA = _text(0, 2000)
_INSTANT = _parsed(times.parse_instant, times.format_instant, "2026-03-01T05:00:00Z")
_END = _parsed(_parse_end, _format_end, "2026-03-01T05:00:00Z")
_DURATION = _parsed(times.parse_duration, times.format_duration, "24h")

Part = Annotated[str, _PART, _PART_SCHEMA]
Subject = Annotated[str, _SUBJECT, _SUBJECT_SCHEMA]
Note = Annotated[str, _NOTE, _NOTE_SCHEMA]
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
RowId = Annotated[int, Field(ge=1, lt=2**63)]
Digest = Annotated[str, StringConstraints(min_length=1, max_length=128)]
Instant = Annotated[int, _INSTANT[0], _INSTANT[1], _INSTANT[2]]
End = Annotated[int, _END[0], _END[1], _END[2]]
Duration = Annotated[int, _DURATION[0], _DURATION[1], _DURATION[2]]
# Kept as it was typed, for settings that people read back.
DurationText = Annotated[str, PlainValidator(_checked_duration), _DURATION[2]]
# None only when the field is left out: a JSON null is a value.
JsonValue = Annotated[
    Value | None,
    PlainValidator(Value.of),
    PlainSerializer(lambda value: value.data),
    WithJsonSchema({}),
]


_NO_SUCH_FIELD = "There is no such field. Remove it, or check its spelling."
_NOT_FIELDS = "Give a set of named fields here."
_REMEDIES = {
    "extra_forbidden": _NO_SUCH_FIELD,
    "unexpected_keyword_argument": _NO_SUCH_FIELD,
    "missing": "This is required.",
    "model_type": _NOT_FIELDS,
    "dataclass_type": _NOT_FIELDS,
    "string_pattern_mismatch": "Use up to 100 letters, digits and . _ : - starting with a letter "
    "or digit.",
}


def problems(errors: Iterable[Mapping[str, Any]]) -> list[InvalidError]:
    """Pydantic's findings, in our words."""
    return [
        InvalidError(
            _REMEDIES.get(error["type"]) or error["msg"].removeprefix("Value error, "),
            ".".join(str(step)[:100] for step in error["loc"]),
        )
        for error, _ in zip(errors, range(MAX_PROBLEMS), strict=False)
    ]


def parse[Model: BaseModel](model: type[Model], data: Any) -> Model:
    """For doors other than the API: check `data`, and raise its first problem."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise problems(error.errors())[0] from None
