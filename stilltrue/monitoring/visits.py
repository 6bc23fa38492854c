"""Counts, times and logs each request, whichever door answers it."""

import logging
import re
from collections.abc import Awaitable
from time import perf_counter
from uuid import uuid4

from django.http import HttpRequest

from knowledge.accounts.tokens import known_token
from knowledge.api.replies import explain
from stilltrue.bridge import Message, Receive, Route, Send, respond_with
from stilltrue.monitoring import durations
from stilltrue.monitoring.logs import current_visit

UNMATCHED = "unmatched"

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
# What nginx and Envoy make. Any other text might be somebody's data.
_PROXYS_ID = re.compile(rb"[0-9a-fA-F-]{32,36}")

logger = logging.getLogger("stilltrue.requests")


class CutShortError(Exception):
    pass


class Visit:
    """One request. The door that takes it fills in `route`, with a template and never a path."""

    route = UNMATCHED
    space: str | None = None
    status = 0
    _logged_at = logging.NOTSET
    _id = ""

    def __init__(self, scope: Message, send: Send) -> None:
        # Not the scope itself, which holds this: a cycle would wait for the collector.
        self._method, self._headers, self._send = scope["method"], scope["headers"], send

    @property
    def id(self) -> str:
        if not self._id:
            given = self._header(b"x-request-id")
            self._id = given.decode() if _PROXYS_ID.fullmatch(given) else uuid4().hex
        return self._id

    def send(self, message: Message) -> Awaitable[None]:
        if not self.status:
            self.status = message["status"]
            level = logging.ERROR if self.status == 500 else logging.INFO
            if logger.isEnabledFor(level):
                self._logged_at = level
                message["headers"] = [*message["headers"], (b"x-request-id", self.id.encode())]
        return self._send(message)

    def end(self, seconds: float) -> None:
        method = self._method if self._method in _METHODS else "OTHER"
        durations.add(method, self.route, self.status, seconds)
        if self._logged_at:
            token, space = known_token(self._header(b"authorization").decode("latin-1"))
            fields = {
                "method": method,
                "route": self.route,
                "status": self.status,
                "duration_ms": round(seconds * 1000, 2),
                "space": self.space or space,
                "token": token,
            }
            logger.log(self._logged_at, "request", extra={"fields": fields})

    def _header(self, name: bytes) -> bytes:
        value: bytes = dict(self._headers).get(name, b"")
        return value


async def observe(route: Route, scope: Message, receive: Receive, send: Send) -> None:
    started = perf_counter()
    visit = scope["visit"] = Visit(scope, send)
    current_visit.set(visit)
    try:
        await route(scope, receive, visit.send)
    except Exception as error:
        response = explain(HttpRequest(), error)
        if visit.status:
            raise CutShortError from None
        await respond_with(visit.send, response)
    finally:
        if visit.status:  # Otherwise the client left before it had sent its request.
            visit.end(perf_counter() - started)
