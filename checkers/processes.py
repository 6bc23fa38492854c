"""Child processes that can't outlast their timeout, or the worker that started them."""

import errno
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, cast

from checkers.interface import CheckError, SourceDownError

# A process that is kept for many checks has this long to start, on top of the first's timeout.
START_SECONDS = 5
MAX_OUTPUT_BYTES = 8 * 1024 * 1024
TOO_MUCH_OUTPUT = "The program wrote more than the limit of 8 MiB, and was stopped."

_CHUNK = 64 * 1024
_LAST_WORDS = 300
# It leads the child's process group, and reads a pipe that nothing is written to. However the
# worker ends, the system closes that pipe, and then the guard kills the group.
_GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]

_lifeline = list(os.pipe())


def _renew_lifeline() -> None:
    """A fork, such as a restarted web process, mustn't hold the worker's pipe open."""
    for end in _lifeline:
        os.close(end)
    _lifeline[:] = os.pipe()


os.register_at_fork(after_in_child=_renew_lifeline)


class Child:
    """A program and all that it starts. Waiting past `ends`, on the monotonic clock, raises
    TimeoutError."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], directory: str | None = None
    ) -> None:
        self._guard = subprocess.Popen(
            _GUARD,
            stdin=_lifeline[0],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            process_group=0,
        )
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                cwd=directory,
                process_group=self._guard.pid,
            )
        except OSError as error:
            self._kill_group()
            if error.errno == errno.E2BIG:
                raise CheckError("This fact is too long for a command's arguments.") from None
            raise SourceDownError(
                f"The program couldn't be started: {error.filename or command[0]}: "
                f"{error.strerror}. Check the path on the worker's machine."
            ) from None
        self.stdin = cast(IO[bytes], self._process.stdin)
        self.stdout = cast(IO[bytes], self._process.stdout)
        self.stderr = cast(IO[bytes], self._process.stderr)
        for pipe in (self.stdin, self.stdout, self.stderr):
            os.set_blocking(pipe.fileno(), False)
        self.errors = b""  # The end of its standard error.

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, given: bytes, ends: float) -> bytes:
        """Give it all its input, and return all its output."""
        return self._exchange(given, ends, one_line=False)

    def ask(self, given: bytes, ends: float) -> bytes:
        """Return its next line, which is incomplete if it has ended."""
        self.errors = b""
        return self._exchange(given, ends, one_line=True)

    def status(self, ends: float) -> int:
        try:
            return self._process.wait(ends - time.monotonic())
        except subprocess.TimeoutExpired:
            raise TimeoutError from None

    def read_errors(self) -> bool:
        """False once there can be no more."""
        chunk = self.stderr.read(_CHUNK)
        self.errors += chunk or b""
        if len(self.errors) > _CHUNK:
            # Whole lines only: half of a secret wouldn't be recognised and hidden.
            self.errors = self.errors[-_CHUNK:].partition(b"\n")[2]
        return chunk != b""

    def last_words(self) -> str:
        """The end of its standard error, to follow a sentence."""
        lines = [line.strip() for line in self.errors.decode(errors="replace").splitlines()]
        kept = [line for line in lines if line][-3:]
        while len(kept) > 1 and sum(map(len, kept)) > _LAST_WORDS:
            del kept[0]
        return f" It said: {' '.join(kept)}" if kept else ""

    def close(self) -> None:
        self._kill_group()
        self._process.kill()  # It may have left the group.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()

    def _kill_group(self) -> None:
        # Until the guard is reaped, its id can't pass to another group.
        if self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.wait()

    def _exchange(self, given: bytes, ends: float, *, one_line: bool) -> bytes:
        unsent, output = memoryview(given), bytearray()
        with selectors.PollSelector() as pipes:
            pipes.register(self.stdin, selectors.EVENT_WRITE)
            pipes.register(self.stdout, selectors.EVENT_READ)
            pipes.register(self.stderr, selectors.EVENT_READ)
            while pipes.get_map() and not (one_line and output.endswith(b"\n")):
                if (left := ends - time.monotonic()) <= 0:
                    raise TimeoutError
                for ready, _ in pipes.select(left):
                    if ready.fileobj is self.stdin:
                        goes_on = bool(unsent := self._send(unsent))
                    elif ready.fileobj is self.stdout:
                        output += (chunk := os.read(ready.fd, _CHUNK))
                        goes_on = bool(chunk)
                    else:
                        goes_on = self.read_errors()
                    if not goes_on:
                        pipes.unregister(ready.fd)
                if not unsent and not one_line:
                    self.stdin.close()
                if len(output) > MAX_OUTPUT_BYTES:
                    raise CheckError(TOO_MUCH_OUTPUT)
        return bytes(output)

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[self.stdin.write(unsent) or 0 :]
        except BrokenPipeError:  # A program needn't read its input.
            return unsent[:0]


def how_it_ended(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
