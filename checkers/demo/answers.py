"""The demo's pinned instructions, and its answers with how each is worked out."""

from collections.abc import Callable
from typing import Any, NamedTuple

from knowledge.rules.addresses import SHARED, Address


def _at(entity: str, key: str) -> Address:
    return Address(SHARED, entity, key)


class Derivation(NamedTuple):
    kind: str
    inputs: list[Address]
    compute: Callable[..., Any]


def _roomiest(*free: Any) -> str:
    counts = [spaces if isinstance(spaces, int) else 0 for spaces in free]
    most = max(counts)
    return f"{_CENTRAL[counts.index(most)]}, with {most} free" if most else "none: all are full"


_CENTRAL = ["PH Aegidii", "PH Theater", "PH Münster Arkaden"]
_ROOMIEST = _at("city centre", "roomiest_car_park")
_PARKING_RULE = _at("city guide", "parking_advice")

PINS = {
    _PARKING_RULE: "Name one car park, and never promise a space.",
    _at("support agent", "tone"): "Say how old a figure is whenever you quote one.",
    _at("platform team", "upgrades"): "Stay on long-term support releases.",
}

# Inputs come before the answers that rest on them.
ANSWERS = {
    _at("supplier report", "aerospace"): Derivation(
        "answer",
        [
            _at(f"company:{ticker}", key)
            for ticker in ("BA", "GE")
            for key in ("name", "headquarters")
        ],
        lambda first, here, second, there: f"{first} is in {here}; {second} is in {there}.",
    ),
    _at("platform team", "base_image"): Derivation(
        "answer",
        [
            _at("software:python", "3.13"),
            _at("software:django", "5.2"),
            _at("platform team", "upgrades"),
        ],
        lambda python, django, _: f"Build on Python {python} with Django {django}.",
    ),
    _ROOMIEST: Derivation(
        "parking.advice", [_at(f"parking:{name}", "free_spaces") for name in _CENTRAL], _roomiest
    ),
    # Of a kind with no checker, so that it goes out and waits for a person.
    _at("city guide", "where_to_park"): Derivation(
        "answer",
        [_ROOMIEST, _at("parking:PH Theater", "status"), _PARKING_RULE],
        lambda roomiest, theatre, _: f"Try {roomiest}. The theatre's car park is {theatre}.",
    ),
}
