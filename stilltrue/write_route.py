"""Gathers each token's single writes while its previous commit is under way."""

import asyncio
from concurrent.futures import Executor

from django.http import HttpResponse

from knowledge.api import direct_writes
from knowledge.api.direct_writes import Sent
from stilltrue.bridge import Message, Receive, Route, Send, read_ahead, respond_with
from stilltrue.gathering import Gatherer

LARGEST_BODY = 64 * 1024
MOST_TOGETHER = 200


class WriteRoute:
    def __init__(self, threads: Executor, otherwise: Route) -> None:
        self._threads, self._otherwise = threads, otherwise
        self._together = Gatherer(self._save, MOST_TOGETHER)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body, receive_again = await read_ahead(receive, LARGEST_BODY)
        if body is not None:
            headers = dict(scope["headers"])
            token, key = (
                headers.get(name, b"").decode("latin-1")
                for name in (b"authorization", b"idempotency-key")
            )
            if response := await self._together.join(token, Sent(body, key)):
                return await respond_with(send, response)
        return await self._otherwise(scope, receive_again, send)

    async def _save(self, token: str, sent: list[Sent]) -> list[HttpResponse | None]:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, direct_writes.save_all, token, sent)
