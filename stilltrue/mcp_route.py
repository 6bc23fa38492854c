"""`/mcp`: checks the host and the token, and starts the SDK when it is first needed."""

import asyncio
from concurrent.futures import Executor
from contextvars import Context
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port, validate_host

from knowledge.accounts.actors import Actor
from knowledge.api.replies import explain, problem
from knowledge.api.routing import admit
from knowledge.bodies import TOO_LARGE, require_few_containers
from knowledge.errors import TooLargeError
from stilltrue import garbage
from stilltrue.bridge import Message, Receive, Send, read_ahead, respond_with

PATHS = ("/mcp", "/mcp/")


class McpRoute:
    def __init__(self, readers: Executor, writers: Executor) -> None:
        self._readers, self._writers = readers, writers
        self._started: asyncio.Future[Any] | None = None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()
        admitted = await loop.run_in_executor(self._readers, _admit, scope)
        if isinstance(admitted, HttpResponse):
            await respond_with(send, admitted)
            return
        body, receive = await read_ahead(receive, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        try:
            if body is None:
                raise TooLargeError(TOO_LARGE)
            garbage.make_room_for(len(body))
            require_few_containers(body)
        except TooLargeError as error:
            await respond_with(send, explain(HttpRequest(), error))
            return
        if self._started is None:
            self._started = loop.create_future()
            self._running = loop.create_task(self._run(self._started), context=Context())
        sessions = await asyncio.shield(self._started)
        await sessions.handle_request({**scope, "actor": admitted}, receive, send)

    async def _run(self, started: asyncio.Future[Any]) -> None:
        try:
            transports = await asyncio.to_thread(import_module, "stilltrue.mcp_transports")
            sessions = transports.over_http(self._readers, self._writers)
        except Exception as error:
            started.set_exception(error)
            return
        async with sessions.run():
            started.set_result(sessions)
            await asyncio.Event().wait()


def _admit(scope: Message) -> Actor | HttpResponse:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    hosts = [headers.get("host", "")]
    if "origin" in headers:
        hosts.append(headers["origin"].partition("://")[2])
    if not all(validate_host(split_domain_port(each)[0], settings.ALLOWED_HOSTS) for each in hosts):
        return problem(403, "This host or origin isn't the server's own. Set STILLTRUE_URL to it.")
    close_old_connections()  # As Django does, so that one from before a restart is replaced.
    try:
        actor = admit(headers.get("authorization", ""))
    except Exception as error:
        return explain(HttpRequest(), error)
    if scope["method"] != "POST":
        refusal = problem(405, "This server is stateless, and sends nothing unasked. Use POST.")
        refusal["Allow"] = "POST"
        return refusal
    return actor
