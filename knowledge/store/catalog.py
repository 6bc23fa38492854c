"""A space's kinds and the names of its checkers, cached for as long as its revision stands."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Q

from knowledge.accounts.models import Space, new_revision
from knowledge.errors import InvalidError, unknown
from knowledge.models import Checker, KindOverride
from knowledge.rules.kinds import BUILT_IN, Kind
from knowledge.store.rows import Row


class Registered(NamedTuple):
    id: int
    shared_by: list[str] | None
    has_budget: bool


class Catalog(NamedTuple):
    kinds: dict[str, Kind]
    checkers: dict[str, Registered]
    stated: dict[str, dict[str, Any]]  # Each kind's settings, as they were given.

    def require_kind(self, name: str) -> Kind:
        if name not in self.kinds:
            raise InvalidError(unknown("kind", name, self.kinds), "kind")
        return self.kinds[name]

    def kinds_checked_by(self, *checkers: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind.checker in checkers]

    def facts_checked_by(self, *checkers: str) -> Q:
        """A fact's own checker comes before its kind's."""
        return Q(checker__in=checkers) | Q(checker="", kind__in=self.kinds_checked_by(*checkers))

    def budget_for(self, row: Row) -> int | None:
        """The checker whose budget decides when this fact is checked, in place of its age."""
        checker = self.checkers.get(row.checker_name(self.kinds))
        is_wanted = row.held and not row.inputs and row.held.retracted_at is None
        return checker.id if checker and checker.has_budget and is_wanted else None

    def require_checker(self, name: str, field: str) -> None:
        if name not in self.checkers:
            remedy = " An admin registers one with PUT /api/v1/checkers/NAME, or in a policy file."
            raise InvalidError(unknown("checker", name, self.checkers) + remedy, field)


@lru_cache(maxsize=256)
def catalog_at(space_id: int, revision: int) -> Catalog:
    overrides = KindOverride.objects.filter(space_id=space_id)
    settings = BUILT_IN | {kind.name: json.loads(kind.settings) for kind in overrides}
    checkers = Checker.objects.filter(space_id=space_id).order_by("name")
    return Catalog(
        {name: Kind(**settings[name]) for name in sorted(settings)},
        {each.name: Registered(each.pk, each.shared_by, bool(each.budget)) for each in checkers},
        settings,
    )


def current_catalog(space_id: int) -> Catalog:
    return catalog_at(space_id, Space.objects.values_list("revision", flat=True).get(pk=space_id))


def revise(space_id: int) -> Catalog:
    """Call after changing a kind or a checker, in the same transaction."""
    revision = new_revision()
    Space.objects.filter(pk=space_id).update(revision=revision)
    return catalog_at(space_id, revision)
