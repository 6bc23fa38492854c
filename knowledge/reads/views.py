"""A reading as the JSON that agents get. Whether they may see the value is decided here."""

from msgspec import Raw

from knowledge.reads.history import Event
from knowledge.reads.prompt import Prompt
from knowledge.reads.told import ToldValue
from knowledge.rules.reading import Judge, Node, Reading
from knowledge.rules.sentences import evidence_in_words, sentence
from knowledge.rules.times import NEVER, SECOND, format_duration, format_instant
from knowledge.rules.values import Json
from knowledge.store.rows import Row

_OVER_BUDGET = "The pins and the current time alone exceed the budget. All of them are included."


def view(reading: Reading, *, last_known: bool = False) -> Json:
    node, held = reading.node, reading.held
    shown: Json = {**_address(node), "kind": node.kind}
    if not reading.hidden:
        if last_known or not reading.because:
            shown["value"] = Raw(node.value)
        shown["digest"] = held.digest
        if node.checker:
            shown["check"] = {"checker": node.checker, "args": Raw(node.check_args)}
    if held.flaps:
        shown["flapping"] = True
    if reading.because_omitted:
        shown["because_omitted"] = reading.because_omitted
    return shown | {
        "source": held.source,
        "observed_at": format_instant(held.since),
        "checked_at": format_instant(held.checked_at),
        "age_seconds": reading.age / SECOND,
        "age_basis": held.basis,
        "state": reading.state,
        "freshness": round(reading.freshness, 6),
        "stale_at": deadline(reading.stale_at),
        "expires_at": deadline(reading.expires_at),
        "belief": {
            "p": round(reading.p, 6),
            "live": round(reading.own.live, 6),
            "status": reading.status,
        },
        "evidence": evidence_in_words(held),
        "stamp": {"first": deadline(held.first), "last": deadline(held.last), "n": held.n},
        "pinned": held.pinned,
        "verdict": reading.verdict,
        "because": [
            {
                **_address(culprit.node),
                "reason": culprit.reason,
                "path": [_address(step) for step in culprit.path],
            }
            for culprit in reading.because
        ],
        "weakest": _address(reading.weakest) if reading.weakest else None,
        "sentence": sentence(reading),
    }


def prompt_view(prompt: Prompt) -> Json:
    return {
        "text": prompt.text,
        "items": [view(each.reading) | {"score": round(each.score, 4)} for each in prompt.items],
        "refetch": [view(each.reading) for each in prompt.with_fate("refetch")],
        "tokens": prompt.tokens,
        "over_budget": prompt.over_budget,
        "notices": [_OVER_BUDGET] if prompt.over_budget else [],
    }


def tree_node(judge: Judge[Row], reading: Reading, *, last_known: bool) -> Json:
    changed = set(judge.changed_inputs(reading.node.id))
    inputs = [
        {**_address(judge.nodes[input_id]), "changed": input_id in changed}
        for input_id, _ in reading.held.inputs
    ]
    return view(reading, last_known=last_known) | {"inputs": inputs}


def event_view(event: Event) -> Json:
    seen = event.observation
    shown: Json = {
        "type": seen.type,
        "observed_at": format_instant(seen.observed_at),
        "recorded_at": format_instant(seen.recorded_at),
        "source": seen.source,
        "actor": f"{seen.role}:{seen.actor}",
        "changed": event.changed,
        "undone": event.undone,
    }
    if seen.ttl is not None:
        shown["ttl"] = format_duration(seen.ttl)
    if seen.valid_until is not None:
        shown["valid_until"] = deadline(seen.valid_until)
    if event.value is not None:  # A note may well quote the value, so it is withheld with it.
        shown |= {"digest": seen.digest, "note": seen.note}
        if seen.type == "value" or event.changed:
            shown["value"] = Raw(event.value)
    if seen.run_until is not None:
        writers = [
            {"source": voice.source, "actor": f"{voice.role}:{voice.actor}", "count": count}
            | ({} if event.value is None else {"note": voice.note})
            for voice, count in event.voices
        ]
        until = format_instant(seen.run_until)
        shown["run"] = {"count": seen.run_length, "until": until, "writers": writers}
    return shown


def told_view(found: ToldValue) -> Json:
    spell = found.spell
    known = {} if found.value is None else {"value": Raw(found.value), "digest": spell.digest}
    told = [
        each._asdict()
        | {"hour": format_instant(each.hour), "through": each.through and each.through._asdict()}
        for each in found.told
    ]
    span = {"since": format_instant(spell.since), "until": deadline(spell.until)}
    return known | {"fate": spell.fate, **span, "told": told, "complete": found.complete}


def _address(node: Node) -> Json:
    subject, entity, key = node.address
    return {"subject": subject, "entity": entity, "key": key}


def deadline(instant: int | None) -> str | None:
    return None if instant is None or instant >= NEVER else format_instant(instant)
