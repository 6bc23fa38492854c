"""The SDK's client, held open between checks and called from a worker's threads."""

import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from typing import Any, Protocol

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client import Transport
from mcp.shared.exceptions import MCPError, SessionNotFoundError
from mcp.types import CONNECTION_CLOSED, CallToolResult, Implementation
from pydantic import ValidationError

from checkers.interface import CheckError, SourceDownError
from checkers.reuse import borrowed

# They quote URLs and replies, which may hold secrets. Each failure is reported by its check.
for _name in ("mcp.client", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Line(Protocol):
    """A way to a server."""

    start_seconds: float
    ends: float  # Of the call under way, on the monotonic clock.

    @property
    def alive(self) -> bool: ...

    def transport(self) -> Transport: ...

    def failure(self) -> CheckError | None:
        """What went wrong beneath the protocol, if anything did."""

    def close(self) -> None: ...


class SessionLostError(Exception):
    """A session that had worked is gone, so a new one may well work."""


class Session:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._stack = ExitStack()
        self._stack.callback(line.close)
        self._portal = self._stack.enter_context(start_blocking_portal(name="mcp"))
        self._client: Future[Client] = Future()
        self._held: Future[None] | None = None

    @property
    def alive(self) -> bool:
        return self._line.alive and not (self._held and self._held.done())

    def call(
        self, tool: str, arguments: dict[str, Any], ends: float
    ) -> CallToolResult | CheckError:
        """A refusal is returned, and a failure that spoils the session is raised."""
        reused = self._held is not None
        if not reused:
            ends += self._open(ends)
        self._line.ends = ends
        call: Future[CallToolResult] = self._portal.start_task_soon(
            self._client.result().call_tool, tool, arguments
        )
        try:
            return self._await(call, ends)
        except TimeoutError:
            raise CheckError(f"The tool {tool} didn't answer within the timeout.") from None
        except MCPError as error:
            lost = isinstance(error, SessionNotFoundError) or error.code == CONNECTION_CLOSED
            failure = self._line.failure()
            if lost and reused and not (failure and error.__cause__):
                raise SessionLostError from None
            refusal = CheckError(f"The server refused the call of {tool}: {error.message}")
            if failure or lost:
                raise failure or refusal from None
            return refusal
        except ValidationError:
            raise CheckError("The server's reply isn't a tool's result.") from None
        finally:
            call.cancel()

    def close(self) -> None:
        if self._held:
            self._held.cancel()
        self._stack.close()

    def _open(self, ends: float) -> float:
        """Returns the time that it took and that doesn't count."""
        began = time.monotonic()
        self._line.ends = ends + self._line.start_seconds
        self._held = self._portal.start_task_soon(self._hold)
        try:
            self._await(self._client, self._line.ends)
        except TimeoutError:
            raise SourceDownError("The MCP server didn't answer within the timeout.") from None
        except Exception:
            failure = self._line.failure()
            if isinstance(failure, SourceDownError):
                raise failure from None
            unlike = "The server doesn't answer as an MCP server does. Check its url or command."
            raise SourceDownError(str(failure or unlike)) from None
        return min(time.monotonic() - began, self._line.start_seconds)

    async def _hold(self) -> None:
        async with Client(
            self._line.transport(),
            client_info=Implementation(name="stilltrue", version="1"),
            cache=None,
            validate_tool_results=False,
        ) as client:
            self._client.set_result(client)
            await anyio.sleep_forever()

    def _await[Outcome](self, future: Future[Outcome], ends: float) -> Outcome:
        either: list[Future[Any]] = [future, self._held or future]
        if not wait(either, ends - time.monotonic(), FIRST_COMPLETED).done:
            raise TimeoutError
        if not future.done():
            raise MCPError(CONNECTION_CLOSED, "The connection closed.")
        return future.result()


def call_tool(
    server: Hashable, dial: Callable[[], Line], tool: str, arguments: dict[str, Any], seconds: float
) -> CallToolResult:
    ends = time.monotonic() + seconds
    try:
        with borrowed(server, lambda: Session(dial())) as session:
            result = session.call(tool, arguments, ends)
    except SessionLostError:
        with borrowed(server, lambda: Session(dial()), new=True) as session:
            result = session.call(tool, arguments, ends)
    if isinstance(result, CheckError):
        raise result
    return result
