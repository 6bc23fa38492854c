"""What the client raises. A refusal carries the server's own words."""

from typing import NamedTuple

import httpx


class StilltrueError(Exception):
    """The base of all the others."""


class NoValueError(StilltrueError, LookupError):
    """`value` was read where there is none, as on a fact that is out."""


class Cause(NamedTuple):
    field: str
    message: str


class RequestError(StilltrueError):
    """A request came to nothing. `status` is None if there was no reply."""

    def __init__(
        self, detail: str, status: int | None = None, causes: tuple[Cause, ...] = ()
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.causes = causes

    def concerns(self, field: str) -> bool:
        """Whether the fault lies in a field of this name, at any depth."""
        return any(field in cause.field.split(".") for cause in self.causes)


class UnauthorizedError(RequestError):
    """401: the token is unknown or revoked."""


class ForbiddenError(RequestError):
    """403: the token lacks the scope, or is bound to another subject."""


class NotFoundError(RequestError, LookupError):
    """404: nothing is at that address."""


class ConflictError(RequestError):
    """409: usually, a value has moved since its digest was read."""


class TooLargeError(RequestError):
    """413: the request is over the size limit."""


class InvalidError(RequestError, ValueError):
    """422: `causes` names each field at fault."""


class UnavailableError(RequestError):
    """No reply, 429 or 5xx, even after the retries. A write may or may not have been applied."""

    retry_after: float = 0
    """The seconds that the server asked to be left alone for."""


_BY_STATUS: dict[int, type[RequestError]] = {
    401: UnauthorizedError,
    403: ForbiddenError,
    404: NotFoundError,
    409: ConflictError,
    413: TooLargeError,
    422: InvalidError,
}


def error_for(response: httpx.Response) -> RequestError:
    status = response.status_code
    try:
        problem = response.json()
        detail = problem["detail"]
        causes = tuple(Cause(each["field"], each["message"]) for each in problem["errors"])
        error_class = _BY_STATUS.get(status, RequestError)
    except ValueError, LookupError, TypeError:
        # Some other server's 404 mustn't pass for an empty store.
        where = response.url.copy_with(query=None, userinfo=b"")
        detail = f"{where} replied {status}, and not as Stilltrue does. Check the URL."
        error_class, causes = TooLargeError if status == 413 else RequestError, ()
    if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
        error_class = UnavailableError
    return error_class(detail, status, causes)
