"""Runs a WSGI application behind ASGI, on threads that keep their database connections.

Django's own ASGI handler opens a connection for each request, and is several times slower.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse

from stilltrue import garbage

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Route = Callable[[Message, Receive, Send], Awaitable[None]]

_KEPT_IN_MEMORY = 1024 * 1024


class Threads(ThreadPoolExecutor):
    """Work takes its context along, so that what it logs names its request."""

    def submit(self, work: Callable[..., Any], /, *given: Any, **named: Any) -> Future[Any]:
        return super().submit(copy_context().run, work, *given, **named)


async def respond(send: Send, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def respond_with(send: Send, response: HttpResponse) -> None:
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await respond(send, response.status_code, headers, response.content)


async def read_ahead(receive: Receive, most: int) -> tuple[bytes | None, Receive]:
    """The body, unless it is longer or was broken off; and a `receive` that starts over."""
    gathered = bytearray()
    message: Message = {"more_body": True}
    while message.get("more_body") and len(gathered) <= most:
        message = await receive()
        gathered += message.get("body", b"")
    body = bytes(gathered)
    unread = [{**message, "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    is_whole = message["type"] == "http.request" and len(body) <= most
    return body if is_whole else None, receive_again


async def call(
    handler: WSGIHandler, threads: Executor, scope: Message, receive: Receive, send: Send
) -> None:
    loop = asyncio.get_running_loop()

    def send_from_thread(message: Message) -> None:
        async def sent() -> None:
            await send(message)

        asyncio.run_coroutine_threadsafe(sent(), loop).result()

    with SpooledTemporaryFile(_KEPT_IN_MEMORY) as body:
        if not await _read(receive, body):
            return
        garbage.make_room_for(body.tell())
        environ = _environ(scope, body)
        whole = await loop.run_in_executor(threads, _run, handler, environ, send_from_thread)
    if whole:
        await respond(send, *whole)


async def _read(receive: Receive, body: IO[bytes]) -> bool:
    """False if the client went away. It stops just past the limit, and Django then refuses."""
    while body.tell() <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        message = await receive()
        if message["type"] != "http.request":
            return False
        try:
            body.write(message.get("body", b""))
        except OSError:  # A full disk. A client that is cut off as it sends would miss the reply.
            await discard_the_rest(message, receive)
            raise
        if not message.get("more_body"):
            break
    return True


async def discard_the_rest(message: Message, receive: Receive) -> None:
    size = 0
    while message.get("more_body") and size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        message = await receive()
        size += len(message.get("body", b""))


def _environ(scope: Message, body: IO[bytes]) -> dict[str, Any]:
    environ: dict[str, Any] = {}
    for raw_name, raw_value in scope["headers"]:
        if b"_" not in raw_name:  # It could pose as the header with a hyphen there.
            name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
            earlier = (
                environ[name] + ("; " if name == "HTTP_COOKIE" else ",") if name in environ else ""
            )
            environ[name] = earlier + raw_value.decode("latin-1")
    length = body.tell()
    body.seek(0)
    return environ | {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "CONTENT_LENGTH": str(length),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": body,
        "wsgi.errors": sys.stderr,
        "stilltrue.visit": scope["visit"],
    }


def _run(
    handler: WSGIHandler, environ: dict[str, Any], send: Callable[[Message], None]
) -> tuple[int, list[tuple[bytes, bytes]], bytes] | None:
    """Return the whole response, or None once a streaming one has been sent."""
    headers: list[tuple[bytes, bytes]] = []

    def start_response(status: str, given: list[tuple[str, str]], *_: Any) -> Any:
        headers.extend((n.encode("latin-1"), v.strip().encode("latin-1")) for n, v in given)

    response: Any = handler(environ, start_response)
    with closing(response):
        if not response.streaming:
            return response.status_code, headers, response.content
        send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        for chunk in response:
            send({"type": "http.response.body", "body": chunk, "more_body": True})
        send({"type": "http.response.body", "body": b""})
    return None
