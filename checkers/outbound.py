"""Every outbound request. It guards the address that is dialled, and caps size and total time.

An error's message names at most the host: the rest of a URL may hold a secret.
"""

import re
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache
from http.client import HTTPException
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import urljoin

import urllib3
from django.conf import settings
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import parse_url
from urllib3.util.connection import create_connection

from checkers.deadlines import Deadline
from checkers.interface import MAX_CONCURRENCY, CheckError, SourceDownError
from checkers.networks import may_dial
from knowledge import clock
from knowledge.rules.times import DAY, SECOND, from_datetime

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_REDIRECTS = 5
LONGEST_PAUSE = DAY

_HEADERS = urllib3.make_headers(accept_encoding=True, user_agent="Stilltrue")
_NO_RETRIES = urllib3.Retry(False, redirect=False)
_ORIGINS_KEPT = 64
_URL = re.compile(r"(?is)(?P<origin>https?://[^/?#\\]+)/?(?P<target>.*)")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    diverted: bool = False  # By a temporary redirect to another page.


class _Request(threading.local):
    deadline: Deadline


_current = _Request()


class _Guarded(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Resolve once and dial what was judged, so that DNS has no second say."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except OSError, UnicodeError:
            raise SourceDownError(f"The host {self.host} wasn't found.") from None
        addresses = [str(place[0]) for *_, place in found]
        allowed = [a for a in addresses if may_dial(ip_address(a), settings.ALLOW_NETWORKS)]
        if not allowed:
            raise SourceDownError(
                f"The address {addresses[0]} isn't public, so it wasn't contacted. To allow it, "
                "add its network to STILLTRUE_ALLOW_NETWORKS."
            )
        for index, address in enumerate(allowed):
            share = _current.deadline.left() / (len(allowed) - index)
            try:
                connection = create_connection(
                    (address, self.port), share, None, self.socket_options
                )
            except OSError as error:
                cause = error.strerror or "timed out"
            else:
                connection.settimeout(_current.deadline.left())
                return connection
        raise SourceDownError(f"Couldn't connect to {self.host}: {cause}.")

    def getresponse(self) -> Any:
        _current.deadline.watch(self.sock)
        _current.deadline.left()
        return super().getresponse()


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Guarded


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _GuardedTls


pools = urllib3.PoolManager(num_pools=_ORIGINS_KEPT, maxsize=MAX_CONCURRENCY)
pools.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
# Parsing a whole URL and finding its pool would be a fifth of what a request costs.
_pool_for = lru_cache(_ORIGINS_KEPT)(pools.connection_from_url)


def get(url: str, headers: Mapping[str, str], timeout: float) -> Response:
    diverted = False
    with _within(timeout) as deadline:
        for _ in range(MAX_REDIRECTS + 1):
            response = _exchange("GET", url, headers, None, deadline)
            location = response.headers.get("Location")
            if response.status not in (301, 302, 303, 307, 308) or not location:
                return response._replace(diverted=diverted)
            url, earlier = urljoin(url, location), url
            diverted |= response.status not in (301, 308) and _page(url) != _page(earlier)
            if _origin(url) != _origin(earlier):
                headers = {}  # They may hold credentials that were meant for the first host.
    raise CheckError(f"More than {MAX_REDIRECTS} redirects.")


def send(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float
) -> Response:
    """One exchange. A redirect is returned, since following it would send the body elsewhere."""
    with _within(timeout) as deadline:
        return _exchange(method, url, headers, body, deadline)


def refusal(response: Response) -> CheckError:
    """The error for a status that isn't success."""
    message = f"The source answered with status {response.status}."
    pause = _pause(response.headers.get("Retry-After", ""))
    is_down = pause or response.status >= 500 or response.status in (401, 407, 408, 429)
    return SourceDownError(message, pause) if is_down else CheckError(message)


def http_date(text: str) -> int | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return from_datetime(moment) if moment.tzinfo else None
    return None


def _pause(retry_after: str) -> int:
    if re.fullmatch(r"[0-9]{1,12}", retry_after.strip()):
        return min(int(retry_after) * SECOND, LONGEST_PAUSE)
    return max(0, min((http_date(retry_after) or 0) - clock.now(), LONGEST_PAUSE))


@contextmanager
def _within(seconds: float) -> Iterator[Deadline]:
    deadline = _current.deadline = Deadline(seconds)
    try:
        yield deadline
    except urllib3.exceptions.SSLError as error:
        deadline.left()
        raise SourceDownError(f"The secure connection failed: {error}") from None
    except (urllib3.exceptions.HTTPError, HTTPException, OSError, ValueError) as error:
        deadline.left()
        raise SourceDownError(f"The request failed ({type(error).__name__}).") from None


def _exchange(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, deadline: Deadline
) -> Response:
    if not (parts := _URL.fullmatch(url)):
        raise CheckError("Only http and https URLs are fetched.")
    named = {name.lower() for name in headers}
    try:
        response = _pool_for(parts["origin"]).urlopen(
            method,
            "/" + parts["target"],
            body=body,
            headers={n: v for n, v in _HEADERS.items() if n.lower() not in named} | dict(headers),
            timeout=deadline.left(),
            retries=_NO_RETRIES,
            redirect=False,
            assert_same_host=False,
            preload_content=False,
        )
    except BaseException:
        deadline.stop_watching()
        raise
    try:
        content = response.read(MAX_BODY_BYTES + 1)
        # A body that ends by closing looks complete when we are the ones who closed it.
        deadline.left()
    finally:
        deadline.stop_watching()
        response.close()
        response.release_conn()
    if len(content) > MAX_BODY_BYTES:
        raise CheckError("The reply is larger than the limit of 8 MiB.")
    return Response(response.status, response.headers, content)


def _page(url: str) -> str:
    return (parse_url(url).path or "").rstrip("/")


def _origin(url: str) -> tuple[str | None, str | None, int | None]:
    parts = parse_url(url)
    return parts.scheme, parts.host, parts.port
