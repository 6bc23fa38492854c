"""Streamable HTTP, with every request made by `checkers.outbound`."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client

from checkers import outbound
from checkers.interface import CheckError, SourceDownError

_GOODBYE_SECONDS = 1
# Each side's own HTTP library sees to these.
_OF_ONE_HOP = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "host",
    "transfer-encoding",
}


class HttpLine(httpx2.AsyncBaseTransport):
    start_seconds = 0.0
    alive = True

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._url, self._headers = url, headers
        self._failure: CheckError | None = None
        self.ends = 0.0

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        headers = httpx2.Headers({"User-Agent": "Stilltrue"})
        headers.update(self._headers)
        async with (
            httpx2.AsyncClient(transport=self, headers=headers, trust_env=False) as client,
            streamable_http_client(
                self._url,
                http_client=client,
                max_sse_event_size=outbound.MAX_BODY_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def failure(self) -> CheckError | None:
        return self._failure

    def close(self) -> None:
        """The connections belong to `outbound`."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET":  # A stream of news that never ends, and that we don't need.
            return httpx2.Response(405)
        try:
            body = await request.aread()
            reply = await anyio.to_thread.run_sync(
                self._send, request, body, abandon_on_cancel=True
            )
        except CheckError as error:
            self._failure = error
            raise httpx2.TransportError(str(error)) from None
        headers = [(n, v) for n, v in reply.headers.items() if n.lower() not in _OF_ONE_HOP]
        return httpx2.Response(
            reply.status, headers=httpx2.Headers(headers, "latin-1"), content=reply.body
        )

    def _send(self, request: httpx2.Request, body: bytes) -> outbound.Response:
        # A little past the end, so that it is the session which reports a timeout.
        left = max(self.ends - time.monotonic(), 0) + _GOODBYE_SECONDS / 2
        seconds = _GOODBYE_SECONDS if request.method == "DELETE" else left
        headers = {n: v for n, v in request.headers.items() if n not in _OF_ONE_HOP}
        reply = outbound.send(request.method, str(request.url), headers, body or None, seconds)
        self._failure = None
        if reply.status >= 300:
            refusal = outbound.refusal(reply)
            if isinstance(refusal, SourceDownError) and reply.status != 500:
                raise refusal
            # The SDK may yet follow a redirect or try an older protocol, and words its own errors.
            if b'"jsonrpc"' not in reply.body:
                self._failure = SourceDownError(str(refusal))
        return reply
