"""Calling a Python function in a child process, since a thread that hangs can't be stopped.

`checkers.host` is the other end. Calls go to it pickled, and replies come back as lines of JSON,
so that nothing a child says is ever executed here.
"""

import json
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from checkers.interface import CheckError, Found, Refuted, Result, SourceDownError
from checkers.processes import START_SECONDS, Child, how_it_ended
from checkers.reuse import borrowed

_START = "import sys; sys.path[:] = sys.argv[2:]; import checkers.host; checkers.host.serve()"
_RESULTS = {each.__name__: each for each in (Found, Refuted, CheckError, SourceDownError)}


class Host(Child):
    def __init__(self, function: str, env: dict[str, str], directory: str | None) -> None:
        # The directory comes last, so that a file in it can't stand in for one of our modules.
        path = [*map(os.path.abspath, sys.path), os.path.abspath(directory or ".")]  # noqa: PTH100
        super().__init__([sys.executable, "-P", "-c", _START, function, *path], env, directory)
        self.loaded = False
        self.ends = 0.0
        self.said = b""  # Its latest reply, as it came.

    def call(self, *arguments: Any) -> Result:
        """What the function raises is returned, since its process can be used again."""
        return self._reply_to(pickle.dumps(arguments))

    def begin(self, seconds: float) -> None:
        """The calls that follow have this long between them."""
        self.ends = time.monotonic() + START_SECONDS + seconds
        if not self.loaded:
            try:
                loading = self._reply_to(b"")
            except TimeoutError:
                raise SourceDownError("Importing the checker's code took too long.") from None
            if isinstance(loading, CheckError):
                raise loading
            self.loaded = True
        self.ends = min(self.ends, time.monotonic() + seconds)

    def _reply_to(self, request: bytes) -> Result:
        line = self.said = self.ask(request, self.ends)
        if not line.endswith(b"\n"):
            ending = how_it_ended(self.status(self.ends))
            failure = CheckError if self.loaded else SourceDownError
            raise failure(f"The checker's process {ending}.{self.last_words()}")
        name, *fields = json.loads(line)
        result: Result = _RESULTS[name](*fields)
        return result


@contextmanager
def hosted(
    function: str, seconds: float, env: dict[str, str], directory: str | None = None, tag: str = ""
) -> Iterator[Host]:
    """Calls raise TimeoutError after `seconds`. Only users of the same `tag` share a process."""
    key = (function, tuple(env.items()), directory, tag)
    with borrowed(key, lambda: Host(function, env, directory)) as host:
        host.begin(seconds)
        yield host
