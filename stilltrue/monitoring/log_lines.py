"""What a line of the log may hold.

An exception's message may quote data, and so may whatever a library puts into its own words. So
neither is written, whoever logs it, unless someone who is debugging asks for the `raw` form.
"""

import logging
import traceback
from collections.abc import Iterator
from typing import Any

from structlog.dev import ConsoleRenderer
from structlog.processors import JSONRenderer, TimeStamper
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict

from knowledge.outages import code_of
from stilltrue.monitoring.logs import OUR_PACKAGES, current_visit

MOST_EXCEPTIONS = 10
MOST_FRAMES = 60

# These speak only of processes and of the broker.
_TRUSTED = ("_granian", "celery.worker.consumer")
# Unfilled, this would tell nobody what to do.
_REWORDED = {"consumer: Cannot connect to %s: %s.": "Can't reach Redis. Check it, and REDIS_URL."}
_FOR_THE_WORDS = "Messages may quote data. To see them, set STILLTRUE_LOG_FORMAT=raw."


def formatter(form: str) -> logging.Formatter:
    if form == "raw":
        return logging.Formatter(
            "%(asctime)s %(levelname)s %(name)s: %(message)s %(fields)s", defaults={"fields": ""}
        )
    text = [_frames_as_text, ConsoleRenderer(colors=False, sort_keys=False, pad_event_to=0)]
    rendering: list[Any] = [JSONRenderer()] if form == "json" else text
    return ProcessorFormatter(
        processors=[_without_data, TimeStamper(fmt="iso", utc=True), *rendering],
        use_get_message=False,
        pass_foreign_args=True,
    )


def _without_data(_: object, level: str, given: EventDict) -> EventDict:
    record: logging.LogRecord = given["_record"]
    words, arguments = given["event"], given["positional_args"]
    line = {"level": level, "event": words, "logger": record.name, "pid": record.process}
    if record.name.partition(".")[0] in OUR_PACKAGES:
        if arguments:
            line["event"] = words % tuple(map(_named_if_exception, arguments))
        line |= getattr(record, "fields", {})
    else:
        # With arguments, the words are a template. Without, they may have been filled in already.
        is_safe = arguments or record.name.startswith(_TRUSTED)
        said = words.partition("\n")[0] if is_safe else "A library's message is withheld"
        line["event"] = _REWORDED.get(said, said)
        line["at"] = f"{record.pathname}:{record.lineno}"
    if visit := current_visit.get():
        line["request_id"] = visit.id
    if raised := given.get("exc_info", (None, None))[1]:
        line["exceptions"] = [{"type": _name(e), "frames": _frames(e)} for e in _chain(raised)]
    return {name: value for name, value in line.items() if value is not None}


def _named_if_exception(argument: object) -> object:
    return _name(argument) if isinstance(argument, BaseException) else argument


def _name(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return f"{name} ({code})" if (code := code_of(error)) else name


def _frames(error: BaseException) -> list[str]:
    return [
        f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ][-MOST_FRAMES:]


def _chain(first: BaseException) -> Iterator[BaseException]:
    """It, and then what led to it."""
    waiting = [first]
    for _ in range(MOST_EXCEPTIONS):
        if not waiting:
            return
        yield (error := waiting.pop(0))
        if isinstance(error, BaseExceptionGroup):
            waiting += error.exceptions
        if cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
            waiting.append(cause)


def _frames_as_text(_: object, __: str, line: EventDict) -> EventDict:
    if errors := line.pop("exceptions", None):
        line["exception"] = "\n".join(
            [*("\n  ".join([e["type"], *e["frames"]]) for e in errors), _FOR_THE_WORDS]
        )
    return line
