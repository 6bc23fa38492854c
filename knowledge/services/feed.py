"""Following the event feed, and keeping it to its stated age."""

from typing import Annotated

from django.db.models import Max
from pydantic import Field, StringConstraints

from knowledge import outages, sql
from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.errors import InvalidError, unknown
from knowledge.fields import Note, Strict, Subject
from knowledge.models import Event, Turn
from knowledge.reads.feed import Audience, Stretch, events_after, newest_id
from knowledge.reads.listing import visible_subjects
from knowledge.rules.times import DAY
from knowledge.services.waiting import WaitSeconds, patience
from knowledge.store import pruning, turns
from knowledge.store.locking import writing_to

EVENTS_KEPT = 30 * DAY


class Following(Strict):
    cursor: Annotated[str, StringConstraints(max_length=18)] | None = None
    """The `next` of the previous reply, or "now". Left out, from the oldest event that is kept."""
    limit: int = Field(default=100, ge=1, le=500)
    types: Note = ""
    """Only these, separated by commas."""
    subject: Subject | None = None
    """This subject's events as well as the shared ones. Left out, the token's own subject."""
    all_subjects: bool = False
    """Every subject's events. Needs the admin scope."""
    wait: WaitSeconds = 0
    """If there is nothing new, wait up to so many seconds for something."""


def follow(actor: Actor, query: Following) -> Stretch:
    types = [name.strip() for name in query.types.split(",") if name.strip()]
    for name in set(types) - set(Event.Type.values):
        raise InvalidError(unknown("type of event", name, Event.Type.values), "types")
    subjects = visible_subjects(actor, query.subject, query.all_subjects)
    audience = Audience(actor.space_id, subjects, types)
    # So that what time alone has done is in the feed even while no worker runs.
    if turns.spaces_to_catch_up().filter(pk=actor.space_id).exists():
        with outages.tolerated():
            turns.announce_some(actor.space_id)
    found = events_after(audience, _position(actor, query.cursor), query.limit)
    missed = found.missed and query.cursor is not None
    with patience(query.wait) as time_to_wait:
        while not (found.items or missed) and time_to_wait.pause():
            if newest_id(actor.space_id) > found.next:
                found = events_after(audience, found.next, query.limit)
    return found._replace(missed=missed)


def forget_old_events(now: int) -> bool:
    oldest = Event.objects.order_by("id").values("id")[: pruning.ROWS_AT_ONCE]
    old = Event.objects.filter(id__in=oldest, at__lt=now - EVENTS_KEPT)
    last_in_spaces = list(old.values_list("space_id").annotate(last=Max("id")))
    for space_id, last in last_in_spaces:
        with writing_to(space_id):
            pruned = Space.objects.filter(pk=space_id, events_forgotten__lt=last)
            pruned.update(events_forgotten=last)
            # One event may stand for any number of answers, so those go first, in batches too.
            ids = Event.objects.filter(space_id=space_id, id__lte=last).values_list("id", flat=True)
            turned = Turn.objects.filter(event_id__in=list(ids)).order_by("event_id")
            pruning.delete_some(turned)
            if not turned.exists():
                gone = "DELETE FROM knowledge_event WHERE space_id = %s AND id <= %s"
                sql.execute(gone, [space_id, last])
    return bool(last_in_spaces)


def _position(actor: Actor, cursor: str | None) -> int:
    newest = newest_id(actor.space_id)
    if cursor is None or cursor == "now":
        return newest if cursor else 0
    if not (cursor.isascii() and cursor.isdigit() and int(cursor) <= newest):
        raise InvalidError(
            'Pass the `next` of an earlier reply from this space, unchanged, or "now".', "cursor"
        )
    return int(cursor)
