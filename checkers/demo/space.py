"""Creating and removing the demo space."""

import random
from collections.abc import Iterator
from typing import Any

from checkers.demo.answers import ANSWERS, PINS
from checkers.demo.reads import simulate_reads
from checkers.demo.traces import TRACES, Trace, histories
from checkers.policy_file import Policy, load_policy
from knowledge import clock
from knowledge.accounts.models import Space
from knowledge.accounts.spaces import DEMO_SPACE, ensure_space, keeper
from knowledge.errors import ConflictError
from knowledge.models import Checker, Mark
from knowledge.requests import Write
from knowledge.rules.addresses import Address
from knowledge.rules.times import format_instant, parse_duration
from knowledge.services.writes import write_many
from knowledge.store.locking import writing

CHECKER = "recording"

_OFFERED = "demo offered"
# Each kind's settings, and the longest ago that one of its facts was last seen.
_KINDS: dict[str, tuple[dict[str, Any], str]] = {
    "company.headquarters": (
        {"fresh_for": "365d", "expire_after": "730d", "checker": CHECKER},
        "280d",
    ),
    "company.name": ({"fresh_for": "365d", "checker": CHECKER}, "280d"),
    # No checker, so that there is something for a person to review.
    "company.sector": ({"fresh_for": "180d", "expire_after": "400d"}, "500d"),
    "software.latest": ({"fresh_for": "10m", "expire_after": "7d", "checker": CHECKER}, "7m"),
    "parking.status": ({"fresh_for": "2m", "expire_after": "30m", "checker": CHECKER}, "30s"),
    "parking.free": ({"fresh_for": "45s", "expire_after": "5m", "checker": CHECKER}, "10s"),
    "parking.advice": ({"fresh_for": "60s", "expire_after": "1h", "checker": CHECKER}, "1s"),
}


def load_on_first_start() -> None:
    """Once only, so that a removed demo stays removed."""
    with writing():
        _, first = Mark.objects.get_or_create(name=_OFFERED, defaults={"at": clock.now()})
        if first and not Space.objects.filter(name=DEMO_SPACE).exists():
            load()


def load() -> None:
    with writing():
        if Space.objects.filter(name=DEMO_SPACE).exists():
            raise ConflictError("There is a space called demo already.")
        actor, now = keeper(ensure_space(DEMO_SPACE), "demo"), clock.now()
        policy = {
            "checkers": {CHECKER: {"type": "recording", "started_at": now, "concurrency": 1}},
            "types": {name: settings for name, (settings, _) in _KINDS.items()},
        }
        load_policy(actor, Policy.model_validate(policy))
        writes = [write for trace in TRACES.values() for write in _history(trace, now)]
        writes += [_write(address, text, "instruction") for address, text in PINS.items()]
        write_many(actor, [*writes, *_answers()])
        simulate_reads(actor, now)


def remove() -> None:
    with writing():
        space = Space.objects.filter(name=DEMO_SPACE).first()
        if space is None or not is_recording(space.pk):
            raise ConflictError("There is no demo to remove.")
        space.delete()


def is_recording(space_id: int) -> bool:
    return Checker.objects.filter(space_id=space_id, type="recording").exists()


def _history(trace: Trace, now: int) -> Iterator[Write]:
    shift, dice = now - trace.present, random.Random(trace.file)
    for address, changes in histories(trace).items():
        past = [change for change in changes if change.at <= trace.present]
        last = past[-1]
        # The trace shows that the last value still held then, so this is a true sighting.
        seen_at = trace.present - dice.randrange(parse_duration(_KINDS[last.kind][1]))
        for change in [*past, last._replace(at=max(seen_at, last.at))]:
            stamp = {"observed_at": format_instant(change.at + shift), "source": trace.file}
            yield _write(address, change.value, change.kind, **stamp)


def _answers() -> Iterator[Write]:
    values: dict[Address, Any] = {
        address: trace.value_at(address, trace.present)
        for trace in TRACES.values()
        for address in histories(trace)
    } | PINS
    for address, (kind, inputs, compute) in ANSWERS.items():
        values[address] = compute(*(values[each] for each in inputs))
        yield _write(address, values[address], kind, inputs=[each._asdict() for each in inputs])


def _write(address: Address, value: Any, kind: str, **more: Any) -> Write:
    return Write.model_validate({**address._asdict(), "value": value, "kind": kind, **more})
