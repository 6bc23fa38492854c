"""One address's log while a transaction adds to it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from knowledge.rules.kinds import Kind
from knowledge.rules.log import Entry, Held, fold
from knowledge.rules.times import ALWAYS, NEVER
from knowledge.store import log, runs
from knowledge.store.rows import Row

CHECKPOINT_EVERY = 64


class Timeline:
    """The end of the log, as a starting fold and the entries after it.

    It starts at the row's own fold, so adding the newest entry reads nothing. For anything earlier
    it reaches back to a checkpoint. Entries are folded only when their result is asked for.
    """

    def __init__(self, row: Row, kind: Kind, *, is_new: bool) -> None:
        self.row = row
        self.before = replace(row)
        self.kind = kind
        self.is_new = is_new
        self.touched = False
        self.added: list[Entry] = []
        self.values: dict[str, str] = {}
        self.newest_at = row.held.newest_at if row.held else ALWAYS
        # Stored checkpoints from this time on no longer hold.
        self.outdated_from = NEVER

        self._start = row.held
        self._start_at = self.newest_at if row.held or is_new else NEVER
        self._entries: list[Entry] = []
        self._folds: list[Held | None] = []  # The results of the first so many entries.
        self._seen: set[log.Identity] = set()
        self._unnoted: list[Entry] = []  # They join `_seen` only when it is asked.
        self._has_runs = False

    @property
    def last_folded(self) -> Held | None:
        """Right about pins, rejections and being an answer, which no late value changes."""
        return self.row.held or self.held()

    def held(self) -> Held | None:
        self.row.held = self._fold_up_to(len(self._entries))
        return self.row.held

    def held_at(self, at: int) -> Held | None:
        return self._fold_up_to(self._reach(at))

    def repeats(self, entry: Entry) -> bool:
        """Whether this very sighting or refutation is in the log already."""
        identity, stored = log.identity(entry), self.before.held
        self._reach(identity.at - 1)
        self._reach(identity.at)
        if stored and identity.at <= stored.stated_until:
            self._seen.update(log.clamped_from(self.row.id, identity.at))
        dated = [each for each in self._unnoted if each.is_sighting or each.type == "refute"]
        self._seen.update(map(log.identity, dated))
        self._unnoted = []
        return identity in self._seen

    def whole_log(self) -> list[Entry]:
        """An entry may stand for a run."""
        self._reach(ALWAYS)
        return self._entries

    def next_sequence(self) -> int:
        self.touched = True
        self.row.observation_count += 1
        return self.row.observation_count

    def append(self, entry: Entry) -> None:
        entry.sequence = self.next_sequence()
        self.added.append(entry)
        at = entry.observed_at
        self._unnoted.append(entry)
        # Where every value was undone, later actions may remain though nothing is held.
        if at < self.newest_at or (place := self._reach(at)) < len(self._entries):
            self.refold_from(at)
            place = self._reach(at)
        self._entries.insert(place, entry)
        if at >= self.newest_at:
            self.newest_at = at
            if len(self._folds) == len(self._entries) - 1:
                self.held()

    def refold_from(self, at: int) -> None:
        self.touched = True
        self.outdated_from = min(self.outdated_from, at)
        del self._folds[self._reach(at - 1) :]

    def change_kind(self, name: str, kind: Kind) -> None:
        self.touched = True
        self.row.kind, self.kind = name, kind
        if self.row.held and self.row.held.weighed:
            self.refold_from(ALWAYS)

    def new_checkpoints(self) -> Iterator[tuple[Entry, Held]]:
        """Call `held` first."""
        for entry, held in zip(self._entries, self._folds, strict=True):
            if held and held.entries % CHECKPOINT_EVERY < entry.length:
                is_added = entry.sequence > self.before.observation_count
                if is_added or entry.observed_at >= self.outdated_from:
                    yield entry, held

    def start_from(self, stored: log.Stretch) -> None:
        in_hand = {each.sequence for each in self._entries[: self._count(self._start_at)]}
        earlier = [each for each in stored.entries if each.sequence not in in_hand]
        self._unnoted += earlier
        self._has_runs |= any(each.run is not None for each in earlier)
        self._start, self._entries, self._folds = stored.start, earlier + self._entries, []
        self._start_at = stored.start.newest_at if stored.start else ALWAYS

    def _fold_up_to(self, count: int) -> Held | None:
        folds = self._folds
        while len(folds) < count:
            last = folds[-1] if folds else self._start
            folds.append(fold(last, self._entries[len(folds)], self.kind))
        return folds[count - 1] if count else self._start

    def _reach(self, at: int) -> int:
        """Have every entry that is after `at`. Return how many in hand are not."""
        if self._start_at > at and self._start_at > ALWAYS:
            stored = log.stretches([self.row.id], start_by=at, until=self._start_at)[self.row.id]
            self.start_from(stored)
        if self._has_runs:
            self._open_runs(at)
        return self._count(at)

    def _open_runs(self, at: int) -> None:
        """Have what was observed at this moment as single entries, and no run across it."""
        start, stop = max(self._count(at - 1) - 1, 0), self._count(at)
        near = self._entries[start:stop]
        if any(each.run and each.last_position[0] >= at for each in near):
            self._entries[start:stop] = opened = [p for each in near for p in each.opened_at(at)]
            del self._folds[start:]
            self._unnoted += opened

    def _count(self, at: int) -> int:
        return bisect_right(self._entries, at, key=_observed_at)


def fetch_short_logs(timelines: Iterable[Timeline]) -> None:
    """In one query, ahead of work that would reach into the past of each. Call it first."""
    short = {
        each.row.id: each
        for each in timelines
        if not each.is_new and each.row.observation_count < CHECKPOINT_EVERY
    }
    if short:
        for fact_id, stored in log.stretches(short, start_by=ALWAYS).items():
            short[fact_id].start_from(stored)


def part_runs(timelines: Iterable[Timeline]) -> None:
    """Cut the stored runs that late entries have landed in."""
    runs.part_at(
        {
            each.row.id: [entry.observed_at for entry in each.added]
            for each in timelines
            if each.added and each.outdated_from < NEVER
            if each.before.observation_count >= CHECKPOINT_EVERY
        }
    )


def _observed_at(entry: Entry) -> int:
    return entry.observed_at
