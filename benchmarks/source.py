"""A quick local source for checkers to ask. /DELAY_MS/KEY gives a price, and /count a tally."""

import asyncio
from typing import Any

_served = 0


async def application(scope: Any, receive: Any, send: Any) -> None:
    global _served
    body = str(_served).encode()
    if scope["path"] != "/count":
        if delay_ms := int(scope["path"].split("/")[1]):
            await asyncio.sleep(delay_ms / 1000)
        _served, body = _served + 1, b'{"price": 1}'
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
