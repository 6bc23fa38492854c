"""An installation whose processes die if a request takes too much memory or CPU time."""

import os
import resource
from contextlib import suppress
from pathlib import Path

from tests.support.live import Installation

MIB = 2**20
# Beyond what a process has at rest. Threads' stacks count too.
MEMORY = 640 * MIB


def processes_of(leader):
    found = set()
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getpgid(int(entry.name)) == leader.pid:
                found.add(int(entry.name))
    return found


def _set(pid, what, most):
    resource.prlimit(pid, what, (most, resource.prlimit(pid, what)[1]))


def _allow_cpu(pid, seconds):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    _set(pid, resource.RLIMIT_CPU, sum(map(int, ticks)) // os.sysconf("SC_CLK_TCK") + seconds)
    _set(pid, resource.RLIMIT_CORE, 0)


class Capped(Installation):
    def serve(self):
        self._server = super().serve()
        self._pids = processes_of(self._server)
        at_rest = max(int(Path(f"/proc/{p}/statm").read_text().split()[5]) for p in self._pids)
        self._memory = at_rest * resource.getpagesize() + MEMORY
        for pid in self._pids:
            _set(pid, resource.RLIMIT_DATA, self._memory)

    def allow_cpu(self, seconds):
        """To each process, from now on."""
        for pid in self._pids:
            _allow_cpu(pid, seconds)

    def command(self, *arguments, seconds):
        """Its exit status and output."""
        before = len(self.output())
        process = self.start(*arguments)
        _set(process.pid, resource.RLIMIT_DATA, self._memory)
        _allow_cpu(process.pid, seconds)
        return process.wait(), self.output()[before:]

    def assert_unharmed(self):
        """`serve` replaces a web process that dies, so a reply alone wouldn't show it."""
        assert processes_of(self._server) == self._pids
        assert "MemoryError" not in self.output()
