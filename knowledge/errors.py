"""The ways a request is refused. Each door presents them in its own form."""

import difflib
import math
from collections.abc import Iterable

from knowledge.rules.times import SECOND


class RefusedError(Exception):
    """The message names the cause and the remedy; `field` is where in the request it lies."""

    status = 422

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InvalidError(RefusedError):
    status = 422


class UnauthorizedError(RefusedError):
    status = 401


class ForbiddenError(RefusedError):
    status = 403


class NotFoundError(RefusedError):
    status = 404


class ConflictError(RefusedError):
    status = 409


class TooLargeError(RefusedError):
    status = 413


class TooManyRequestsError(RefusedError):
    status = 429

    def __init__(self, limit: str, wait: float) -> None:
        self.retry_after = seconds = math.ceil(wait / SECOND)
        super().__init__(f"{limit} Try again in {seconds} second{'s' * (seconds != 1)}.")


class UnavailableError(RefusedError):
    status = 503


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` doesn't exist, and offer the nearest names that do."""
    nearest = difflib.get_close_matches(name[:100], list(known), n=3, cutoff=0)
    offer = f" The nearest: {', '.join(nearest)}." if nearest else ""
    return f"There is no {what} {name[:100]!r}.{offer}"
