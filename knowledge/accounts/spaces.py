import re

from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Space
from knowledge.errors import InvalidError

DEFAULT_SPACE = "default"
DEMO_SPACE = "demo"
NAME_PATTERN = r"[\w][\w.-]{0,63}"


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidError("A space's name is up to 64 letters, digits and . _ -", "space")
    return name


def ensure_space(name: str) -> Space:
    return Space.objects.get_or_create(name=check_name(name))[0]


def keeper(space: Space, name: str) -> Actor:
    """The actor for what the server's own commands do, which nobody signs in for."""
    return Actor(space.pk, space.name, "agent", name, Scope.ADMIN)
