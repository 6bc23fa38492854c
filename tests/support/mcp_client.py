"""The SDK's own client, callable from a plain test."""

import json
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from unittest.mock import patch

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.live import MANAGE

NEWEST, OLDER = "2026-07-28", "2025-06-18"


class Session:
    def __init__(self, portal, client):
        self.client, self._portal = client, portal

    def __getattr__(self, method):
        return lambda *given, **named: self._portal.call(
            partial(getattr(self.client, method), *given, **named)
        )

    def call(self, tool, **arguments):
        result = self.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def start(self, tool, **arguments):
        return self._portal.start_task_soon(self.client.call_tool, tool, arguments)

    def refused(self, tool, **arguments):
        result = self.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def over_http(installation, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        streamable_http_client(f"{installation.url}/mcp", http_client=http) as streams,
    ):
        yield streams


def over_stdio(installation, *options):
    return StdioServerParameters(
        command=MANAGE[0], args=[MANAGE[1], "mcp", *options], env=installation.env
    )


@contextmanager
def connected(transport, revision=NEWEST):
    client = Client(transport, mode="auto" if revision == NEWEST else "legacy", cache=None)
    with (
        patch("mcp.client.session.LATEST_HANDSHAKE_VERSION", OLDER),
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(client),
    ):
        assert client.protocol_version == revision
        yield Session(portal, client)
