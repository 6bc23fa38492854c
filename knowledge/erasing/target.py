"""What to erase. It is said twice, so that a part left out is an error and never a wider net."""

from typing import Literal, Self

from django.db.models import QuerySet
from pydantic import model_validator

from knowledge.fields import Part, Strict, Subject
from knowledge.models import Fact
from knowledge.rules.addresses import SHARED

What = Literal["fact", "entity", "subject", "space"]

_NAMED_BY = {
    "fact": ["entity", "key"],
    "entity": ["entity"],
    "subject": ["subject"],
    "space": ["space"],
}


class Target(Strict):
    what: What
    entity: Part | None = None
    key: Part | None = None
    subject: Subject = SHARED
    """Whose it is. Left out, a fact or an entity is the shared one, and no subject's own."""
    space: Part | None = None
    """To erase the whole space, its name."""

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        needed = _NAMED_BY[self.what]
        given = [name for name in ("entity", "key", "subject", "space") if getattr(self, name)]
        allowed = needed if self.what == "space" else [*needed, "subject"]
        if missing := [name for name in needed if name not in given]:
            raise ValueError(f"To erase {self.in_general}, give its {' and '.join(missing)}.")
        if extra := [name for name in given if name not in allowed]:
            raise ValueError(f"To erase {self.in_general}, give no {' or '.join(extra)}.")
        return self

    @property
    def in_general(self) -> str:
        """All that the audit log says of it."""
        return f"{'an' if self.what == 'entity' else 'a'} {self.what}"

    def facts(self, space_id: int) -> QuerySet[Fact]:
        found = Fact.objects.filter(space_id=space_id)
        if self.what == "space":
            return found
        parts = {name: getattr(self, name) for name in ("subject", *_NAMED_BY[self.what])}
        return found.filter(**parts)
