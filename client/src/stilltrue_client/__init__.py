"""The Python client of Stilltrue, a knowledge store that knows how old its knowledge is."""

from stilltrue_client.clients import AsyncStilltrue, Stilltrue
from stilltrue_client.decorators import address_of
from stilltrue_client.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    NoValueError,
    RequestError,
    StilltrueError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)
from stilltrue_client.options import Write
from stilltrue_client.recording import carried, untracked
from stilltrue_client.replies import Address, Claim, Context, Fact, Saved
from stilltrue_client.results import Answer

__all__ = [
    "Address",
    "Answer",
    "AsyncStilltrue",
    "Claim",
    "ConflictError",
    "Context",
    "Fact",
    "ForbiddenError",
    "InvalidError",
    "NoValueError",
    "NotFoundError",
    "RequestError",
    "Saved",
    "Stilltrue",
    "StilltrueError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
    "Write",
    "address_of",
    "carried",
    "untracked",
]
