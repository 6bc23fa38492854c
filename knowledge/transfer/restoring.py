"""Putting our own export back: each observation as it was, whoever made it.

It only adds what the space lacks. Each keeps its own time, so none displaces a later one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from knowledge.accounts.actors import Actor
from knowledge.models import Fact, KindOverride, Observation, Operation, Proposal, Source
from knowledge.models.decisions import IMPORT
from knowledge.rules.addresses import Address
from knowledge.rules.kinds import GENERAL
from knowledge.rules.log import Bindings
from knowledge.services.policy import put_kind, put_source
from knowledge.store import log, runs
from knowledge.store.catalog import Catalog
from knowledge.store.ledger import Ledger
from knowledge.store.rows import to_json
from knowledge.store.timeline import Timeline, fetch_short_logs
from knowledge.transfer.archive import SIGHTINGS, FactLine, KindLine, Observed, Proposed, SourceLine
from knowledge.transfer.report import Fate, Report, Sample

# The audit log's name for whatever had been undone before the export. It isn't in the file.
EARLIER_DECISION = "decided before an export"

_IDENTITY = ("type", "observed_at", "recorded_at", "digest", "source", "actor")
_AS_IN_THE_LOG = set(Observed.model_fields) - {"derivation", "undone_at"}


def missing_settings(
    space_id: int, catalog: Catalog, lines: Iterable[KindLine | SourceLine], report: Report
) -> list[KindLine | SourceLine]:
    """What the space has set for itself, or has facts under, stays as it is."""
    edited = set(KindOverride.objects.filter(space_id=space_id).values_list("name", flat=True))
    sources = set(Source.objects.filter(space_id=space_id).values_list("name", flat=True))
    facts = Fact.objects.filter(space_id=space_id).exclude(digest="")
    missing: list[KindLine | SourceLine] = []
    for line in lines:
        if isinstance(line, SourceLine):
            if line.name not in sources:
                missing.append(line)
            continue
        if not _has_checker(catalog, line.settings.checker, report):
            line.settings.checker = None
        if line.name not in edited and not facts.filter(kind=line.name).exists():
            missing.append(line)
        elif line.settings.stated() != catalog.stated[line.name]:
            report.notice(f"The kind {line.name} keeps this space's settings, not the file's.")
    if missing:
        report.notice(f"Kinds and sources to set: {len(missing):,}. An undo leaves them.")
    return missing


def put_settings(actor: Actor, lines: Iterable[KindLine | SourceLine]) -> None:
    for line in lines:
        if isinstance(line, KindLine):
            put_kind(actor, line.name, line.settings)
        else:
            put_source(actor, line.name, line.reliability)


def _has_checker(catalog: Catalog, name: str | None, report: Report) -> bool:
    if name and name not in catalog.checkers:
        report.notice(
            f"There is no checker {name} here, so what named it comes without one. To keep it, "
            "define it before importing."
        )
    return name in catalog.checkers


class Restoration:
    """Some lines, and what the store lacks of each."""

    def __init__(
        self, ledger: Ledger, lines: Sequence[FactLine], report: Report, own: Operation | None
    ) -> None:
        self._ledger = ledger
        self._lines = lines
        self._undone: dict[int, list[tuple[int, log.Restored]]] = defaultdict(list)
        self._proposals: list[tuple[int, Proposed]] = []
        ledger.load(address for line in lines for address in (line.address, *line.inputs))
        stored = {each.row.id: each for line in lines if (each := ledger.find(line.address))}
        fetch_short_logs(stored.values())
        asked = Proposal.objects.filter(fact__in=stored)
        self._asked = set(asked.values_list("fact_id", "fingerprint"))
        self._twins = _twins(list(stored), lines, own)
        self.fates = [self._drop_what_is_there(line) for line in lines]
        for line in lines:
            if line.check and not _has_checker(ledger.catalog, line.check.checker, report):
                line.check = None

    def samples(self, count: int) -> list[Sample]:
        samples = []
        for line, fate in zip(self._lines[:count], self.fates, strict=False):
            last = next((seen for seen in line.log[::-1] if seen.type in SIGHTINGS), None)
            if last and (value := line.values[last.digest]):
                observed_at = None if last.basis == "unknown" else last.observed_at
                samples.append(Sample(line.address, value.json, observed_at, fate))
        return samples

    def apply(self) -> None:
        for line, fate in zip(self._lines, self.fates, strict=True):
            if fate == "written":
                self._restore(line)

    def finish(self) -> None:
        """What is never folded, and so doesn't pass through the ledger."""
        ledger = self._ledger
        arrivals: dict[int, list[int]] = defaultdict(list)
        for undone_at, entries in self._undone.items():
            log.append(entries, IMPORT, ledger.now, self._undone_operation(undone_at).pk)
            for fact_id, entry in entries:
                arrivals[fact_id].append(entry.observed_at)
        runs.part_at(arrivals)
        Proposal.objects.bulk_create(
            (
                Proposal(
                    space_id=ledger.actor.space_id,
                    fact_id=fact_id,
                    decision=ledger.operation,
                    **dict(proposal) | {"request": to_json(proposal.request)},
                )
                for fact_id, proposal in self._proposals
            ),
            ignore_conflicts=True,
        )

    def _drop_what_is_there(self, line: FactLine) -> Fate:
        timeline = self._ledger.find(line.address)
        if timeline is None:
            return "written"
        held, fact_id = timeline.row.held, timeline.row.id
        values = [seen for seen in line.log if seen.type == "value" and seen.undone_at is None]
        if held and any(bool(seen.derivation) != bool(held.inputs) for seen in values):
            return "kept"  # One is a fact and the other an answer.
        lacking = [seen for seen in line.log if not self._take_twin(fact_id, seen)]
        line.proposals = [p for p in line.proposals if (fact_id, p.fingerprint) not in self._asked]
        if not (lacking or line.proposals):
            return "unchanged"
        line.log = lacking
        return "written"

    def _take_twin(self, fact_id: int, seen: Observed) -> bool:
        """One that was undone since counts, unless it went with an import."""
        twins = self._twins.get((fact_id, *(getattr(seen, name) for name in _IDENTITY)), [])
        for went_with_import in (False,) if seen.undone_at is None else (True, False):
            if went_with_import in twins:
                twins.remove(went_with_import)
                return True
        return False

    def _restore(self, line: FactLine) -> None:
        timeline = self._timeline(line.address)
        row = timeline.row
        if timeline.last_folded is None:
            timeline.change_kind(line.kind, self._ledger.catalog.kinds[line.kind])
            row.kind_set_by_operator = line.kind_set_by_operator
            if line.check:
                row.checker, row.check_args = line.check.checker, to_json(line.check.args)
        timeline.values |= {digest: value.json for digest, value in line.values.items() if value}
        bindings: dict[str, Bindings] = {
            name: tuple((self._input(Address(*bound[:3])), bound[3]) for bound in inputs)
            for name, inputs in line.derivations.items()
        }
        for seen in line.log:
            entry = log.Restored(
                **{name: getattr(seen, name) for name in _AS_IN_THE_LOG},
                inputs=bindings.get(seen.derivation, ()),
            )
            if seen.undone_at is None:
                timeline.append(entry)
            else:
                entry.sequence = timeline.next_sequence()
                self._undone[seen.undone_at].append((row.id, entry))
        self._proposals += [(row.id, proposal) for proposal in line.proposals]

    def _timeline(self, address: Address) -> Timeline:
        return self._ledger.find(address) or self._ledger.create(address, GENERAL)

    def _input(self, address: Address) -> int:
        """One that comes later in the file is stored now, holding nothing yet."""
        timeline = self._timeline(address)
        if not timeline.touched and timeline.is_new:
            timeline.next_sequence()  # Which also has it checked for cycles when it is filled.
        return timeline.row.id

    def _undone_operation(self, undone_at: int) -> Operation:
        actor = self._ledger.actor
        where: dict[str, Any] = {
            "space_id": actor.space_id,
            "at": undone_at,
            "actor": actor.signature,
        }
        decision, created = Operation.objects.get_or_create(action=EARLIER_DECISION, **where)
        if created:
            Operation.objects.create(action="undo", undoes=decision, **where)
        return decision


def _twins(
    fact_ids: list[int], lines: Sequence[FactLine], own: Operation | None
) -> dict[tuple[object, ...], list[bool]]:
    """The stored observations of the lines' span, and whether each went with an undone import."""
    times = [seen.observed_at for line in lines for seen in line.log]
    stored = Observation.objects.filter(fact__in=fact_ids)
    if own:
        stored = stored.exclude(operation=own)
    fields = ("fact_id", *_IDENTITY, "sequence", "run", "operation__action", "operation__undo")
    twins = defaultdict(list)
    for each in runs.unthinned(runs.overlapping(stored.values(*fields), min(times), max(times))):
        went_with_import = each["operation__action"] == IMPORT and each["operation__undo"]
        twins[each["fact_id"], *(each[name] for name in _IDENTITY)].append(bool(went_with_import))
    return twins
