"""One use of a tool's result or an answer: found in the store, or worked out and then saved."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, TypedDict, cast

from stilltrue_client import recording
from stilltrue_client.api import Api
from stilltrue_client.arguments import fingerprint
from stilltrue_client.errors import NoValueError, RequestError, TooLargeError, UnavailableError
from stilltrue_client.options import Duration, Input, Write, WriteOptions
from stilltrue_client.replies import Address, Fact, Saved
from stilltrue_client.shapes import PLAIN_JSON, Shape

MAX_INPUTS = 1000
INPUT_GROUPS = "input-groups"

logger = logging.getLogger("stilltrue_client")

_UNSET: Any = object()


class SavingOptions(TypedDict, total=False):
    kind: str | None
    ttl: Duration | None
    source: str | None
    require_store: bool
    """Raise UnavailableError, instead of carrying on without the store."""


class _NotSavedError(Exception):
    """The caller still gets the result; the next one will have to work it out again."""


class Result(ABC):
    def __init__(
        self, api: Api, address: Address, options: SavingOptions, shape: Shape = PLAIN_JSON
    ) -> None:
        self.address = address
        self.needed = True
        """The store had no usable value, so the block must set `value`."""
        self.fact: Fact | None = None
        """What the store holds, once that is this very value."""
        self.not_saved: str | None = None
        """Why a new value wasn't saved."""
        self._api = api
        self._shape = shape
        self._value = _UNSET
        self._reads = recording.Recording()
        self._require_store = options.get("require_store", False)
        self._terms = WriteOptions(
            subject=address.subject,
            kind=options.get("kind"),
            ttl=options.get("ttl") or "never",  # Left out, an earlier one would stay in force.
            source=options.get("source"),
        )

    @property
    def value(self) -> Any:
        if self._value is _UNSET:
            raise NoValueError(f"{self._name} has no value yet. Set it when `needed` is true.")
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        self._value = value

    @asynccontextmanager
    async def working(self) -> AsyncIterator[Self]:
        outer = recording.current()
        try:
            await self._find()
            self._begin()
            with recording.recording_into(self._reads):
                yield self
            if self.needed:
                await self._keep()
        finally:
            self._tell(outer)

    @abstractmethod
    def _is_usable(self, fact: Fact) -> bool: ...

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    async def _write(self, data: Any) -> Fact: ...

    @property
    def _name(self) -> str:
        return f"{self.address.entity} {self.address.key}"

    def _tell(self, outer: recording.Recording) -> None:
        if self.fact:
            outer.add(self.fact)
        else:
            outer.add_gap(f"It used {self._name}, which wasn't saved.")
            for fact in self._reads.close()[0]:  # So that a tool around it knows whose they were.
                outer.add(fact)

    async def _find(self) -> None:
        address = self.address
        # Otherwise a store that hangs would hold up every call for all its retries.
        if self._api.connection.seems_down and not self._require_store:
            self.not_saved = "The store was unavailable a moment ago."
            return
        try:
            with recording.untracked():
                fact = await self._api.get(address.entity, address.key, subject=address.subject)
        except UnavailableError as error:
            if self._require_store:
                raise
            self.not_saved = error.detail
            return
        if fact and self._is_usable(fact):
            with suppress(ValueError):  # Saved by code that returned another type.
                self._value = self._shape.revive(fact.value)
                self.fact, self.needed = fact, False

    async def _keep(self) -> None:
        try:
            with recording.untracked():
                self.fact = await self._save(self._flattened())
        except _NotSavedError as reason:
            self.not_saved = str(reason)
            logger.warning("%s wasn't saved. %s", self._name, reason)

    def _flattened(self) -> Any:
        if self._value is _UNSET:
            raise _NotSavedError("The block set no value.")
        try:
            data, self._value = self._shape.flatten(self._value)
        except ValueError as error:
            raise _NotSavedError(
                f"Return JSON, or annotate the return type with one that pydantic knows: {error}"
            ) from error
        return data

    async def _save(self, data: Any) -> Fact:
        if self.not_saved:  # The lookup failed, so don't wait for the store twice.
            raise _NotSavedError(self.not_saved)
        try:
            fact = await self._write(data)
        except RequestError as error:
            if self._may_carry_on(error):
                raise _NotSavedError(error.detail) from error
            raise
        if isinstance(fact, Saved) and fact.proposal:
            raise _NotSavedError(fact.proposal.detail)
        if not fact.has_value or fact.value != data:
            raise _NotSavedError(f"The store says instead: {fact.sentence}")
        return fact

    def _may_carry_on(self, error: RequestError) -> bool:
        """A fault of this one result, unlike a bad token or kind, which every call would meet."""
        if isinstance(error, UnavailableError):
            return not self._require_store
        return isinstance(error, TooLargeError) or any(map(error.concerns, ("value", "inputs")))


class ToolResult(Result):
    def _is_usable(self, fact: Fact) -> bool:
        return fact.is_fresh

    def _begin(self) -> None:
        # A slow call mustn't look newer than it is, or displace one that started later.
        self._terms["observed_at"] = self._api.connection.now()

    async def _write(self, data: Any) -> Fact:
        if owners := {fact.subject for fact in self._reads.close()[0] if fact.subject}:
            own = self.address.subject
            owners.discard((await self._api.whoami()).subject if own is None else own)
        if owners:
            raise _NotSavedError(
                f"It read a fact of subject {min(owners)!r}, and others would see the result. "
                "Give the tool that subject."
            )
        return await self._api.write(self.address.entity, self.address.key, data, **self._terms)


class Answer(Result):
    """What a `deriving` block yields."""

    def _is_usable(self, fact: Fact) -> bool:
        return fact.is_in

    def _begin(self) -> None:
        recording.follow_threads()

    def _tell(self, outer: recording.Recording) -> None:
        inputs, gap = self._reads.close()
        # One that read nothing is mere computation, and no reason to leave the outer one unsaved.
        if inputs or gap or self.fact or self._value is _UNSET:
            super()._tell(outer)

    async def _write(self, data: Any) -> Fact:
        inputs, gap = self._reads.close()
        if gap or not inputs:
            raise _NotSavedError(gap or "It read no facts, so nothing could ever put it out.")
        entity, key = self.address.entity, self.address.key
        if len(inputs) <= MAX_INPUTS:
            return await self._api.answer(entity, key, data, inputs, **self._terms)

        groups = [
            self._group(start, inputs[start : start + MAX_INPUTS])
            for start in range(0, len(inputs), MAX_INPUTS)
        ]
        on_groups: list[Input] = [{"entity": INPUT_GROUPS, "key": each["key"]} for each in groups]
        await self._api.batch([*groups, self._batched(entity, key, data, on_groups)])
        return await self._api.lookup(entity, key, subject=self.address.subject)

    def _group(self, start: int, inputs: list[Fact]) -> Write:
        """An answer in between, for inputs past the server's limit."""
        owner = fingerprint(repr((self.address.entity, self.address.key)))
        digests = fingerprint(repr([fact.digest for fact in inputs]))
        return self._batched(INPUT_GROUPS, f"{owner}-{start}", digests, inputs)

    def _batched(self, entity: str, key: str, value: Any, inputs: Iterable[Input]) -> Write:
        write = {"entity": entity, "key": key, "value": value, "inputs": inputs, **self._terms}
        return cast(Write, write)
