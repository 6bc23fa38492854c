"""One write transaction: load what it names, change that in memory, and save it in bulk."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from knowledge import clock, sql
from knowledge.accounts.actors import Actor
from knowledge.models import Operation, Recheck
from knowledge.rules.addresses import Address
from knowledge.rules.ageing import stand
from knowledge.rules.times import NEVER, format_instant
from knowledge.store import events, graph, log, rows, settling, turns
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row
from knowledge.store.timeline import Timeline, part_runs

CHANGES_AUDITED = 20


class Ledger:
    def __init__(self, actor: Actor, catalog: Catalog) -> None:
        self.actor = actor
        self.catalog = catalog
        self.now = clock.now()
        self.operation: Operation | None = None
        self._by_address: dict[Address, Timeline | None] = {}
        self._by_id: dict[int, Timeline] = {}
        self._free_ids: list[int] = []

    def load(self, addresses: Iterable[Address]) -> None:
        """Fetch these in one query, ahead of `find`."""
        wanted = {address: None for address in addresses if address not in self._by_address}
        if wanted:
            self._by_address.update(wanted)
            for row in rows.at_addresses(self.actor.space_id, wanted):
                self._track(row, is_new=False)

    def find(self, address: Address) -> Timeline | None:
        if address not in self._by_address:
            self.load([address])
        return self._by_address[address]

    def by_id(self, ids: Collection[int]) -> list[Timeline]:
        for row in rows.by_id([each for each in ids if each not in self._by_id]).values():
            self._track(row, is_new=False)
        return [self._by_id[each] for each in ids]

    def create(self, address: Address, kind: str) -> Timeline:
        if not self._free_ids:
            missing = sum(timeline is None for timeline in self._by_address.values())
            taken = max(self._by_id, default=0)
            self._free_ids = sql.reserve_ids("knowledge_fact", missing, above=taken)[::-1]
        return self._track(Row(self._free_ids.pop(), address, kind, None, "null"), is_new=True)

    def record(self, action: str, **details: Any) -> Operation:
        """Put this transaction in the audit log; its observations can then be undone as one."""
        self.operation = Operation.objects.create(
            space_id=self.actor.space_id,
            at=self.now,
            actor=self.actor.signature,
            action=action,
            **details,
        )
        return self.operation

    def mention(self, fact_ids: list[int]) -> None:
        """Name facts in the operation's record, though it adds nothing to their logs."""
        assert self.operation
        self._record_changes(self.operation, self.by_id(fact_ids[:CHANGES_AUDITED]))

    def touched(self) -> list[Timeline]:
        return [timeline for timeline in self._by_id.values() if timeline.touched]

    def save(self) -> None:
        """Store every change. Timelines found before this must be found again."""
        touched = self.touched()
        self._by_address, self._by_id, self._free_ids = {}, {}, []
        if not touched:
            return
        self._bring_up_to_date(touched)
        with sql.room_for(len(touched)):
            self._save_rows(touched)
            self._save_log(touched)
        if self.operation and not self.operation.target:
            self._record_changes(self.operation, touched)
        graph.rewire((timeline.before, timeline.row) for timeline in touched)
        for timeline in touched:
            if timeline.outdated_from < NEVER:
                graph.refuse_past_cycles(timeline.row, timeline.added)
        changed = [
            each.row.id
            for each in touched
            if not each.is_new
            and (each.row.digest, each.row.moments) != (each.before.digest, each.before.moments)
        ]
        self._tell(touched, settling.spread(self.actor.space_id, changed, self.catalog.kinds))

    def _tell(self, touched: list[Timeline], moved: list[Row]) -> None:
        space_id, by = self.actor.space_id, self.actor.signature
        news = [n for each in touched for n in events.news_of(each.before, each.row, by)]
        events.add(space_id, self.now, sorted(news, key=attrgetter("fact_id")))
        if any(row.has_turned(self.now) for row in (*moved, *(each.row for each in touched))):
            turns.announce(space_id, self.catalog)

    def _track(self, row: Row, *, is_new: bool) -> Timeline:
        timeline = Timeline(row, self.catalog.kinds[row.kind], is_new=is_new)
        self._by_address[row.address] = self._by_id[row.id] = timeline
        return timeline

    def _bring_up_to_date(self, touched: list[Timeline]) -> None:
        returning = []
        for timeline in touched:
            row = timeline.row
            timeline.held()
            row.recorded_at = max(self.now, row.recorded_at + 1)
            if self.actor.role != "checker":
                row.rest_until, row.tried_inputs = 0, ""
            if row.only_imported or timeline.is_new:
                row.only_imported = log.are_imported(timeline.added, self.actor.name)
            if row.digest == timeline.before.digest:
                continue
            if row.held and row.digest not in timeline.values:
                returning.append(row)
            row.value = timeline.values.get(row.digest, "null")
        earlier = log.values([(row.id, row.digest) for row in returning])
        for row in returning:
            row.value = earlier[row.id, row.digest]
        settling.recompute({each.row.id: each.row for each in touched}, self.catalog.kinds)

    def _save_rows(self, touched: list[Timeline]) -> None:
        kinds = self.catalog.kinds
        rows.insert(self.actor.space_id, [each.row for each in touched if each.is_new], kinds)
        stored = [each for each in touched if not each.is_new]
        # Another checker or other arguments may well be the cure for a failing recheck.
        if redirected := [t.row.id for t in stored if t.row.check != t.before.check]:
            Recheck.objects.filter(pk__in=redirected).update(
                failures=0, error="", not_before=self.now
            )
        rewritten = [
            each.row
            for each in stored
            if (each.row.digest, each.row.kind) != (each.before.digest, each.before.kind)
        ]
        rows.update(self.actor.space_id, [each.row for each in stored], rewritten, kinds)

    def _save_log(self, touched: list[Timeline]) -> None:
        part_runs(touched)
        log.append(
            ((each.row.id, entry) for each in touched for entry in each.added),
            self.actor.name,
            self.now,
            self.operation.pk if self.operation else None,
        )
        log.add_values(
            [
                (each.row.id, digest, value)
                for each in touched
                for digest, value in each.values.items()
                if digest != each.before.digest
            ]
        )
        log.drop_checkpoints(
            [(t.row.id, t.outdated_from) for t in touched if t.outdated_from < NEVER]
        )
        log.add_checkpoints(
            (
                (each.row.id, *checkpoint)
                for each in touched
                for checkpoint in each.new_checkpoints()
            ),
            self.now,
        )

    def _record_changes(self, operation: Operation, touched: list[Timeline]) -> None:
        operation.changes = [
            [each.row.id, self._summary(each.before), self._summary(each.row)]
            for each in touched[:CHANGES_AUDITED]
        ]
        operation.kinds = {
            each.row.id: [each.before.kind, each.before.kind_set_by_operator, each.row.kind]
            for each in touched
            if not each.is_new and each.row.kind != each.before.kind
        }
        operation.save()

    def _summary(self, row: Row) -> dict[str, Any] | None:
        """With a digest and not a value, so that values stay in one table."""
        if row.held is None:
            return None
        own = stand(row.held, self.catalog.kinds[row.kind], self.now)
        condition = own.reason or ("pinned" if row.held.pinned else row.moments.condition(self.now))
        ends = row.held.valid_until
        end = {"ends": format_instant(ends)} if ends < NEVER else {}
        return {"digest": row.digest, "kind": row.kind, "condition": condition, **end}


@contextmanager
def open_ledger(actor: Actor) -> Iterator[Ledger]:
    """All that the block does is committed together, or none of it is."""
    with writing_to(actor.space_id) as revision:
        ledger = Ledger(actor, catalog_at(actor.space_id, revision))
        yield ledger
        ledger.save()
