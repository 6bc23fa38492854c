"""Sends a row of the table through its door, and takes back whatever that changed."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlencode

import httpx
from django.db import connections, transaction

from knowledge.api import direct, direct_writes
from knowledge.services import uses
from stilltrue.mcp_route import McpRoute


class Reply(NamedTuple):
    status: int
    text: str
    changed_the_space: bool
    changed_alices_facts: bool


def url_of(route, space="default"):
    if route.path.startswith("/"):
        return route.path
    return f"/spaces/{space}/{route.path}" if route.door == "page" else f"/api/v1/{route.path}"


def send(world, route, client, space="default"):
    fields, url = world.filled_in(route.fields), world.filled_in(url_of(route, space))
    before = world.rows_of_the_space(), world.facts_of_alice()
    with transaction.atomic():
        authorization = client.defaults.get("HTTP_AUTHORIZATION", "")
        if route.door == "mcp":
            status, text = _over_mcp(route, fields, authorization)
        elif route.door == "shortcut" and (body := _by_shortcut(route, fields, authorization)):
            status, text = 200, body.decode()
        else:
            status, text = _over_django(route, fields, client, url)
        after = world.rows_of_the_space(), world.facts_of_alice()
        uses.flush()
        transaction.set_rollback(True)
    return Reply(status, text, before[0] != after[0], before[1] != after[1])


def _over_django(route, fields, client, url):
    if route.method == "GET":
        response = client.get(url, fields)
    elif route.door in ("api", "shortcut"):
        response = client.generic(route.method, url, json.dumps(fields), "application/json")
    else:
        response = client.post(url, fields)
    if route.door == "page" and response.get("Location", "").startswith("/login/"):
        return 401, ""
    return response.status_code, response.getvalue().decode()


def _by_shortcut(route, fields, authorization):
    """None if it leaves the request to Django."""
    if route.method == "GET":
        return direct.look_up(authorization, [urlencode(fields)])[0]
    sent = direct_writes.Sent(json.dumps(fields).encode(), "")
    [response] = direct_writes.save_all(authorization, [sent])
    assert response is None or response.status_code == 200
    return response and response.content


def _over_mcp(route, fields, authorization):
    """MCP refuses inside a 200, and with no code for why. Here that is a 403."""
    params = {"name": route.path, "arguments": fields} if route.path else fields
    message = {"jsonrpc": "2.0", "id": 1, "method": route.method, "params": params}
    headers = {"Authorization": authorization, "Accept": "application/json, text/event-stream"}

    async def post(threads):
        transport = httpx.ASGITransport(McpRoute(threads, threads))
        async with httpx.AsyncClient(transport=transport, trust_env=False) as http:
            return await http.post("http://localhost/mcp", json=message, headers=headers)

    with _thread_in_this_transaction() as threads:
        response = asyncio.run(post(threads))
    assert "Stilltrue failed" not in response.text
    is_refusal = "error" in response.json() or response.json().get("result", {}).get("isError")
    return 403 if is_refusal else response.status_code, response.text


@contextmanager
def _thread_in_this_transaction():
    shared = connections["default"]
    shared.inc_thread_sharing()
    try:
        with (
            patch.object(shared, "close_if_unusable_or_obsolete"),
            ThreadPoolExecutor(1, "mcp", connections.__setitem__, ("default", shared)) as threads,
        ):
            yield threads
    finally:
        shared.dec_thread_sharing()
