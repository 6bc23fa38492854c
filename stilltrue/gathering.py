"""Serves together the requests that one token sends while its previous ones are being served."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import Context


class Gatherer[Asked, Reply]:
    """A group's work starts after all of it has arrived, so none gets an older state of things."""

    def __init__(
        self, serve: Callable[[str, list[Asked]], Awaitable[list[Reply]]], most: int
    ) -> None:
        self._serve, self._most = serve, most
        self._waiting: dict[str, list[tuple[Asked, asyncio.Future[Reply]]]] = {}
        self._serving: set[asyncio.Task[None]] = set()

    def join(self, token: str, asked: Asked) -> asyncio.Future[Reply]:
        loop = asyncio.get_running_loop()
        if token not in self._waiting:
            self._waiting[token] = []
            # It serves many requests, so it has the context of none.
            task = loop.create_task(self._serve_all(token), context=Context())
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)
        reply = loop.create_future()
        self._waiting[token].append((asked, reply))
        return reply

    async def _serve_all(self, token: str) -> None:
        waiting = self._waiting[token]
        try:
            while group := waiting[: self._most]:
                try:
                    replies = await self._serve(token, [asked for asked, _ in group])
                    for (_, awaited), reply in zip(group, replies, strict=True):
                        if not awaited.done():
                            awaited.set_result(reply)
                except Exception as error:
                    for _, awaited in group:
                        if not awaited.done():
                            awaited.set_exception(error)
                del waiting[: len(group)]
        finally:
            for _, awaited in self._waiting.pop(token):
                awaited.cancel()
