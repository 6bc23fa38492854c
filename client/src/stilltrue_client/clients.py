"""The two clients."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import wraps
from types import TracebackType
from typing import Any, Concatenate, Self, Unpack

import httpx

from stilltrue_client.api import Api
from stilltrue_client.connection import Connection, ConnectionOptions, Settings
from stilltrue_client.decorators import DecoratorOptions, check_options, decorator
from stilltrue_client.replies import Address
from stilltrue_client.results import Answer, SavingOptions, ToolResult
from stilltrue_client.transports import Asynchronous, Blocking, Threaded, iterate, run


class AsyncStilltrue(Api):
    """The asyncio client. `url` and `token` default to STILLTRUE_URL and STILLTRUE_TOKEN."""

    def __init__(
        self, url: str | None = None, token: str | None = None, **options: Unpack[ConnectionOptions]
    ) -> None:
        settings = Settings.of(url, token, **options)
        self._transport = Asynchronous(settings.http_options)
        super().__init__(Connection(settings, self._transport))

    def tool[AsyncF: Callable[..., Awaitable[Any]]](
        self, **options: Unpack[DecoratorOptions]
    ) -> Callable[[AsyncF], AsyncF]:
        """As `Stilltrue.tool`, for async functions."""
        return decorator(ToolResult, options, for_sync=None, for_async=self)

    def derived[AsyncF: Callable[..., Awaitable[Any]]](
        self, **options: Unpack[DecoratorOptions]
    ) -> Callable[[AsyncF], AsyncF]:
        """As `Stilltrue.derived`, for async functions."""
        return decorator(Answer, options, for_sync=None, for_async=self)

    def deriving(
        self, entity: str, key: str, *, subject: str | None = None, **options: Unpack[SavingOptions]
    ) -> AbstractAsyncContextManager[Answer]:
        """As `Stilltrue.deriving`, for `async with`."""
        return _deriving(self, Address(subject=subject, entity=entity, key=key), options)

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _blocking[**P, T](
    method: Callable[Concatenate[Api, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Stilltrue, P], T]:
    @wraps(method)
    def call(client: Stilltrue, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(method(client._api, *args, **kwargs))

    return call


def _iterating[**P, T](
    method: Callable[Concatenate[Api, P], AsyncGenerator[T]],
) -> Callable[Concatenate[Stilltrue, P], Iterator[T]]:
    @wraps(method)
    def call(client: Stilltrue, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        return iterate(method(client._api, *args, **kwargs))

    return call


class Stilltrue:
    """The blocking client. `url` and `token` default to STILLTRUE_URL and STILLTRUE_TOKEN."""

    def __init__(
        self, url: str | None = None, token: str | None = None, **options: Unpack[ConnectionOptions]
    ) -> None:
        settings = Settings.of(url, token, **options)
        self._http = httpx.Client(**settings.http_options)
        self._api = Api(Connection(settings, Blocking(self._http)))
        self._threaded = Api(Connection(settings, Threaded(self._http)))

    remember = _blocking(Api.remember)
    write = _blocking(Api.write)
    answer = _blocking(Api.answer)
    batch = _blocking(Api.batch)
    confirm = _blocking(Api.confirm)
    refute = _blocking(Api.refute)
    retract = _blocking(Api.retract)
    restore = _blocking(Api.restore)
    pin = _blocking(Api.pin)
    unpin = _blocking(Api.unpin)
    recheck = _blocking(Api.recheck)
    lookup = _blocking(Api.lookup)
    get = _blocking(Api.get)
    page = _blocking(Api.page)
    facts = _iterating(Api.facts)
    search = _blocking(Api.search)
    context = _blocking(Api.context)
    history = _iterating(Api.history)
    tree = _blocking(Api.tree)
    events = _blocking(Api.events)
    claim = _blocking(Api.claim)
    report = _blocking(Api.report)
    whoami = _blocking(Api.whoami)

    def tool[F: Callable[..., Any]](self, **options: Unpack[DecoratorOptions]) -> Callable[[F], F]:
        """Save each result with a `kind` or `ttl`, and return it in place of a call while fresh."""
        return decorator(ToolResult, options, for_sync=self._api, for_async=self._threaded)

    def derived[F: Callable[..., Any]](
        self, **options: Unpack[DecoratorOptions]
    ) -> Callable[[F], F]:
        """Save each result as an answer on the facts that the call read. Return it while in."""
        return decorator(Answer, options, for_sync=self._api, for_async=self._threaded)

    def deriving(
        self, entity: str, key: str, *, subject: str | None = None, **options: Unpack[SavingOptions]
    ) -> AbstractContextManager[Answer]:
        """`derived` as a block: if the answer is `needed`, set its `value`."""
        address = Address(subject=subject, entity=entity, key=key)
        return _BlockingBlock(_deriving(self._api, address, options))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _deriving(
    api: Api, address: Address, options: SavingOptions
) -> AbstractAsyncContextManager[Answer]:
    check_options(options, SavingOptions.__optional_keys__)
    return Answer(api, address, options).working()


class _BlockingBlock:
    def __init__(self, block: AbstractAsyncContextManager[Answer]) -> None:
        self._block = block

    def __enter__(self) -> Answer:
        return run(self._block.__aenter__())

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        run(self._block.__aexit__(error_type, error, traceback))
