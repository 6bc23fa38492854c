"""What each web process runs: two short cuts, MCP, and Django for everything else."""

import asyncio
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from granian.utils.proxies import wrap_asgi_with_proxy_headers

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "stilltrue.settings")
_django = get_wsgi_application()

from knowledge import sql  # noqa: E402
from knowledge.api import direct, direct_writes  # noqa: E402
from knowledge.services import uses  # noqa: E402
from stilltrue import bridge, garbage, mcp_route, urls  # noqa: E402, F401 (not left till later)
from stilltrue.bridge import Message, Receive, Send  # noqa: E402
from stilltrue.write_route import WriteRoute  # noqa: E402

_JSON = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]

# Apart, so that writers waiting for their turn never keep a reader from a thread.
_readers = ThreadPoolExecutor(24, "read")
_writers = ThreadPoolExecutor(2 if sql.on_sqlite() else 8, "write")
_write = WriteRoute(_writers, otherwise=partial(bridge.call, _django, _writers))
_mcp = mcp_route.McpRoute(_readers, _writers)


async def _dispatch(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        return await _live(receive, send)
    if scope["path"] in mcp_route.PATHS:
        return await _mcp(scope, receive, send)
    if (scope["method"], scope["path"], scope["query_string"]) == ("POST", direct_writes.PATH, b""):
        return await _write(scope, receive, send)
    reads = scope["method"] in ("GET", "HEAD") or scope["path"] == "/api/v1/context"
    if (
        scope["path"] == direct.PATH
        and scope["method"] == "GET"
        and (found := await _look_up(scope))
    ):
        if isinstance(found, bytes):
            return await bridge.respond(send, 200, _JSON, found)
        return await bridge.respond_with(send, found)
    threads = _readers if reads or not scope["path"].startswith("/api/") else _writers
    return await bridge.call(_django, threads, scope, receive, send)


# Anyone can send X-Forwarded-For and X-Forwarded-Proto, so only a listed proxy's are believed.
_proxies = [str(network) for network in settings.PROXIES]
application = wrap_asgi_with_proxy_headers(_dispatch, _proxies) if _proxies else _dispatch


async def _look_up(scope: Message) -> bytes | HttpResponse | None:
    authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    request = authorization, scope["query_string"].decode("latin-1")
    loop = asyncio.get_running_loop()
    if not sql.on_sqlite():
        return await loop.run_in_executor(_readers, direct.look_up, *request)
    # A SQLite read waits for nobody, and is over sooner than a thread could be woken. Django
    # refuses to query where it sees an event loop, so the loop steps aside meanwhile.
    asyncio._set_running_loop(None)
    try:
        return direct.look_up(*request)
    finally:
        asyncio._set_running_loop(loop)


async def _live(receive: Receive, send: Send) -> None:
    await receive()
    threading.Thread(target=uses.keep_flushing, name="uses", daemon=True).start()
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    garbage.collect_rarely()
    await send({"type": "lifespan.startup.complete"})

    await receive()
    await asyncio.to_thread(uses.flush)
    await send({"type": "lifespan.shutdown.complete"})


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    """If `serve` is killed outright, an orphan would go on holding its port."""
    parent.join()
    os._exit(1)
