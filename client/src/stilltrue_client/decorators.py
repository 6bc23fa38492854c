"""Wrapping a function, sync or async, so that its results come from the store while they may."""

import inspect
from annotationlib import Format
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import cached_property, wraps
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any, cast

from stilltrue_client.api import Api
from stilltrue_client.arguments import fitted, key_for
from stilltrue_client.replies import Address
from stilltrue_client.results import Answer, Result, SavingOptions, ToolResult
from stilltrue_client.shapes import Shape
from stilltrue_client.transports import Transport, run

_KEPT = "_stilltrue_kept"
_leading: ContextVar[tuple[Future[None], ...]] = ContextVar("stilltrue_leading", default=())


class DecoratorOptions(SavingOptions, total=False):
    entity: str | Callable[..., str]
    """Like `key` and `subject`, text or a function of the call's arguments."""
    key: str | Callable[..., str]
    subject: str | Callable[..., str] | None
    ignore: Collection[str]
    """Parameters that the result doesn't depend on."""


def address_of[**P](function: Callable[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> Address:
    """Where a decorated function keeps its result for these arguments."""
    kept: _Kept | None = getattr(function, _KEPT, None)
    if kept is None:
        raise TypeError(f"{function!r} isn't decorated with `tool` or `derived`.")
    receiver = (function.__self__,) if inspect.ismethod(function) else ()
    return kept.address((*receiver, *args), kwargs)


def check_options(options: SavingOptions, known: Collection[str]) -> None:
    """A misspelt `subject` would otherwise share one person's results with everyone."""
    if unknown := options.keys() - known:
        raise TypeError(f"There is no option {min(unknown)!r}. Choose from {sorted(known)}.")


def decorator[F: Callable[..., Any]](
    result_type: type[ToolResult | Answer],
    options: DecoratorOptions,
    *,
    for_sync: Api | None,
    for_async: Api,
) -> Callable[[F], F]:
    check_options(options, DecoratorOptions.__optional_keys__)
    if result_type is ToolResult and not (options.get("kind") or options.get("ttl")):
        raise TypeError('Say how its results age: give a kind, or a ttl such as "5m".')

    def decorate(function: F) -> F:
        kept = _Kept(function, result_type, options)
        if kept.is_async:

            async def wrapper(*args: Any, **kwargs: Any) -> Any:
                return await kept.call(for_async, args, kwargs)

        elif for_sync:

            def wrapper(*args: Any, **kwargs: Any) -> Any:  # type: ignore[misc]
                return run(kept.call(for_sync, args, kwargs))

        else:
            raise TypeError("AsyncStilltrue decorates async functions only. Stilltrue takes both.")
        setattr(wraps(function)(wrapper), _KEPT, kept)
        return cast(F, wrapper)

    return decorate


class _Kept:
    def __init__(
        self, function: Callable[..., Any], result_type: type[Result], options: DecoratorOptions
    ) -> None:
        self.is_async = inspect.iscoroutinefunction(function)
        self._function = function
        self._result_type = result_type
        self._options = options
        self._signature = inspect.signature(function, annotation_format=Format.STRING)
        self._ignored = set(options.get("ignore", ()))
        self._entity = options.get("entity") or _entity_for(function, result_type)
        self._under_way: dict[Address, Future[None]] = {}
        if unknown := self._ignored - self._signature.parameters.keys():
            raise TypeError(f"There is no parameter {min(unknown)!r} to ignore.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator has no result to save. Return a list.")

    def address(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Address:
        call = self._signature.bind(*args, **kwargs)
        call.apply_defaults()

        def text(part: str | Callable[..., str]) -> str:
            found = part(*call.args, **call.kwargs) if callable(part) else part
            if not isinstance(found, str):
                raise TypeError(f"An entity, a key and a subject are text, not {found!r}.")
            return found

        key, subject = self._options.get("key"), self._options.get("subject")
        counted = {name: each for name, each in call.arguments.items() if name not in self._ignored}
        return Address(
            subject=None if subject is None else text(subject),
            entity=text(self._entity),
            key=key_for(counted) if key is None else fitted(text(key)),
        )

    async def call(self, api: Api, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = self._result_type(api, self.address(args, kwargs), self._options, self._shape)
        async with self._turn(result.address, api.connection.transport), result.working():
            if result.needed:
                returned = self._function(*args, **kwargs)
                result.value = await returned if self.is_async else returned
        return result.value

    @cached_property
    def _shape(self) -> Shape:
        """Not before the first call, when forward references can be resolved."""
        return Shape.returned_by(self._function)

    @asynccontextmanager
    async def _turn(self, address: Address, transport: Transport) -> AsyncIterator[None]:
        """Let the first of identical calls finish, so that the others find what it saved."""
        mine: Future[None] = Future()
        first = self._under_way.setdefault(address, mine)
        if first is not mine:
            if first not in _leading.get():  # A function that calls itself can't wait for that.
                await transport.wait_for(first)
            yield
            return
        token = _leading.set((*_leading.get(), mine))
        try:
            yield
        finally:
            del self._under_way[address]
            mine.set_result(None)
            _leading.reset(token)


def _entity_for(function: Callable[..., Any], result_type: type[Result]) -> str:
    name = getattr(function, "__qualname__", "<lambda>")
    if name.endswith("<lambda>"):
        raise TypeError("This function has no name of its own. Give an entity.")
    # One function for each user, made by a factory, would otherwise share all their results.
    code = getattr(inspect.unwrap(function), "__code__", None)
    hidden = set(code.co_freevars if code else ()) - {"__class__"}
    if hidden or inspect.ismethod(function):
        raise TypeError(
            f"{name} uses {', '.join(sorted(hidden)) or 'its instance'}, which a key made from its "
            "arguments leaves out. Give an entity that tells it from others of that name."
        )
    return f"{'tool' if result_type is ToolResult else 'answer'}:{_module_of(function)}.{name}"


def _module_of(function: Callable[..., Any]) -> str:
    """Every script is `__main__`, so two with a `search` each would share its results."""
    names = getattr(inspect.unwrap(function), "__globals__", {})
    if function.__module__ not in ("__main__", "__mp_main__") or "__file__" not in names:
        return function.__module__
    spec: ModuleSpec | None = names.get("__spec__")
    return spec.name if spec else Path(names["__file__"]).stem
