"""Gathers each token's single writes while its previous commit is under way."""

import asyncio
from concurrent.futures import Executor
from contextvars import Context

from django.http import HttpResponse

from knowledge.api import direct_writes
from knowledge.api.direct_writes import Sent
from stilltrue.bridge import Message, Receive, Route, Send, read_ahead, respond_with

LARGEST_BODY = 64 * 1024
MOST_TOGETHER = 200

_Waiting = tuple[Sent, asyncio.Future[HttpResponse | None]]


class WriteRoute:
    def __init__(self, threads: Executor, otherwise: Route) -> None:
        self._threads, self._otherwise = threads, otherwise
        self._waiting: dict[str, list[_Waiting]] = {}
        self._committing: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body, receive_again = await read_ahead(receive, LARGEST_BODY)
        if body is not None:
            headers = dict(scope["headers"])
            token, key = (
                headers.get(name, b"").decode("latin-1")
                for name in (b"authorization", b"idempotency-key")
            )
            if response := await self._join(token, Sent(body, key)):
                return await respond_with(send, response)
        return await self._otherwise(scope, receive_again, send)

    def _join(self, token: str, sent: Sent) -> asyncio.Future[HttpResponse | None]:
        if token not in self._waiting:
            self._waiting[token] = []
            # It serves many requests, so it has the context of none.
            task = asyncio.create_task(self._commit_all(token), context=Context())
            self._committing.add(task)
            task.add_done_callback(self._committing.discard)
        reply = asyncio.get_running_loop().create_future()
        self._waiting[token].append((sent, reply))
        return reply

    async def _commit_all(self, token: str) -> None:
        loop, waiting = asyncio.get_running_loop(), self._waiting[token]
        try:
            while group := waiting[:MOST_TOGETHER]:
                sent = [each for each, _ in group]
                replies = await loop.run_in_executor(
                    self._threads, direct_writes.save_all, token, sent
                )
                del waiting[: len(group)]
                for (_, awaited), reply in zip(group, replies, strict=True):
                    if not awaited.done():
                        awaited.set_result(reply)
        finally:
            for _, awaited in self._waiting.pop(token):
                awaited.cancel()
