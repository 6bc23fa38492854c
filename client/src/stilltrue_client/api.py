"""The routes that an agent uses, each written once for both clients."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import aclosing
from typing import Any, Literal, Unpack

from stilltrue_client import recording
from stilltrue_client.connection import Connection
from stilltrue_client.errors import NotFoundError, RequestError
from stilltrue_client.options import (
    ActionOptions,
    AsOf,
    Audience,
    ContextOptions,
    Filters,
    Input,
    Instant,
    LookupOptions,
    Whose,
    Write,
    WriteOptions,
)
from stilltrue_client.replies import (
    Claim,
    Context,
    Counts,
    Events,
    Fact,
    Identity,
    Observation,
    Page,
    Reply,
    Reported,
    Saved,
    Tree,
)

LARGEST_PAGE = 500


_NOT_STATED: Any = object()


class Api:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def remember(self, text: str, **options: Unpack[WriteOptions]) -> Saved:
        """Save a plain sentence. The same sentence twice is one fact."""
        return await self.connection.call("POST", "facts", Saved, {"text": text, **options})

    async def write(
        self, entity: str, key: str, value: Any, **options: Unpack[WriteOptions]
    ) -> Saved:
        """Save a value. The same value again confirms it; None records an absence."""
        return await self._change("facts", entity, key, {"value": value, **options})

    async def answer(
        self,
        entity: str,
        key: str,
        value: Any,
        inputs: Iterable[Input],
        **options: Unpack[WriteOptions],
    ) -> Saved:
        """Save a value derived from `inputs`. Raises ConflictError if one moved since its read."""
        fields = {"value": value, "inputs": inputs, **options}
        return await self._change("answers", entity, key, fields)

    async def batch(self, writes: Iterable[Write]) -> Counts:
        """Save up to 5,000 facts and answers, in order, all or none."""
        return await self.connection.call("POST", "batch", Counts, {"writes": writes})

    async def confirm(self, entity: str, key: str, **options: Unpack[ActionOptions]) -> Saved:
        """You checked the source, and the value is still true."""
        return await self._change("facts/confirm", entity, key, options)

    async def refute(self, entity: str, key: str, **options: Unpack[ActionOptions]) -> Saved:
        """The value is false, and you have no other."""
        return await self._change("facts/refute", entity, key, options)

    async def retract(self, entity: str, key: str, **options: Unpack[ActionOptions]) -> Saved:
        """Withhold the value, whether or not it is true."""
        return await self._change("facts/retract", entity, key, options)

    async def restore(self, entity: str, key: str, **options: Unpack[ActionOptions]) -> Saved:
        """Lift a retraction."""
        return await self._change("facts/restore", entity, key, options)

    async def pin(
        self,
        entity: str,
        key: str,
        *,
        valid_until: Instant | None = None,
        **options: Unpack[ActionOptions],
    ) -> Saved:
        """Keep a fact fresh for ever, or until `valid_until`. Needs the pin scope."""
        return await self._change("facts/pin", entity, key, {"valid_until": valid_until, **options})

    async def unpin(self, entity: str, key: str, **options: Unpack[ActionOptions]) -> Saved:
        """Let a pinned fact age again. Needs the pin scope."""
        return await self._change("facts/unpin", entity, key, options)

    async def recheck(self, entity: str, key: str, **options: Unpack[ActionOptions]) -> Saved:
        """Put a fact, or all that an answer rests on, first in the queue. Returns at once."""
        return await self._change("facts/recheck", entity, key, options)

    async def lookup(self, entity: str, key: str, **options: Unpack[LookupOptions]) -> Fact:
        """One fact or answer, in or out. Raises NotFoundError if the address is empty."""
        fact = await self._read("facts/lookup", Fact, {"entity": entity, "key": key, **options})
        _note_lookup(fact, options)
        return fact

    async def get(self, entity: str, key: str, **options: Unpack[LookupOptions]) -> Fact | None:
        """As `lookup`, but None if the address is empty."""
        try:
            return await self.lookup(entity, key, **options)
        except NotFoundError:
            return None

    async def page(
        self,
        q: str | None = None,
        *,
        limit: int = 100,
        cursor: str | None = None,
        **filters: Unpack[Filters],
    ) -> Page[Fact]:
        """One page of a list or a search. Pass its `next` as `cursor`."""
        fields = {"q": q, "limit": limit, "cursor": cursor, **filters}
        page = await self._read("facts", Page[Fact], fields)
        for fact in page.items:
            recording.current().add(fact)
        return page

    async def facts(
        self, q: str | None = None, *, page_size: int = 100, **filters: Unpack[Filters]
    ) -> AsyncGenerator[Fact]:
        """Every match, fetched a page at a time as you iterate."""
        fields = {"q": q, "limit": page_size, **filters}
        async with aclosing(self._each("facts", Page[Fact], fields)) as facts:
            async for fact in facts:
                recording.current().add(fact)
                yield fact

    async def search(self, q: str, *, limit: int = 10, **filters: Unpack[Filters]) -> list[Fact]:
        """The best matches among what is in, or among what is out with verdict="out"."""
        filters.setdefault("verdict", "in")
        found: list[Fact] = []
        async with aclosing(self.facts(q, page_size=min(limit, LARGEST_PAGE), **filters)) as facts:
            async for fact in facts:
                found.append(fact)
                if len(found) == limit:
                    break
        return found

    async def context(
        self, query: str, budget_tokens: int, **options: Unpack[ContextOptions]
    ) -> Context:
        """What is known about `query`, as text for a prompt."""
        fields = {"query": query, "budget_tokens": budget_tokens, **options}
        context = await self._read("context", Context, fields, "POST")
        for fact in context.items:
            recording.current().add(fact)
        for fact in filter(_is_awaited, context.refetch):
            _note_lookup(fact, {})
        return context

    def history(
        self, entity: str, key: str, *, page_size: int = 20, **whose: Unpack[Whose]
    ) -> AsyncGenerator[Observation]:
        """An address's observations, newest first."""
        fields = {"entity": entity, "key": key, "limit": page_size, **whose}
        return self._each("facts/history", Page[Observation], fields)

    async def tree(
        self, entity: str, key: str, *, depth: int | None = None, **options: Unpack[AsOf]
    ) -> Tree:
        """An answer, and all that it rests on."""
        fields = {"entity": entity, "key": key, "depth": depth, **options}
        tree = await self._read("facts/tree", Tree, fields)
        _note_lookup(tree.nodes[0], options)
        return tree

    async def events(
        self,
        cursor: str | None = None,
        *,
        limit: int | None = None,
        wait: float | None = None,
        types: Iterable[str] | None = None,
        **whose: Unpack[Audience],
    ) -> Events:
        """What has happened since `cursor`, which is the `next` of the call before, or "now"."""
        fields = {"cursor": cursor, "limit": limit, "wait": wait, "types": types, **whose}
        return await self.connection.call("GET", "events", Events, fields)

    async def claim(
        self, checker: str | None = None, *, limit: int | None = None, **whose: Unpack[Audience]
    ) -> list[Claim]:
        """Take on rechecks that wait for an agent. Report each before its lease ends."""
        fields = {"checker": checker, "limit": limit, **whose}
        return (await self.connection.call("POST", "rechecks/claim", Page[Claim], fields)).items

    async def report(
        self,
        claim: Claim | str,
        result: Literal["value", "confirmed", "refuted", "error"],
        value: Any = _NOT_STATED,
        *,
        observed_at: Instant | None = None,
        note: str | None = None,
    ) -> Reported:
        """Say what came of a claim, or of its `lease`."""
        lease = claim.lease if isinstance(claim, Claim) else claim
        fields = {"lease": lease, "result": result, "observed_at": observed_at, "note": note}
        if value is not _NOT_STATED:
            fields["value"] = value
        return await self.connection.call("POST", "rechecks/report", Reported, fields)

    async def whoami(self) -> Identity:
        """The space, scope and subject that the token stands for."""
        return await self.connection.call("GET", "whoami", Identity, {})

    async def _change(self, path: str, entity: str, key: str, options: Mapping[str, Any]) -> Saved:
        fields = {"entity": entity, "key": key, **options}
        saved = await self.connection.call("POST", path, Saved, fields)
        if "value" in fields and saved.has_value and saved.value == fields["value"]:
            recording.current().fill_gap((fields.get("subject"), entity, key), saved)
        return saved

    async def _read[R: Reply](
        self,
        path: str,
        reply: type[R],
        fields: Mapping[str, Any],
        method: Literal["GET", "POST"] = "GET",
    ) -> R:
        try:
            return await self.connection.call(method, path, reply, fields)
        except RequestError as error:
            if not _is_of_another_time(fields) or not isinstance(error, NotFoundError):
                place = fields.get("subject"), fields.get("entity", ""), fields.get("key", "")
                recording.current().add_failure(error, place)
            raise

    async def _each[R: Reply](
        self, path: str, page_type: type[Page[R]], fields: Mapping[str, Any]
    ) -> AsyncGenerator[R]:
        cursor = None
        while True:
            page = await self._read(path, page_type, {**fields, "cursor": cursor})
            for item in page.items:
                yield item
            if (cursor := page.next) is None:
                return


def _is_of_another_time(options: Mapping[str, Any]) -> bool:
    return bool(options.get("at") or options.get("known_at"))


def _is_awaited(out: Fact) -> bool:
    """Not a retraction, nor an old answer, which may be the very one that is being replaced."""
    return out.weakest is None and all(each.reason != "retracted" for each in out.because)


def _note_lookup(fact: Fact, options: AsOf) -> None:
    if _is_of_another_time(options):
        return
    if fact.has_value:
        recording.current().add(fact)
    else:
        place = fact.subject, fact.entity, fact.key
        recording.current().add_gap(f"It read a fact that is out: {fact.sentence}", place)
