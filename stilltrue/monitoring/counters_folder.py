"""Where the web processes of one `serve` keep their counts, so that any can report them all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "stilltrue-metrics-"
# The files are mapped into memory, and touching one on a full disk would kill the process.
_MEMORY = Path("/dev/shm")


@contextmanager
def shared_with_children() -> Iterator[None]:
    parent = _MEMORY if os.access(_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    _remove_abandoned(parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder,
        FileLock(Path(folder, "lock")),
    ):
        Path(folder, "locked").touch()
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


def _remove_abandoned(parent: Path) -> None:
    """A `serve` that is killed leaves its folder, but not its lock."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid() and (folder / "locked").exists():
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
