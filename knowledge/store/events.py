"""Adding to the event feed. Every caller holds the space's lock."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from knowledge import sql
from knowledge.models import Event
from knowledge.rules.addresses import SHARED
from knowledge.rules.ageing import lasting_flaw
from knowledge.store.rows import Row, to_json

_COLUMNS = "space_id, at, type, fact_id, subject, details"


class News(NamedTuple):
    type: str
    details: dict[str, Any]
    fact_id: int | None = None
    subject: str = SHARED

    def columns(self) -> sql.Row:
        return str(self.type), self.fact_id, self.subject, to_json(self.details)


def add(space_id: int, at: int, news: Iterable[News]) -> None:
    sql.insert("knowledge_event", _COLUMNS, [(space_id, at, *each.columns()) for each in news])


def add_one(space_id: int, at: int, news: News) -> int:
    query = f"INSERT INTO knowledge_event ({_COLUMNS}) VALUES (%s, %s, %s, %s, %s, %s) RETURNING id"
    return int(sql.rows(query, [space_id, at, *news.columns()])[0][0])


def news_of(before: Row, after: Row, actor: str) -> Iterator[News]:
    """What a transaction did to an address that already held something."""
    if before.held is None:
        return
    changed, held = before.digest != after.digest, after.held
    if after.told_out_by and actor.startswith("checker:") and changed:
        return  # A repair, which is told with the others of its cause as the answer comes back.
    types = [str(Event.Type.CHANGED)] if changed else []
    flaw = held and lasting_flaw(held)
    if flaw and (changed or flaw != lasting_flaw(before.held)):
        types.append(flaw)
    flaps = bool(held and held.flaps)
    if flaps and not before.held.flaps:
        types.append(Event.Type.FLAPPING)
    for type in types:
        yield News(type, {"by": actor, "flapping": flaps}, after.id, after.address.subject)
