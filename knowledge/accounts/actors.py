"""Who is asking, and what they may reach."""

from enum import IntEnum
from typing import NamedTuple

from knowledge.errors import ForbiddenError
from knowledge.rules.addresses import SHARED
from knowledge.rules.log import Role


class Scope(IntEnum):
    """Each includes those before it."""

    READ = 1
    WRITE = 2
    PIN = 3
    ADMIN = 4


class Actor(NamedTuple):
    space_id: int
    space: str
    role: Role
    name: str
    scope: Scope
    subject: str = SHARED  # A token bound to a subject reaches no other.
    token_id: int | None = None

    @property
    def signature(self) -> str:
        return f"{self.role}:{self.name}"

    def require(self, scope: Scope) -> None:
        if self.scope >= scope:
            return
        if self.role == "operator":
            raise ForbiddenError(f"Your role in space {self.space!r} doesn't allow this.")
        needed = scope.name.lower()
        raise ForbiddenError(
            f"This needs the {needed} scope, and this token has {self.scope.name.lower()}. "
            f"Create one with: token create NAME --scopes {needed}"
        )

    def require_whole_space(self) -> None:
        self.require(Scope.ADMIN)
        if self.subject:
            raise ForbiddenError(
                "This concerns every subject. Use a token that isn't bound to one."
            )

    def readable(self, subject: str | None) -> str:
        """The subject that a request means, if the actor may read it."""
        if subject is None:
            return self.subject
        if self.subject and subject not in (self.subject, SHARED):
            raise ForbiddenError(
                f"This token is bound to subject {self.subject!r} and reaches no other.", "subject"
            )
        return subject

    def writable(self, subject: str | None) -> str:
        subject = self.readable(subject)
        if self.subject and subject == SHARED:
            raise ForbiddenError(
                f"This token is bound to subject {self.subject!r}, and only reads shared "
                "knowledge. Leave the subject out.",
                "subject",
            )
        return subject
