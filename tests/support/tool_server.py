"""An MCP server made with the official SDK. Give it a port for HTTP, or none for stdio."""

import fcntl
import itertools
import os
import sys
from pathlib import Path
from typing import Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

server = MCPServer("shop", log_level="ERROR")
calls = itertools.count(1)


@server.tool()
def echo(data: Any = None) -> dict[str, Any]:
    return {"data": data}


@server.tool(structured_output=False)
def say(text: str, times: int = 1):
    return text * times


@server.tool()
def count() -> int:
    return next(calls)


@server.tool()
def process_id() -> int:
    return os.getpid()


@server.tool()
def holders(context: Context) -> list[str]:
    """The variables and headers that hold the tests' secret."""
    given = context.headers or os.environ
    return sorted(name.lower() for name, value in given.items() if value == "hunter2")


@server.tool()
def fail() -> int:
    raise ToolError("Out of stock")


@server.tool()
def crash() -> int:
    print("No disk", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
async def hang(lock: str) -> int:
    with Path(lock).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        await anyio.sleep_forever()


def of_2025(app):
    """As a server from before 2026 behaves: it knows no discovery, so it is given a session."""

    async def older(scope, receive, send):
        discovers = (b"mcp-method", b"server/discover") in scope.get("headers", [])
        await (Response(status_code=400) if discovers else app)(scope, receive, send)

    return older


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print("A greeting that isn't JSON", flush=True)
        server.run()
    else:
        app = server.streamable_http_app()
        app = of_2025(app) if "2025" in sys.argv[2:] else app
        uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
