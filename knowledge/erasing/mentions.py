"""Where facts are named inside JSON, which no foreign key or index reaches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet

from knowledge.models import Answer, Fact, Operation, Proposal
from knowledge.rules.addresses import Address


class Mentions:
    """Read whole without the lock. Under it, `catch_up` reads only what has been added since."""

    def __init__(self, space_id: int) -> None:
        self.operations: dict[int, list[int]] = defaultdict(list)
        self.proposals: dict[Address, list[int]] = defaultdict(list)
        self._space_id = space_id
        self._derived: dict[int, list[int]] = defaultdict(list)
        self._answers: set[int] = set()
        self._read_through: dict[type, int] = defaultdict(int)
        self.catch_up()

    def catch_up(self) -> None:
        # Not the tables of edges: a backdated derivation leaves none.
        in_space = Exists(Fact.objects.filter(pk=OuterRef("fact"), space_id=self._space_id))
        derivations = Answer.objects.filter(in_space)
        for _, answer_id, bindings in self._unread(derivations, "fact_id", "bindings"):
            self._answers.add(answer_id)
            for input_id, _ in msgspec.json.decode(bindings):
                self._derived[input_id].append(answer_id)

        operations = Operation.objects.filter(space_id=self._space_id)
        for operation_id, changes, kinds in self._unread(operations, "changes", "kinds"):
            for fact_id in {*(change[0] for change in changes), *map(int, kinds)}:
                self.operations[fact_id].append(operation_id)

        referring = Q(request__contains='"inputs"') | Q(request__contains='"replaces"')
        proposals = Proposal.objects.filter(referring, space_id=self._space_id)
        for proposal_id, subject, request in self._unread(proposals, "fact__subject", "request"):
            for address in _referred_to(msgspec.json.decode(request), subject):
                self.proposals[address].append(proposal_id)

    def with_answers(self, fact_ids: Iterable[int]) -> list[int]:
        """These and all that was ever derived from them, each answer before its inputs.

        Derivations of different times may form a circle, whose order is then arbitrary.
        """
        ordered, seen = [], set()
        stack = [(fact_id, False) for fact_id in fact_ids]
        while stack:
            fact_id, is_explored = stack.pop()
            if is_explored:
                ordered.append(fact_id)
            elif fact_id not in seen:
                seen.add(fact_id)
                stack.append((fact_id, True))
                stack += [(a, False) for a in self._derived.get(fact_id, ()) if a in self._answers]
        return ordered

    def forget(self, erased: Collection[int]) -> None:
        self._answers.difference_update(erased)

    def _unread(self, found: QuerySet[Any], *fields: str) -> Iterator[tuple[Any, ...]]:
        """These rows are added under the space's lock, so their ids rise in order of commit."""
        unread = found.filter(id__gt=self._read_through[found.model]).order_by("id")
        for row in unread.values_list("id", *fields).iterator():
            self._read_through[found.model] = row[0]
            yield row


def _referred_to(request: dict[str, Any], subject: str) -> Iterator[Address]:
    for each in filter(None, [*(request.get("inputs") or []), request.get("replaces")]):
        yield Address(each.get("subject", subject), each["entity"], each["key"])
