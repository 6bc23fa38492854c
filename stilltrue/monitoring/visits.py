"""Counts, times and logs each request, whichever door answers it."""

import logging
import re
from collections.abc import Awaitable
from functools import cache
from time import perf_counter
from uuid import uuid4

from django.http import HttpRequest
from prometheus_client import Histogram

from knowledge.accounts.tokens import known_token
from knowledge.api.replies import explain
from stilltrue.bridge import Message, Receive, Route, Send, respond_with
from stilltrue.monitoring.logs import current_visit

UNMATCHED = "unmatched"

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
# What nginx and Envoy make. Any other text might be somebody's data.
_PROXYS_ID = re.compile(rb"[0-9a-fA-F-]{32,36}")

_durations = Histogram(
    "stilltrue_request_duration_seconds",
    "From a request's arrival to the end of its reply.",
    ["method", "route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30),
)
_series = cache(_durations.labels)

logger = logging.getLogger("stilltrue.requests")


class CutShortError(Exception):
    pass


class Visit:
    """One request. The door that takes it fills in `route`, with a template and never a path."""

    route = UNMATCHED
    space: str | None = None
    status = 0
    is_logged = False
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
            if logger.isEnabledFor(self._level()):
                self.is_logged = True
                message["headers"] = [*message["headers"], (b"x-request-id", self.id.encode())]
        return self._send(message)

    def end(self, seconds: float) -> None:
        method = self._method if self._method in _METHODS else "OTHER"
        try:  # noqa: SIM105 (`suppress` costs more)
            _series(method, self.route, self.status).observe(seconds)
        except OSError:  # No room for a new series.
            pass
        if self.is_logged:
            token, space = known_token(self._header(b"authorization").decode("latin-1"))
            fields = {
                "method": method,
                "route": self.route,
                "status": self.status,
                "duration_ms": round(seconds * 1000, 2),
                "space": self.space or space,
                "token": token,
            }
            logger.log(self._level(), "request", extra={"fields": fields})

    def _level(self) -> int:
        return logging.ERROR if self.status == 500 else logging.INFO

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
