"""What the import and export commands share."""

from knowledge.accounts.actors import Actor
from knowledge.accounts.models import Space
from knowledge.accounts.spaces import DEFAULT_SPACE, ensure_space, keeper
from knowledge.errors import NotFoundError, unknown
from stilltrue.management.base import COMMAND_LINE


def at_the_console(space: Space) -> Actor:
    """Whoever can run commands has the database itself, and so counts as an admin."""
    return keeper(space, COMMAND_LINE)._replace(role="operator")


def existing_space(name: str) -> Space:
    """A misspelt name would otherwise look like an empty store."""
    names = list(Space.objects.values_list("name", flat=True))
    if name not in (DEFAULT_SPACE, *names):
        raise NotFoundError(unknown("space", name, names))
    return ensure_space(name)
