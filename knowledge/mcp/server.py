"""The MCP server, for any transport."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import msgspec
from django.db import close_old_connections
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from knowledge import outages
from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import RefusedError, unknown
from knowledge.mcp import resources
from knowledge.mcp.tool import Tool
from knowledge.rules.times import format_duration
from knowledge.rules.values import Json
from knowledge.store.catalog import current_catalog

KINDS_DESCRIBED = 40
INSTRUCTIONS = (
    "A memory that knows how old it is. Call `context` when you start a task, and follow the "
    "pinned instructions that it returns. `remember` what you are told or see at a source, and "
    "never what you recalled from here. Pass a fact's age on when it matters. Verify what is STALE "
    "before you rely on it, and never guess at what has no current value."
)

Request = ServerRequestContext[Any]

logger = logging.getLogger(__name__)


class Door:
    def __init__(
        self,
        tools: Sequence[Tool],
        actor_of: Callable[[Request], Actor],
        readers: Executor,
        writers: Executor,
    ) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._actor_of, self._readers, self._writers = actor_of, readers, writers
        self.server: Server[Any] = Server(
            "stilltrue",
            version="1",
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda name: (
                self._tools[name].schema if name in self._tools else None
            ),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
        )

    async def _list_tools(self, request: Request, _: object) -> types.ListToolsResult:
        actor = self._actor_of(request)
        kinds = await _run(self._readers, _kinds_in_words, actor)
        usable = [tool for tool in self._tools.values() if tool.scope <= actor.scope]
        return types.ListToolsResult(tools=[_described(tool, kinds) for tool in usable])

    async def _call_tool(
        self, request: Request, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (tool := self._tools.get(call.name)):
            raise MCPError(types.INVALID_PARAMS, unknown("tool", call.name, self._tools))
        threads = self._readers if tool.scope == Scope.READ else self._writers
        try:
            reply = await _run(threads, tool.call, self._actor_of(request), call.arguments or {})
        except MCPError as error:
            # As a result, so that the model sees the remedy and can try again.
            return types.CallToolResult(
                content=[types.TextContent(text=error.message)], is_error=True
            )
        encoded = msgspec.json.encode(reply)
        return types.CallToolResult(
            content=[types.TextContent(text=encoded.decode())],
            structured_content=msgspec.json.decode(encoded),
        )

    async def _list_resources(
        self, request: Request, paging: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        actor, cursor = self._actor_of(request), paging.cursor if paging else None
        return await _run(self._readers, resources.list_resources, actor, cursor)

    async def _list_templates(self, *_: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[resources.TEMPLATE])

    async def _read_resource(
        self, request: Request, wanted: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return await _run(
            self._readers, resources.read_resource, self._actor_of(request), wanted.uri
        )


async def _run[T](threads: Executor, work: Callable[..., T], *arguments: Any) -> T:
    def on_its_thread() -> T:
        close_old_connections()
        try:
            return work(*arguments)
        except RefusedError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except Exception as error:
            if outages.is_outage(error):
                raise MCPError(types.INTERNAL_ERROR, outages.report(error)) from None
            logger.exception("An MCP request failed")
            raise MCPError(
                types.INTERNAL_ERROR, "Stilltrue failed; the cause is in its log."
            ) from None

    return await asyncio.get_running_loop().run_in_executor(threads, on_its_thread)


def _kinds_in_words(actor: Actor) -> str:
    kinds = list(current_catalog(actor.space_id).kinds.items())[:KINDS_DESCRIBED]
    lives = ", ".join(
        f"{name} ({'pinned' if kind.pinned else format_duration(kind.present.fresh_for)})"
        for name, kind in kinds
    )
    return f"How soon it goes stale. Leave it out if none fits. The kinds: {lives}."


def _described(tool: Tool, kinds: str) -> types.Tool:
    properties: Json = dict(tool.schema["properties"])
    if "kind" in properties:
        properties["kind"] = {"type": "string", "description": kinds}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema | {"properties": properties},
        # Nothing is ever destroyed: a write only appends.
        annotations=types.ToolAnnotations(
            read_only_hint=tool.scope == Scope.READ, destructive_hint=False, open_world_hint=False
        ),
    )
