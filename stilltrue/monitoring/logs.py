"""Sends all that a process has to say, crashes and warnings too, through one formatter."""

import logging
import logging.config
import sys
import threading
import warnings
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Protocol

OUR_PACKAGES = ("checkers", "knowledge", "stilltrue")


class HasId(Protocol):
    @property
    def id(self) -> str: ...


current_visit: ContextVar[HasId | None] = ContextVar("current_visit", default=None)

logger = logging.getLogger(__name__)


def configuration(form: str, level: str) -> dict[str, Any]:
    """For Django, and for Granian, which applies it anew in each process."""
    least = logging.getLevelNamesMapping()[level.upper()]
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"safe": {"()": f"{__name__}.Formatter", "form": form}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
        "root": {"handlers": ["stderr"], "level": max(least, logging.WARNING)},
        "loggers": {
            **{package: {"level": least} for package in OUR_PACKAGES},
            "django": {"handlers": [], "level": "ERROR"},
            "django.request": {"level": "CRITICAL"},  # It would log each 503, and each 500 twice.
            "urllib3": {"level": "ERROR"},  # A checker's failures are shown on its page.
        },
    }


def catch_the_rest() -> None:
    """Python would print these itself, with their messages."""

    def crashed(error: BaseException | None) -> None:
        if not isinstance(error, SystemExit):
            logger.error("Uncaught exception", exc_info=error)

    def warned(message: object, category: type, filename: str, lineno: int, *_: Any) -> None:
        logger.warning("%s at %s:%s", category.__name__, filename, lineno)

    sys.excepthook = lambda _, error, __: crashed(error)
    threading.excepthook = lambda caught: crashed(caught.exc_value)
    sys.unraisablehook = lambda caught: crashed(caught.exc_value)
    warnings.showwarning = warned  # type: ignore[assignment]
    logging.raiseExceptions = False  # It would print a line that can't be written as it came.


class Formatter(logging.Formatter):
    """structlog is slow to import, and most commands log nothing."""

    def __init__(self, form: str) -> None:
        super().__init__()
        self._form = form

    @cached_property
    def _lines(self) -> logging.Formatter:
        from stilltrue.monitoring.log_lines import formatter

        return formatter(self._form)

    def format(self, record: logging.LogRecord) -> str:
        return self._lines.format(record)
