"""Events as agents and webhooks get them. They name addresses, and never hold a value."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from knowledge.accounts.models import Space
from knowledge.models import Event, Turn
from knowledge.rules.addresses import Address
from knowledge.rules.sentences import label
from knowledge.rules.times import format_instant
from knowledge.rules.values import Json

ANSWERS_LISTED = 20
# Stands in for a newest event that was erased, at which readers' cursors may be. It is never shown.
PLACEHOLDER = "placeholder"


_OF_ANSWERS = [Event.Type.ANSWER_OUT, Event.Type.ANSWER_BACK]
_HAPPENED = {
    "changed": "changed",
    "refuted": "was refuted",
    "retracted": "was retracted",
    "contested": "is contested",
    "expired": "expired",
    "flapping": "keeps going back and forth between values",
    "proposal": "has a proposal waiting for an operator",
}
_NAMED_IN_A_SUMMARY = 3


class Audience(NamedTuple):
    space_id: int
    subjects: list[str] | None  # None stands for all of them.
    types: Collection[str] = ()  # Empty for all of them.

    def turns(self) -> QuerySet[Turn]:
        turns = Turn.objects.all()
        return turns if self.subjects is None else turns.filter(subject__in=self.subjects)


class Stretch(NamedTuple):
    items: list[Json]
    next: int
    missed: bool  # Some after the cursor had been pruned already.


def newest_id(space_id: int) -> int:
    newest = Event.objects.filter(space_id=space_id).aggregate(id=Max("id"))["id"]
    return int(newest or Space.objects.get(pk=space_id).events_forgotten)


def events_after(audience: Audience, cursor: int, limit: int) -> Stretch:
    # First, so that the cursor never moves past an event that commits during this read.
    newest = newest_id(audience.space_id)
    events = Event.objects.filter(space_id=audience.space_id, id__gt=cursor, id__lte=newest)
    events = events.exclude(type=PLACEHOLDER)
    if audience.types:
        events = events.filter(type__in=audience.types)
    if audience.subjects is not None:
        concerns_them = Exists(audience.turns().filter(event=OuterRef("pk")))
        events = events.filter(~Q(type__in=_OF_ANSWERS) | concerns_them)
        events = events.filter(subject__in=audience.subjects)
    fields = ("id", "at", "type", "details", "fact__subject", "fact__entity", "fact__key")
    found = events.order_by("id").values_list(*fields)[:limit] if newest > cursor else []
    items = [_view(audience, *each) for each in found]
    forgotten = Space.objects.filter(pk=audience.space_id, events_forgotten__gt=cursor)
    return Stretch(items, items[-1]["id"] if len(items) == limit else newest, forgotten.exists())


def answers_of(audience: Audience, event_id: int) -> QuerySet[Turn, tuple[str, str, str]]:
    turns = audience.turns().filter(event_id=event_id, event__space_id=audience.space_id)
    return turns.order_by("subject", "id").values_list("subject", "answer__entity", "answer__key")


def _view(audience: Audience, event_id: int, at: int, type: str, details: str, *place: Any) -> Json:
    shown: Json = {"id": event_id, "type": type, "at": format_instant(at)}
    shown |= msgspec.json.decode(details)
    if "checker" in shown:
        if audience.subjects is not None:
            shown.pop("error", None)  # It may quote one subject's data.
        state = "is failing" if type == Event.Type.CHECKER_FAILING else "works again"
        summary = f"The checker {shown['checker']} {state}. {shown.get('error', '')}"
        return shown | {"summary": summary.strip()}
    address = Address(*place)
    if type not in _OF_ANSWERS:
        return shown | address._asdict() | {"summary": f"{_name(address)} {_HAPPENED[type]}."}

    turned = answers_of(audience, event_id)
    answers = [Address(*each) for each in turned[:ANSWERS_LISTED]]
    count = len(answers) if len(answers) < ANSWERS_LISTED else turned.count()
    reason = shown.pop("reason", None)
    return shown | {
        "cause": address._asdict() | ({"reason": reason} if reason else {}),
        "count": count,
        "answers": [each._asdict() for each in answers],
        "summary": _turn_in_words(address, reason, answers, count),
    }


def _turn_in_words(cause: Address, reason: str | None, answers: list[Address], count: int) -> str:
    if answers == [cause]:
        happened = f"out: it {_HAPPENED[reason]}" if reason else "in again"
        return f"The answer {_name(cause)} is {happened}."
    names = ", ".join(map(_name, answers[:_NAMED_IN_A_SUMMARY]))
    if count > _NAMED_IN_A_SUMMARY:
        names += f" and {count - _NAMED_IN_A_SUMMARY:,} more"
    how_many = "1 answer" if count == 1 else f"{count:,} answers"
    verb = "is" if count == 1 else "are"
    if reason:
        return f"{how_many} {verb} out because {_name(cause)} {_HAPPENED[reason]}: {names}."
    return f"{how_many} that {_name(cause)} had put out {verb} in again: {names}."


def _name(address: Address) -> str:
    return label(address) + (f" (of {address.subject!r})" if address.subject else "")
