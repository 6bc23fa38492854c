"""The facts that one search may find."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from knowledge import clock, sql
from knowledge.accounts.actors import Actor
from knowledge.models import Fact
from knowledge.rules.addresses import Address
from knowledge.rules.kinds import Kind
from knowledge.rules.reading import Judge, Node
from knowledge.store import rows
from knowledge.store.catalog import current_catalog


class Reach:
    def __init__(
        self,
        actor: Actor,
        subjects: list[str] | None,
        among: QuerySet[Fact] | None = None,
        few: list[int] | None = None,
        *,
        with_forgotten: bool = False,
    ) -> None:
        """None stands for every subject, and for no further filter. `few` includes `among`."""
        self.actor, self.space_id = actor, actor.space_id
        self.subjects, self.among, self._few = subjects, among, few
        self.with_forgotten = with_forgotten

    def size(self, most: int) -> int:
        test, params = self.of_subjects("subject")
        query = f"SELECT 1 FROM knowledge_fact WHERE space_id = %s {test} LIMIT %s"
        return int(
            sql.rows(f"SELECT COUNT(*) FROM ({query}) f", [self.space_id, *params, most])[0][0]
        )

    def of_subjects(self, column: str) -> tuple[str, list[Any]]:
        if self.subjects is None:
            return "", []
        return f"AND {column} IN ({', '.join(['%s'] * len(self.subjects))})", [*self.subjects]

    def filtering(self, id_column: str) -> tuple[str, list[Any]]:
        passes, params = self._passing(id_column)
        if self._few is None:
            return passes, params
        test, ids = sql.among(self._few)
        return f"AND {id_column} {test} {passes}", [ids, *params]

    def filtering_postings(self, term: str) -> tuple[str, list[Any]]:
        """Of `p`. Its index finds a fact only by way of the fact's subject."""
        if self._few is None or self.subjects is not None:
            return self.filtering("p.fact_id")
        beyond = "SELECT 1 FROM knowledge_posting WHERE space_id = %s AND term = %s"
        if not sql.rows(f"{beyond} LIMIT 1 OFFSET %s", [self.space_id, term, len(self._few)]):
            return self._passing("p.fact_id")  # The term has fewer facts to try.
        test, params = self.filtering("f.id")
        passing = f"SELECT f.subject, f.id FROM knowledge_fact f WHERE 1 = 1 {test}"
        return f"AND (p.subject, p.fact_id) IN ({passing})", params

    def _passing(self, id_column: str) -> tuple[str, list[Any]]:
        if self.among is None:
            return "", []
        same = self.among.filter(id=RawSQL(id_column, [])).values("id")
        query, params = same.query.sql_with_params()
        return f"AND EXISTS ({query})", [*params]

    @property
    def may_hide(self) -> bool:
        return self.actor.role != "operator" and bool(self._strict)

    def hidden(self, ids: Collection[int]) -> dict[int, Address]:
        """Those whose values an agent mustn't find out by searching for guesses."""
        if not (ids and self.may_hide):
            return {}
        # By a wide net, and not by stored moments, which lag while a large change settles.
        suspects = Fact.objects.filter(Q(kind__in=self._strict) | Q(is_answer=True), id__in=ids)
        found = list(suspects.exclude(digest="").values_list("id", flat=True))
        judge = Judge(rows.with_support(found), self._kinds, clock.now())
        return {
            each: judge.nodes[each].address
            for each in found
            if each in judge.standings and judge.read(each).hidden
        }

    def forgotten(self, ids: Collection[int]) -> set[int]:
        """Those that won't be shown, and so mustn't outdo the ones that would be."""
        if self.with_forgotten or not ids:
            return set()
        test, param = sql.among(ids)
        found = sql.rows(f"SELECT id FROM knowledge_fact WHERE id {test} AND dismissed", [param])
        dismissed = rows.by_id([fact_id for (fact_id,) in found])
        return {row.id for row in dismissed.values() if is_forgotten(row)}

    @cached_property
    def _strict(self) -> list[str]:
        return [name for name, kind in self._kinds.items() if kind.strict]

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return current_catalog(self.space_id).kinds


def is_forgotten(node: Node) -> bool:
    """A note has no versions: a retracted one is the old version of whatever replaced it."""
    return node.address.is_note and node.held is not None and node.held.retracted_at is not None
