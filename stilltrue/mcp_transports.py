"""The MCP server over HTTP and over stdio. The SDK is slow to import, and so is this."""

from concurrent.futures import Executor, ThreadPoolExecutor

from django.conf import settings
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from checkers import mcp_tools
from knowledge.accounts.actors import Actor
from knowledge.mcp import tools
from knowledge.mcp.server import Door, Request
from knowledge.services.waiting import MAX_WAITING_READS

ALL_TOOLS = [*tools.TOOLS, *mcp_tools.TOOLS]


def over_http(readers: Executor, writers: Executor) -> StreamableHTTPSessionManager:
    """Stateless, so that any web process can answer. Each request's scope names its actor."""

    def actor_of(request: Request) -> Actor:
        assert request.request
        actor: Actor = request.request.scope["actor"]
        return actor

    return StreamableHTTPSessionManager(
        Door(ALL_TOOLS, actor_of, readers, writers).server,
        json_response=True,
        stateless=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )


async def over_stdio(actor: Actor) -> None:
    # Neither writes that wait their turn, nor reads that wait for rechecks, take every reader.
    with ThreadPoolExecutor(MAX_WAITING_READS + 8) as readers, ThreadPoolExecutor(2) as writers:
        server = Door(ALL_TOOLS, lambda _: actor, readers, writers).server
        async with stdio_server() as (received, sent):
            await server.run(received, sent, server.create_initialization_options())
