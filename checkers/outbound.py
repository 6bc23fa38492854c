"""Every outbound request. It guards the address that is dialled, and caps size and total time."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPException
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import urljoin

import urllib3
from django.conf import settings
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import parse_url
from urllib3.util.connection import create_connection

from checkers.networks import may_dial

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_REDIRECTS = 5

_HEADERS = urllib3.make_headers(accept_encoding=True, user_agent="Stilltrue")


class OutboundError(Exception):
    """Its message names at most the host: the rest of a URL may hold a secret."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    diverted: bool = False  # By a temporary redirect to another page.


class _Deadline:
    """A socket's timeout starts again with each byte, so a timer hangs up on a slow sender."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.ends = time.monotonic() + seconds
        self.socket: socket.socket | None = None

    def left(self) -> float:
        left = self.ends - time.monotonic()
        if left <= 0:
            raise OutboundError(f"No complete reply within {self.seconds:g} seconds.")
        return left

    def hang_up(self) -> None:
        if self.socket:
            with suppress(OSError):
                # Not the TLS socket's own shutdown, which isn't safe while another thread reads.
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


class _Request(threading.local):
    deadline: _Deadline


_current = _Request()


class _Guarded(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        """Resolve once and dial what was judged, so that DNS has no second say."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise OutboundError(f"The host {self.host} wasn't found.") from None
        addresses = [str(place[0]) for *_, place in found]
        allowed = [a for a in addresses if may_dial(ip_address(a), settings.ALLOW_NETWORKS)]
        if not allowed:
            raise OutboundError(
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
        raise OutboundError(f"Couldn't connect to {self.host}: {cause}.")

    def getresponse(self) -> Any:
        _current.deadline.socket = self.sock
        _current.deadline.left()
        return super().getresponse()


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Guarded


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _GuardedTls


pools = urllib3.PoolManager(num_pools=64, maxsize=16)
pools.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}


def get(url: str, headers: Mapping[str, str], timeout: float) -> Response:
    diverted = False
    with _within(timeout) as deadline:
        for _ in range(MAX_REDIRECTS + 1):
            response = _exchange(url, headers, deadline)
            location = response.headers.get("Location")
            if response.status not in (301, 302, 303, 307, 308) or not location:
                return response._replace(diverted=diverted)
            url, earlier = urljoin(url, location), url
            diverted |= response.status not in (301, 308) and _page(url) != _page(earlier)
            if _origin(url) != _origin(earlier):
                headers = {}  # They may hold credentials that were meant for the first host.
    raise OutboundError(f"More than {MAX_REDIRECTS} redirects.")


@contextmanager
def _within(seconds: float) -> Iterator[_Deadline]:
    deadline = _current.deadline = _Deadline(seconds)
    timer = threading.Timer(seconds, deadline.hang_up)
    timer.daemon = True
    timer.start()
    try:
        yield deadline
    except urllib3.exceptions.SSLError as error:
        deadline.left()
        raise OutboundError(f"The secure connection failed: {error}") from None
    except (urllib3.exceptions.HTTPError, HTTPException, OSError, ValueError) as error:
        deadline.left()
        raise OutboundError(f"The request failed ({type(error).__name__}).") from None
    finally:
        timer.cancel()


def _exchange(url: str, headers: Mapping[str, str], deadline: _Deadline) -> Response:
    if _origin(url)[0] not in ("http", "https"):
        raise OutboundError("Only http and https URLs are fetched.")
    sent = urllib3.HTTPHeaderDict(_HEADERS)
    sent.update(headers)
    response = pools.request(
        "GET",
        url,
        headers=sent,
        timeout=deadline.left(),
        retries=False,
        redirect=False,
        preload_content=False,
    )
    try:
        body = response.read(MAX_BODY_BYTES + 1)
        # A body that ends by closing looks complete when we are the ones who closed it.
        deadline.left()
    finally:
        deadline.socket = None
        response.close()
        response.release_conn()
    if len(body) > MAX_BODY_BYTES:
        raise OutboundError("The reply is larger than the limit of 8 MiB.")
    return Response(response.status, response.headers, body)


def _page(url: str) -> str:
    return (parse_url(url).path or "").rstrip("/")


def _origin(url: str) -> tuple[str | None, str | None, int | None]:
    parts = parse_url(url)
    return parts.scheme, parts.host, parts.port
