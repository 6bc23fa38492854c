"""A space of a test's own, the async client made blocking, and a proxy that fails on cue."""

import asyncio
import inspect
from datetime import UTC, datetime, timedelta

from stilltrue_client import AsyncStilltrue, address_of
from tests.support.live import RemoteAgent
from tests.support.source import Source

PATIENCE = 30


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def kept(client, function, *args):
    address = address_of(function, *args)
    return client.get(address.entity, address.key, subject=address.subject)


def inputs_of(client, entity, key, **options):
    return sorted(edge.key for edge in client.tree(entity, key, **options).nodes[0].inputs)


class Space:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.admin = RemoteAgent(url, token)

    def new_token(self, **fields):
        return self.admin.post("tokens", {"name": "agent", **fields})["token"]


class Awaited:
    def __init__(self, *args, **options):
        self._client = AsyncStilltrue(*args, **options)
        self._loop = asyncio.new_event_loop()

    def __getattr__(self, name):
        async def finish(*args, **options):
            called = getattr(self._client, name)(*args, **options)
            return [each async for each in called] if inspect.isasyncgen(called) else await called

        return lambda *args, **options: self._loop.run_until_complete(finish(*args, **options))

    def close(self):
        self._loop.run_until_complete(self._client.close())
        self._loop.close()


class Proxy(Source):
    """Each request meets the next of `faults`, and is passed on once they have run out."""

    def __init__(self, upstream):
        super().__init__()
        handler = self.RequestHandlerClass
        self.RequestHandlerClass = type("Handler", (handler,), {"do_POST": handler.do_GET})
        self.faults, self.keys = [], []
        self.respond = self._respond
        self._upstream = RemoteAgent(upstream, "none")

    def loses_reply(self, request):
        assert self._forward(request).is_success
        request.close_connection = True

    def hangs_up(self, request):
        request.close_connection = True

    def passes_on(self, request):
        response = self._forward(request)
        request.reply(response.content, response.status_code)

    def refuses(self, status, **headers):
        return lambda request: request.reply(b"<html>No</html>", status, **headers)

    def _respond(self, request):
        request.body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        self.keys.append(request.headers["Idempotency-Key"])
        (self.faults.pop(0) if self.faults else self.passes_on)(request)

    def _forward(self, request):
        headers = {name: text for name, text in request.headers.items() if name != "Host"}
        return self._upstream.send(
            request.command, request.path, body=request.body, headers=headers
        )
