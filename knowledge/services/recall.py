"""An agent's reads: they are counted, and ask for whatever is stale or out to be rechecked."""

from knowledge.accounts.actors import Actor
from knowledge.fields import Instant
from knowledge.reads.listing import Filters, Page, list_facts
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.prompt import Prompt, PromptQuery, pack
from knowledge.requests import Place
from knowledge.rules.reading import Judge, Reading
from knowledge.services import uses
from knowledge.services.waiting import Found, WaitSeconds, after_rechecks
from knowledge.store.rows import Row


class AsOf(Place):
    at: Instant | None = None
    """Judge it as of this time, past or future."""
    known_at: Instant | None = None
    """Use only what the store had heard by this time."""
    last_known: bool = False
    """Include the value even if it is out. A strict kind's expired value stays hidden."""


class Lookup(AsOf):
    wait: WaitSeconds = 0
    """If this read asks for a recheck, wait up to so many seconds for its result."""


class ContextQuery(PromptQuery):
    wait: WaitSeconds = 0
    """If this asks for rechecks, wait up to so many seconds for them, and pack again."""


def recall(actor: Actor, lookup: Lookup) -> tuple[Judge[Row], Reading]:
    address = address_of(actor, lookup)
    if lookup.at is not None or lookup.known_at is not None:
        return examine(actor, address, lookup.at, lookup.known_at)
    [(judge, reading)] = after_rechecks(actor, lambda: [examine(actor, address)], lookup.wait)
    uses.note_use(actor, judge, reading)
    return judge, reading


def browse(actor: Actor, filters: Filters) -> Page:
    page = list_facts(actor, filters)
    for judge, reading in page.found:
        uses.note_use(actor, judge, reading)
    return page


def context(actor: Actor, query: ContextQuery) -> Prompt:
    packed: list[Prompt] = []

    def read() -> Found:
        packed[:] = [pack(actor, query)]
        return packed[0].given

    for judge, reading in after_rechecks(actor, read, query.wait):
        uses.note_use(actor, judge, reading)
    return packed[0]
