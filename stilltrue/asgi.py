"""What each web process runs: two short cuts, MCP, and Django for everything else."""

import asyncio
import multiprocessing
import os
import tempfile
import threading
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from granian.utils.proxies import wrap_asgi_with_proxy_headers

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "stilltrue.settings")
_django = get_wsgi_application()

from knowledge import sql  # noqa: E402
from knowledge.api import direct, direct_writes  # noqa: E402
from knowledge.api.replies import unavailable  # noqa: E402
from knowledge.services import uses  # noqa: E402
from stilltrue import bridge, garbage, mcp_route, urls  # noqa: E402, F401 (not left till later)
from stilltrue.bridge import Message, Receive, Send, Threads  # noqa: E402
from stilltrue.gathering import Gatherer  # noqa: E402
from stilltrue.monitoring import logs, probes, visits  # noqa: E402
from stilltrue.monitoring.pulse import SILENT, pulse  # noqa: E402
from stilltrue.write_route import WriteRoute  # noqa: E402

_JSON = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]
# Then a group of lookups is left to the route, or one hung connection would stop all of a token's.
_PATIENCE_SECONDS = 2

# Apart, so that writers waiting for their turn never keep a reader from a thread.
_readers = Threads(24, "read")
_writers = Threads(2 if sql.on_sqlite() else 8, "write")
# And so that nothing keeps a probe from one, not even a slow scrape.
_probers = {path: Threads(1, "probe") for path in probes.VIEWS}
_write = WriteRoute(_writers, otherwise=partial(bridge.call, _django, _writers))
_mcp = mcp_route.McpRoute(_readers, _writers)


async def _dispatch(scope: Message, receive: Receive, send: Send) -> None:
    path, method, visit = scope["path"], scope["method"], scope["visit"]
    if path in _probers:
        visit.route = path
        return await bridge.call(_django, _probers[path], scope, receive, send)
    if pulse.is_silent:
        await bridge.discard_the_rest(await receive(), receive)
        return await bridge.respond_with(send, unavailable(f"{SILENT} Retry shortly."))
    if path in mcp_route.PATHS:
        visit.route = mcp_route.PATHS[0]
        return await _mcp(scope, receive, send)
    if (method, path, scope["query_string"]) == ("POST", direct_writes.PATH, b""):
        visit.route = path
        return await _write(scope, receive, send)
    if path == direct.PATH and method == "GET" and (found := await _look_up(scope)):
        visit.route = path
        if isinstance(found, bytes):
            return await bridge.respond(send, 200, _JSON, found)
        return await bridge.respond_with(send, found)
    reads = method in ("GET", "HEAD") or path == "/api/v1/context"
    threads = _readers if reads or not path.startswith("/api/") else _writers
    return await bridge.call(_django, threads, scope, receive, send)


def _application(scope: Message, receive: Receive, send: Send) -> Awaitable[None]:
    if scope["type"] == "lifespan":
        return _live(receive, send)
    return visits.observe(_dispatch, scope, receive, send)


# Anyone can send X-Forwarded-For and X-Forwarded-Proto, so only a listed proxy's are believed.
_proxies = [str(network) for network in settings.PROXIES]
application = wrap_asgi_with_proxy_headers(_application, _proxies) if _proxies else _application


def _look_up(scope: Message) -> Awaitable[direct.Reply]:
    authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    return _lookups.join(authorization, scope["query_string"].decode("latin-1"))


async def _look_up_all(authorization: str, queries: list[str]) -> list[direct.Reply]:
    loop = asyncio.get_running_loop()
    if not sql.on_sqlite():
        finding = loop.run_in_executor(_readers, direct.find, authorization, queries)
        try:
            found = await asyncio.wait_for(finding, _PATIENCE_SECONDS)
        except TimeoutError:
            return [None] * len(queries)
        return [direct.give(each) for each in found]
    # A SQLite read waits for nobody, and is over sooner than a thread could be woken. Django
    # refuses to query where it sees an event loop, so the loop steps aside meanwhile.
    asyncio._set_running_loop(None)
    try:
        return direct.look_up(authorization, queries)
    finally:
        asyncio._set_running_loop(loop)


_lookups = Gatherer(_look_up_all, direct.MOST_TOGETHER)


async def _live(receive: Receive, send: Send) -> None:
    await receive()
    logs.catch_the_rest()
    pulse.start()
    with suppress(OSError):
        tempfile.gettempdir()  # Once the disk is full, it would find none and say so obscurely.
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
