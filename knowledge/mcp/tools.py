"""The tools for facts and answers. A model reads each docstring, so they say when to call it."""

import json
from contextlib import suppress
from typing import Self

from django.db.models import Q
from pydantic import Field, model_validator

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import NotFoundError
from knowledge.fields import Note, Part, Strict, Subject
from knowledge.mcp.tool import Tool
from knowledge.reads import relations
from knowledge.reads.history import history
from knowledge.reads.listing import Filters, Paging, list_facts
from knowledge.reads.lookup import address_of, examine
from knowledge.reads.sieves import Sieve
from knowledge.reads.views import event_view, prompt_view, tree_node, view
from knowledge.requests import Action, AnswerWrite, FactWrite, Place
from knowledge.rules.values import Json, Value
from knowledge.services import recall as reading
from knowledge.services import uses
from knowledge.services.actions import ActionType, act
from knowledge.services.outcomes import saved_view
from knowledge.services.waiting import WaitSeconds
from knowledge.services.writes import write

SIMILAR_SHOWN = 3
NODES_EXPLAINED = 30


_ALWAYS_SHOWN = ("entity", "key", "value", "verdict", "state", "sentence")
_SHOWN_IF_ANY = (
    *("subject", "kind", "digest", "source", "checked_at", "pinned", "flapping", "check"),
    *("inputs", "notices", "proposal", "outcome"),
)
_CULPRITS_SHOWN = 5
_SIMILAR_SEARCHED = 50


class Recalling(Strict):
    query: Note | None = None
    """Words, or a plain question."""
    entity: Part | None = None
    """With key, one exact fact. Alone, everything about this entity."""
    key: Part | None = None
    subject: Subject | None = None
    """Whose facts to look at, besides the shared ones. Usually left out."""
    limit: int = Field(default=10, ge=1, le=100)
    cursor: str | None = Field(default=None, max_length=40)
    """The `next` of an earlier reply, to get more."""
    wait: WaitSeconds = 0
    """For one exact fact that is stale or out: wait so many seconds for its recheck."""

    @model_validator(mode="after")
    def _key_with_entity(self) -> Self:
        if self.key and not self.entity:
            raise ValueError("A key needs its entity. To search, give query instead.")
        return self


def brief(shown: Json) -> Json:
    """A view without what would only fill a model's context."""
    kept = {name: shown[name] for name in _ALWAYS_SHOWN if name in shown}
    kept |= {name: shown[name] for name in _SHOWN_IF_ANY if shown.get(name)}
    culprits = shown["because"][:_CULPRITS_SHOWN]
    because = [{name: part for name, part in each.items() if name != "path"} for each in culprits]
    return kept | ({"because": because} if because else {})


def remember(actor: Actor, arguments: FactWrite) -> Json:
    """Save something that you have just been told, or have just seen at its source. Give `text`,
    one sentence that makes sense alone; or `entity`, `key` and `value` for what has one current
    value, which then replaces the earlier one. Never save what you recalled from this store, or
    worked out from it: the copy would count as new evidence, and make an old fact look fresh. The
    reply lists similar notes. If the new one supersedes one of them, call `forget` on that."""
    saved = _save(actor, arguments)
    address = address_of(actor, arguments)
    if not (address.is_note and arguments.value):
        return saved
    text = str(arguments.value.data)[:2000]
    alike = Filters.model_construct(q=text, subject=address.subject, limit=_SIMILAR_SEARCHED)
    # Its own rare words would keep the common ones from selecting any other note. The other tests
    # come after the search, which would otherwise pass over every match that fails them.
    itself = Q(**address._asdict())
    similar = [
        (judge, found)
        for judge, found in list_facts(actor, alike, Sieve(~itself)).found
        if (other := found.node.address).is_note
        and other.subject == address.subject
        and not found.because
    ][:SIMILAR_SHOWN]
    for judge, found in similar:
        uses.note_use(actor, judge, found)
    return saved | {"similar": [brief(view(found)) for _, found in similar]}


def forget(actor: Actor, arguments: Action) -> Json:
    """Stop using a fact or note that was superseded, or that the user wants dropped. Give the
    `entity` and `key` that `recall` or `remember` showed. It stays in the history, and operators
    can restore it."""
    return _act(actor, "retract", arguments)


def recall(actor: Actor, arguments: Recalling) -> Json:
    """Look something up, by `query` or by `entity` and `key`. Each result has a sentence that says
    how old it is: pass that age on. Verify what is STALE before you rely on it. What is out has no
    value: find it out anew, and don't guess."""
    if arguments.entity and arguments.key:
        exact = reading.Lookup(**arguments.model_dump(include={"entity", "key", "subject", "wait"}))
        return brief(view(reading.recall(actor, exact)[1]))
    subject = _searched_subject(actor, arguments.subject)
    given = arguments.model_dump(include={"entity", "limit", "cursor"})
    page = reading.browse(actor, Filters(q=arguments.query, subject=subject, **given))
    items = [brief(view(found)) for _, found in page.found]
    searched = {"space": actor.space, "subject": subject}
    searched |= {"entity": arguments.entity} if arguments.entity else {}
    return {"items": items, "next": page.next, **({} if items else {"searched": searched})}


def context(actor: Actor, arguments: reading.ContextQuery) -> Json:
    """Call this when you start a task. It returns the standing instructions, and the facts that
    bear on `query` with their ages, within a budget of tokens. `refetch` lists relevant facts that
    are out of date."""
    arguments.subject = _searched_subject(actor, arguments.subject)
    packed = prompt_view(reading.context(actor, arguments))
    addresses = ("subject", "entity", "key", "digest")
    items = [{name: each[name] for name in addresses} for each in packed["items"]]
    return packed | {"items": items, "refetch": [brief(each) for each in packed["refetch"]]}


def save_answer(actor: Actor, arguments: AnswerWrite) -> Json:
    """Save something that you worked out from stored facts, and list those as `inputs`, each with
    the `digest` that you read. `recall` then returns it for as long as they hold, and otherwise
    says which one failed."""
    return _save(actor, arguments)


def confirm(actor: Actor, arguments: Action) -> Json:
    """You have just checked a fact with its source or with the user, and it is still true. This
    makes it fresh, so never confirm one merely because you recalled it."""
    return _act(actor, "confirm", arguments)


def refute(actor: Actor, arguments: Action) -> Json:
    """A fact has proved false, and you don't have the right value. It goes out, with every answer
    that rests on it. If you do have the right value, `remember` that instead."""
    return _act(actor, "refute", arguments)


def explain(actor: Actor, arguments: Place) -> Json:
    """Why a fact or an answer stands as it does: its evidence, who saw it and when, and all that
    it rests on."""
    judge, root = examine(actor, address_of(actor, arguments))
    tree = relations.tree(judge, root, depth=NODES_EXPLAINED)
    nodes = [tree_node(judge, each, last_known=False) for each in tree.readings[:NODES_EXPLAINED]]
    uses.note_use(actor, judge, root)
    seen = history(actor, judge, root, Paging(limit=10)).events
    return brief(nodes[0]) | {
        "evidence": nodes[0]["evidence"],
        "rests_on": [brief(each) for each in nodes[1:]],
        "complete": tree.complete and len(nodes) == len(tree.readings),
        "history": [event_view(each) for each in seen],
    }


def _searched_subject(actor: Actor, subject: str | None) -> str:
    """A search sees what is shared anyway, so "" is only a blank that a model has filled in."""
    return actor.readable(subject or None)


def _act(actor: Actor, type: ActionType, action: Action) -> Json:
    return brief(saved_view(actor, action, act(actor, type, action)))


def _save(actor: Actor, request: FactWrite) -> Json:
    request = _as_held(actor, request)
    return brief(saved_view(actor, request, write(actor, request)))


def _as_held[W: FactWrite](actor: Actor, request: W) -> W:
    """Some clients send every value as text. "8" from them isn't a change from a stored 8."""
    assert request.value
    with suppress(NotFoundError, ValueError, RecursionError):
        if isinstance(text := request.value.data, str):
            parsed = Value.of(json.loads(text))
            _, found = examine(actor, address_of(actor, request))
            if parsed.digest == found.held.digest:
                return request.model_copy(update={"value": parsed})
    return request


TOOLS = [
    *(Tool(Scope.READ, each) for each in (context, recall, explain)),
    *(Tool(Scope.WRITE, each) for each in (remember, forget, save_answer, confirm, refute)),
]
