"""Proposals that wait for an operator, each beside the fact as it stands."""

import json
from typing import Any, NamedTuple

from knowledge.models import Proposal
from knowledge.reads.listing import read_all
from knowledge.rules.reading import Reading
from knowledge.store.rows import to_json


class Waiting(NamedTuple):
    proposal: Proposal
    reading: Reading
    request: dict[str, Any]

    @property
    def value(self) -> str | None:
        return to_json(self.request["value"]) if "value" in self.request else None


def open_proposals(space_id: int, limit: int, fact_id: int | None = None) -> list[Waiting]:
    waiting = Proposal.objects.filter(space_id=space_id, status=Proposal.Status.OPEN)
    if fact_id is not None:
        waiting = waiting.filter(fact_id=fact_id)
    found = list(waiting.order_by("id")[:limit])
    readings = {r.node.id: r for _, r in read_all(space_id, list({p.fact_id for p in found}))}
    return [
        Waiting(proposal, readings[proposal.fact_id], json.loads(proposal.request))
        for proposal in found
        if proposal.fact_id in readings
    ]
