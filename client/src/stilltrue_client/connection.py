"""One request, from its arguments to its parsed reply, with retries that are safe."""

import os
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Self, TypedDict, Unpack

import httpx
import tenacity
from pydantic import ValidationError
from pydantic_core import to_json

from stilltrue_client.errors import StilltrueError, UnavailableError, error_for
from stilltrue_client.options import as_sent
from stilltrue_client.replies import Reply
from stilltrue_client.transports import Transport

LONGEST_RETRY_AFTER = 30
# The Date header has whole seconds, so a smaller difference says nothing about the clocks.
SKEW_TOLERATED = 3


_backoff = tenacity.wait_random_exponential(multiplier=0.2, max=5)


class ConnectionOptions(TypedDict, total=False):
    timeout: float
    retries: int
    outage_pause: float
    """For how many seconds after an outage tools and answers do without the store."""
    http_options: Mapping[str, Any]
    """For httpx's client: `proxy`, `verify`, `limits` and so on."""


@dataclass(frozen=True, repr=False)
class Settings:
    url: str
    token: str
    timeout: float = 10
    retries: int = 3
    outage_pause: float = 10
    http_options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, url: str | None, token: str | None, **options: Unpack[ConnectionOptions]) -> Self:
        url = (url or os.environ.get("STILLTRUE_URL", "")).strip().rstrip("/")
        token = (token or os.environ.get("STILLTRUE_TOKEN", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise StilltrueError("Give url or set STILLTRUE_URL, such as http://127.0.0.1:8000.")
        if not (token and token.isascii() and token.isprintable()):
            raise StilltrueError(
                "Give token or set STILLTRUE_TOKEN. `stilltrue token create NAME` prints one."
            )
        # An HTTP_PROXY meant for other traffic mustn't be handed the token.
        http = {"trust_env": False, "verify": httpx.create_ssl_context()}
        options["http_options"] = {**http, **options.get("http_options", {})}
        return cls(url, token, **options)


class Connection:
    def __init__(self, settings: Settings, transport: Transport) -> None:
        self.transport = transport
        self._settings = settings
        self._skew = 0.0
        self._down_until = 0.0

    @property
    def seems_down(self) -> bool:
        return time.monotonic() < self._down_until

    def now(self) -> datetime:
        """By the store's clock where ours is wrong, since that is what ages are measured by."""
        return datetime.fromtimestamp(time.time() + self._skew, UTC)

    async def call[R: Reply](
        self, method: Literal["GET", "POST"], path: str, reply: type[R], fields: Mapping[str, Any]
    ) -> R:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_worth_retrying),
            stop=tenacity.stop_after_attempt(1 + self._settings.retries),
            wait=_pause,
            sleep=self.transport.sleep,
            reraise=True,
        )
        # Built once, so that every attempt has the same body and the same idempotency key.
        request = self._request(method, path, as_sent(fields))
        try:
            response: httpx.Response = await retrying(self._attempt, request)
        except UnavailableError:
            self._down_until = time.monotonic() + self._settings.outage_pause
            raise
        try:
            return reply.model_validate_json(response.content)
        except ValidationError as error:
            raise error_for(response) from error

    def _request(self, method: str, path: str, fields: dict[str, Any]) -> httpx.Request:
        settings = self._settings
        headers = {"Authorization": f"Bearer {settings.token}", "User-Agent": "stilltrue-client"}
        if method == "POST":
            headers |= {"Content-Type": "application/json", "Idempotency-Key": uuid.uuid4().hex}
        timeout = httpx.Timeout(settings.timeout, read=settings.timeout + fields.get("wait", 0))
        return httpx.Request(
            method,
            f"{settings.url}/api/v1/{path}",
            headers=headers,
            params=fields if method == "GET" else None,
            content=to_json(fields) if method == "POST" else None,
            extensions={"timeout": timeout.as_dict()},
        )

    async def _attempt(self, request: httpx.Request) -> httpx.Response:
        try:
            response = await self.transport.send(request)
        except httpx.TransportError as error:
            where = request.url.netloc.decode()
            raise UnavailableError(f"No reply from Stilltrue at {where}: {error!r}") from error
        skew = _seconds_until(response.headers.get("Date", ""))
        self._skew = skew if abs(skew) > SKEW_TOLERATED else 0
        if response.is_success:
            self._down_until = 0
            return response
        refusal = error_for(response)
        if isinstance(refusal, UnavailableError) and (asked := response.headers.get("Retry-After")):
            seconds = int(asked) if asked.isdecimal() else _seconds_until(asked) - self._skew
            refusal.retry_after = max(seconds, 0)
        raise refusal


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, UnavailableError) and error.retry_after <= LONGEST_RETRY_AFTER


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return _backoff(state) + (error.retry_after if isinstance(error, UnavailableError) else 0)


def _seconds_until(http_date: str) -> float:
    with suppress(ValueError):
        return parsedate_to_datetime(http_date).timestamp() - time.time()
    return 0
