"""A server as our child process. The SDK's own would have no cap, and could outlive the worker."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from checkers.interface import CheckError
from checkers.processes import (
    MAX_OUTPUT_BYTES,
    START_SECONDS,
    TOO_MUCH_OUTPUT,
    Child,
    how_it_ended,
)

_EXIT_SECONDS = 0.2


class StdioLine(Child):
    start_seconds: float = START_SECONDS
    ends = 0.0
    _overflowed = False
    _hung_up = False

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        loop, lines = asyncio.get_running_loop(), asyncio.StreamReader(MAX_OUTPUT_BYTES)
        reading, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), self.stdout
        )
        writing, _ = await loop.connect_write_pipe(asyncio.Protocol, self.stdin)
        arriving, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()
        with closing(reading), closing(writing), incoming, outgoing:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._receive, lines, arriving)
                tasks.start_soon(_send, leaving, writing)
                tasks.start_soon(self._keep_errors)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()

    def failure(self) -> CheckError | None:
        if self._overflowed:
            return CheckError(TOO_MUCH_OUTPUT)
        if self._hung_up:
            with suppress(TimeoutError):
                ending = how_it_ended(self.status(time.monotonic() + _EXIT_SECONDS))
                self.read_errors()
                return CheckError(f"The MCP server {ending}.{self.last_words()}")
        return None

    async def _receive(
        self, lines: asyncio.StreamReader, arriving: ObjectSendStream[SessionMessage]
    ) -> None:
        async with arriving:
            try:
                async for line in lines:
                    with suppress(ValidationError):  # Many servers print a greeting.
                        message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                        await arriving.send(SessionMessage(message))
            except ValueError:
                self._overflowed = True
            self._hung_up = True

    async def _keep_errors(self) -> None:
        while self.read_errors():
            await anyio.wait_readable(self.stderr)


async def _send(leaving: ObjectReceiveStream[SessionMessage], pipe: asyncio.WriteTransport) -> None:
    async with leaving:
        async for each in leaving:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            pipe.write(text.encode() + b"\n")
