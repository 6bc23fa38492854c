"""Bringing in rows from other tools, as an agent would write them."""

from collections.abc import Sequence

from knowledge.models import Proposal
from knowledge.requests import FactWrite
from knowledge.rules.addresses import SHARED, Address
from knowledge.rules.kinds import GENERAL
from knowledge.rules.log import Held
from knowledge.services.observing import guard
from knowledge.services.writes import apply_write, sighting
from knowledge.store.ledger import Ledger
from knowledge.store.timeline import Timeline, fetch_short_logs
from knowledge.transfer.report import CHANGES, Fate, Sample


class Memories:
    """Some rows, and the store's facts at their addresses."""

    def __init__(self, ledger: Ledger, writes: Sequence[FactWrite]) -> None:
        self._ledger = ledger
        self._writes = writes
        self._proposals: list[int] = []
        addresses = dict.fromkeys(map(_address, writes))
        ledger.load(addresses)
        stored = [timeline for each in addresses if (timeline := ledger.find(each))]
        fetch_short_logs(stored)
        asked = Proposal.objects.filter(fact__in=[each.row.id for each in stored], type="value")
        self._asked = set(asked.values_list("fact_id", "digest", "guard"))
        self.fates = [self._foresee(write) for write in writes]

    def samples(self, count: int) -> list[Sample]:
        return [
            Sample(_address(write), write.value.json, write.observed_at, fate)
            for write, fate in zip(self._writes[:count], self.fates, strict=False)
            if write.value
        ]

    def apply(self) -> None:
        for index, write in enumerate(self._writes):
            if self.fates[index] in CHANGES:
                undated = write.observed_at is None
                if undated:
                    write.observed_at = self._before_decisions(write)
                outcome = apply_write(self._ledger, write, undated=undated)
                self.fates[index] = "proposed" if outcome.proposal else "written"
                if outcome.proposal:
                    self._proposals.append(outcome.proposal.id)

    def finish(self) -> None:
        """Mark the proposals that it opened, for an undo to withdraw."""
        opened = Proposal.objects.filter(pk__in=self._proposals, first_at=self._ledger.now)
        opened.filter(decision=None).update(decision=self._ledger.operation)

    def _foresee(self, write: FactWrite) -> Fate:
        timeline = self._ledger.find(_address(write))
        held = timeline.last_folded if timeline else None
        pins = write.kind is not None and self._ledger.catalog.kinds[write.kind].pinned
        if not (timeline and held):
            return "proposed" if pins else "written"
        if held.inputs:
            return "kept"

        entry = sighting(self._ledger, timeline, write, [])
        if write.observed_at is None:
            if entry.digest == held.digest:
                return "unchanged"
            if not _yields_to_undated(timeline, held, entry.digest):
                return "kept"
        elif timeline.repeats(entry):
            return "unchanged"
        if why := guard(self._ledger, timeline, entry):
            if (timeline.row.id, entry.digest, why) in self._asked:
                return "unchanged"
            # Nobody need be asked about what was true before a pin.
            return "kept" if entry.observed_at < timeline.newest_at else "proposed"
        return "proposed" if pins and timeline.row.kind == GENERAL else "written"

    def _before_decisions(self, write: FactWrite) -> int | None:
        """What was decided about this value before its import was undone applies to it again."""
        assert write.value
        timeline = self._ledger.find(_address(write))
        if timeline is None or timeline.last_folded:
            return None
        left = (each for each in timeline.whole_log() if each.digest == write.value.digest)
        return next((each.observed_at - 1 for each in left), None)


def _address(write: FactWrite) -> Address:
    return Address(write.subject or SHARED, write.entity, write.key)


def _yields_to_undated(timeline: Timeline, held: Held, digest: str) -> bool:
    """So an edited file replaces its own earlier rows, and an older copy of it then doesn't."""
    return held.basis == "unknown" and all(
        each.basis == "unknown" and each.digest != digest for each in timeline.whole_log()
    )
