"""Noting what is read while an answer is being worked out."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from stilltrue_client.errors import RequestError
from stilltrue_client.replies import Fact

Place = tuple[str | None, str, str]
"""Subject, entity and key."""


class Recording:
    """The inputs of one answer, and anything it used that can't be made an input."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open = True
        self._inputs: dict[Place, Fact] = {}
        self._gaps: dict[Place | None, str] = {}

    def add(self, fact: Fact) -> None:
        """A fact that came without its value told the reader nothing."""
        with self._lock:
            if self._open and fact.has_value:
                first = self._inputs.setdefault((fact.subject, fact.entity, fact.key), fact)
                if first.digest != fact.digest:
                    self._gaps[None] = f"{fact.entity} {fact.key} changed between two reads."

    def add_gap(self, why: str, place: Place | None = None) -> None:
        with self._lock:
            if self._open:
                self._gaps.setdefault(place, why)

    def add_failure(self, error: RequestError, place: Place | None = None) -> None:
        """The reader may catch it and carry on, to an answer that rests on not knowing."""
        self.add_gap(f"A read failed: {error}", place)

    def fill_gap(self, place: Place, fact: Fact) -> None:
        """The reader found no value there, and has now supplied one."""
        # A missing fact is known only as it was asked for, which may be without its subject.
        places = place, (fact.subject, fact.entity, fact.key)
        with self._lock:
            filled = [self._gaps.pop(each, None) for each in places]
        if any(filled):
            self.add(fact)

    def close(self) -> tuple[list[Fact], str | None]:
        """The inputs, and the first reason why they aren't the whole story."""
        with self._lock:
            self._open = False
            return list(self._inputs.values()), next(iter(self._gaps.values()), None)


_NOWHERE = Recording()
_NOWHERE.close()
_INHERITED = "_stilltrue_recording"
_current: ContextVar[Recording] = ContextVar("stilltrue_recording")


def current() -> Recording:
    return _current.get(None) or getattr(threading.current_thread(), _INHERITED, _NOWHERE)


@contextmanager
def recording_into(recording: Recording) -> Iterator[None]:
    token = _current.set(recording)
    try:
        yield
    finally:
        _current.reset(token)


def untracked() -> AbstractContextManager[None]:
    """Reads inside this block are no answer's inputs."""
    return recording_into(_NOWHERE)


@contextmanager
def sifting() -> Iterator[None]:
    """For reads of which the caller is given only some, and those are then added."""
    try:
        with untracked():
            yield
    except RequestError as error:
        current().add_failure(error)
        raise


def carried[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Make `function`'s reads count for the answer that is open here, on whichever thread."""
    recording = current()

    def recorded(*args: P.args, **kwargs: P.kwargs) -> T:
        with recording_into(recording):
            return function(*args, **kwargs)

    return recorded


@cache
def follow_threads() -> None:
    """Tasks inherit context variables, but threads don't, and Python has no hook for it.

    A lost read would leave an answer in after its input had changed. So the two ways of handing
    work to a thread are wrapped, when the first answer opens. Outside an answer they do as before.
    """
    start = threading.Thread.start
    submit: Callable[..., Future[Any]] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_inside(thread: threading.Thread) -> None:
        if (recording := current()) is not _NOWHERE:
            setattr(thread, _INHERITED, recording)
        start(thread)

    @wraps(submit)
    def submit_inside[T](
        pool: ThreadPoolExecutor, work: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> Future[T]:
        if current() is _NOWHERE:
            return submit(pool, work, *args, **kwargs)
        work = carried(work)
        with untracked():  # A worker that starts now will go on to serve other callers.
            return submit(pool, work, *args, **kwargs)

    threading.Thread.start = start_inside  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_inside  # type: ignore[method-assign,assignment]
