"""The child process of `checkers.hosting`: it loads one function, and calls it when asked."""

import inspect
import json
import os
import pickle
import pkgutil
import sys
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

from checkers.comparing import stable_json
from checkers.interface import CheckError, Found, Refuted, Result, SourceDownError

ENTRY_POINTS = "stilltrue.checkers"


def serve() -> None:
    requests, replies = _take_standard_streams()
    try:
        function = _load(sys.argv[1])
    except SourceDownError as error:
        _send(replies, error)
        return
    _send(replies, Found(None))
    while True:
        try:
            arguments = pickle.load(requests)
        except EOFError:
            return
        _send(replies, _call(function, arguments))


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """So that a function which prints, or reads its input, can't disturb the exchange."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _load(name: str) -> Callable[..., Any]:
    try:
        function = _entry_point(name) or pkgutil.resolve_name(name)
    except Exception as error:
        raise SourceDownError(
            f"{name} couldn't be loaded ({type(error).__name__}: {error}). Give a function's "
            f"dotted path or an entry point in {ENTRY_POINTS}, and either install its package "
            "where the worker runs or set directory."
        ) from None
    if not callable(function):
        raise SourceDownError(f"{name} isn't a function. Write it as module.function.")
    return function  # type: ignore[no-any-return]


def _entry_point(name: str) -> Any:
    if ":" in name:
        return None
    from importlib.metadata import entry_points  # Like asyncio below, slow to import.

    return next((each.load() for each in entry_points(group=ENTRY_POINTS, name=name)), None)


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Result:
    try:
        result = function(*arguments)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
    except CheckError as error:
        return error
    except Exception as error:
        traceback.print_exc()
        place = traceback.extract_tb(error.__traceback__)[-1]
        return CheckError(
            f"The function raised {type(error).__name__} in {place.name}, line {place.lineno}: "
            f"{error}"
        )
    return result if isinstance(result, Found | Refuted | CheckError) else Found(result)


def _send(replies: BinaryIO, result: Result) -> None:
    try:
        line = json.dumps(_fields(result))
    except (ValueError, TypeError, RecursionError) as error:
        line = json.dumps(_fields(CheckError(f"The function's result isn't JSON. {error}")))
    sys.stdout.flush()
    replies.write(line.encode() + b"\n")
    replies.flush()


def _fields(result: Result) -> list[Any]:
    if isinstance(result, Found):
        if not isinstance(result.observed_at, int | None):
            return _fields(CheckError("Give observed_at in whole microseconds since 1970."))
        memo = {name: str(text) for name, text in dict(result.memo or {}).items()}
        return ["Found", stable_json(result.value), result.observed_at, memo]
    if isinstance(result, Refuted):
        return ["Refuted", str(result.why)]
    if isinstance(result, SourceDownError):
        return ["SourceDownError", str(result), int(result.retry_after)]
    return ["CheckError", str(result)]
