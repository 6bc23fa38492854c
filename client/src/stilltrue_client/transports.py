"""The only code that differs between sync and async: how to send, and how to wait.

All the rest is written once, as coroutines. Over a `Blocking` transport they never suspend, so
`run` takes them to their end without an event loop.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Coroutine, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, Protocol

import httpx


class Transport(Protocol):
    async def send(self, request: httpx.Request) -> httpx.Response: ...

    async def sleep(self, seconds: float) -> None: ...

    async def wait_for(self, future: Future[None]) -> None: ...


class Blocking:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self._http.send(request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait_for(self, future: Future[None]) -> None:
        future.result()


class _OnEventLoop:
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait_for(self, future: Future[None]) -> None:
        # Shielded, so that cancelling one waiter doesn't cancel what the others wait for.
        await asyncio.shield(asyncio.wrap_future(future))


class Threaded(_OnEventLoop):
    """Lets a sync client serve async functions without holding up their loop."""

    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await asyncio.to_thread(self._http.send, request)


class Asynchronous(_OnEventLoop):
    """Connections belong to a loop, and a client made at import may well meet several loops."""

    def __init__(self, http_options: Mapping[str, Any]) -> None:
        self._http_options = http_options
        self._pools: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    async def send(self, request: httpx.Request) -> httpx.Response:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for other in list(self._pools):
                if other.is_closed():
                    self._pools.pop(other, None)
            self._pools[loop] = httpx.AsyncClient(**self._http_options)
        return await self._pools[loop].send(request)

    async def close(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.aclose()


def run[T](coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise RuntimeError("A blocking call tried to wait on an event loop.")


def iterate[T](items: AsyncGenerator[T]) -> Iterator[T]:
    try:
        while True:
            yield run(anext(items))
    except StopAsyncIteration:
        return
    finally:
        run(items.aclose())
