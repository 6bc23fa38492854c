"""A limit on a whole exchange. A socket's own timeout starts again with each byte."""

import socket
import threading
import time
from contextlib import suppress
from functools import cache

from checkers.interface import SourceDownError

_LOOK_EVERY_SECONDS = 0.1

_watched: dict[Deadline, socket.socket] = {}


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.ends = time.monotonic() + seconds

    def left(self) -> float:
        left = self.ends - time.monotonic()
        if left <= 0:
            raise SourceDownError(f"No complete reply within {self.seconds:g} seconds.")
        return left

    def watch(self, connection: socket.socket) -> None:
        """Hang up on it when the time is over."""
        _watched[self] = connection
        _start_watching()

    def stop_watching(self) -> None:
        _watched.pop(self, None)


@cache
def _start_watching() -> None:
    # One thread for all: starting a timer for each request would cost as much as the request.
    threading.Thread(target=_hang_up_on_the_late, name="deadlines", daemon=True).start()


def _hang_up_on_the_late() -> None:
    while True:
        time.sleep(_LOOK_EVERY_SECONDS)
        for deadline in _watched.copy():
            if deadline.ends <= time.monotonic() and (late := _watched.pop(deadline, None)):
                with suppress(OSError):
                    # Not the TLS socket's own shutdown, which isn't safe during a read.
                    socket.socket.shutdown(late, socket.SHUT_RDWR)
