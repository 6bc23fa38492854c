"""LangGraph's four operations, as reads and writes of facts."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice, takewhile

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from stilltrue_client import recording
from stilltrue_client.api import LARGEST_PAGE
from stilltrue_client.clients import Stilltrue
from stilltrue_client.errors import NotFoundError
from stilltrue_client.langgraph.items import AgedItem, Namespace, entity_of, namespace_of, value_of
from stilltrue_client.langgraph.matching import meets, passes
from stilltrue_client.replies import Fact, Saved
from stilltrue_client.results import logger

LONGEST_QUERY = 2000


class StilltrueStore(BaseStore):
    """Items age as `kind` says. What is out is never returned, and no read renews anything."""

    supports_ttl = True

    def __init__(
        self,
        client: Stilltrue | None = None,
        *,
        kind: str | None = None,
        subject: str | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self.client = client or Stilltrue()
        self.ttl_config = ttl
        self._kind = kind
        self._subject = subject
        self._own_subject: str | None = subject

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads come first, and the last put to an item counts."""
        ops = list(ops)
        results = [self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            saved = self._put(put)
            if saved and saved.proposal:
                logger.warning("%s %s: %s", saved.entity, saved.key, saved.proposal.detail)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp() if op.namespace:
                fact = self.client.get(entity_of(op.namespace), op.key, subject=self._subject)
                return AgedItem.of(fact) if fact and fact.is_in else None
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._namespaces(op)
        return None

    def _put(self, op: PutOp) -> Saved | None:
        entity, subject = entity_of(op.namespace), self._subject
        if op.value is None:
            with suppress(NotFoundError):
                return self.client.retract(entity, op.key, subject=subject)
            return None
        ttl = "never" if op.ttl is None else max(timedelta(minutes=op.ttl), timedelta.resolution)
        saved = self.client.write(
            entity, op.key, dict(op.value), subject=subject, kind=self._kind, ttl=ttl
        )
        # Writing a value again doesn't lift its retraction, but a put does undo a delete.
        if not saved.proposal and any(each.reason == "retracted" for each in saved.because):
            return self.client.restore(entity, op.key, subject=subject, digest=saved.digest)
        return saved

    def _search(self, op: SearchOp) -> list[SearchItem]:
        wanted = (each for each in self._ranked(op) if passes(value_of(each[0]), op.filter or {}))
        with recording.sifting():
            found = list(islice(wanted, op.offset, op.offset + op.limit))
        for fact, _ in found:
            recording.current().add(fact)
        return [AgedItem.of(fact, score) for fact, score in found]

    def _ranked(self, op: SearchOp) -> Iterator[tuple[Fact, float | None]]:
        """To LangGraph a query orders items and excludes none, so the rest follow the matches."""
        page_size = LARGEST_PAGE if op.filter else min(op.offset + op.limit, LARGEST_PAGE)
        matched = set()
        if query := (op.query or "").replace("\0", " ").strip()[:LONGEST_QUERY]:
            for fact in self._facts(op.namespace_prefix, page_size, query):
                matched.add((fact.entity, fact.key))
                yield fact, 1 / len(matched)
        for fact in self._facts(op.namespace_prefix, page_size):
            if (fact.entity, fact.key) not in matched:
                yield fact, None

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        fixed = tuple(takewhile(lambda part: part != "*", prefix))
        with recording.sifting():
            every = {namespace_of(fact.entity) for fact in self._facts(fixed, LARGEST_PAGE)}
        found = {
            namespace[: op.max_depth]
            for namespace in every
            if all(meets(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _facts(self, prefix: Namespace, page_size: int, query: str | None = None) -> Iterator[Fact]:
        if self._own_subject is None:
            self._own_subject = self.client.whoami().subject
        within = entity_of(prefix) or None
        listed = self.client.facts(
            query, within=within, subject=self._subject, verdict="in", page_size=page_size
        )
        # A list has the shared facts too, which `get` and `delete` wouldn't reach.
        return (fact for fact in listed if fact.subject == self._own_subject)
