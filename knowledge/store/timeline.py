"""One address's log while a transaction adds to it."""

from copy import copy

from knowledge.rules.kinds import Kind
from knowledge.rules.log import Entry, Held, fold, replay
from knowledge.rules.times import ALWAYS, NEVER
from knowledge.store import log
from knowledge.store.rows import Row

CHECKPOINT_EVERY = 64


class Timeline:
    """An entry that is the newest is folded onto the row at once, without reading the log.

    A late one means folding again from the checkpoint before it. That is put off until someone
    asks for the result, so a batch in any order costs one pass.
    """

    def __init__(self, row: Row, kind: Kind, *, is_new: bool) -> None:
        self.row = row
        self.kind = kind
        self.is_new = is_new
        self.before = copy(row)
        self.touched = False
        self.added: list[Entry] = []
        self.values: dict[str, str] = {}
        self.checkpoints: list[tuple[Entry, Held]] = []
        # After a refold: stored checkpoints that cover more entries than this are replaced.
        self.checkpoints_kept: int | None = None
        self.newest_at = row.held.newest_at if row.held else ALWAYS

        self._needs_folding = False
        self._outdated_from = NEVER
        self._stored_until = self.newest_at
        self._stored = log.Stretch(None, [])
        self._stored_from = ALWAYS if is_new else NEVER
        self._seen: set[tuple[bool, str, int, str]] = set()

    @property
    def last_folded(self) -> Held | None:
        """Right about pins, rejections and being an answer, which no late value changes."""
        return self.row.held or self.held()

    def held(self) -> Held | None:
        if self._needs_folding:
            self._needs_folding = False
            start, entries = self._from(self._outdated_from)
            self.row.held, self.checkpoints = start, []
            self.checkpoints_kept = start.entries if start else 0
            for entry in entries:
                self._fold(entry)
        return self.row.held

    def held_at(self, at: int) -> Held | None:
        if at >= self.newest_at:
            return self.held()
        start, entries = self._from(min(at, self._outdated_from))
        return replay(start, (entry for entry in entries if entry.observed_at <= at), self.kind)

    def repeats(self, entry: Entry) -> bool:
        """Whether this very sighting or refutation is in the log already."""
        if entry.observed_at <= self._stored_until:
            self._load(entry.observed_at)
        return _identity(entry) in self._seen

    def append(self, entry: Entry) -> None:
        self.touched = True
        self.row.observation_count += 1
        entry.sequence = self.row.observation_count
        self.added.append(entry)
        self._remember(entry)
        all_undone = self.row.held is None and not self.is_new
        if entry.observed_at < self.newest_at or self._needs_folding or all_undone:
            self.refold_from(entry.observed_at)
        else:
            self._fold(entry)
        self.newest_at = max(self.newest_at, entry.observed_at)

    def refold_from(self, at: int) -> None:
        self.touched = self._needs_folding = True
        self._outdated_from = min(self._outdated_from, at)

    def change_kind(self, name: str, kind: Kind) -> None:
        self.touched = True
        self.row.kind, self.kind = name, kind
        if self.row.held and self.row.held.weighed:
            self.refold_from(ALWAYS)

    def _fold(self, entry: Entry) -> None:
        held = self.row.held = fold(self.row.held, entry, self.kind)
        if held and held.entries % CHECKPOINT_EVERY == 0:
            self.checkpoints.append((entry, held))

    def _from(self, at: int) -> log.Stretch:
        self._load(at)
        entries = sorted(self._stored.entries + self.added, key=lambda entry: entry.position)
        return log.Stretch(self._stored.start, entries)

    def _load(self, at: int) -> None:
        """Have every stored entry from `at` on."""
        if at >= self._stored_from:
            return
        self._stored = log.stretches([self.row.id], start_by=at - 1)[self.row.id]
        self._stored_from = self._stored.start.newest_at + 1 if self._stored.start else ALWAYS
        for entry in self._stored.entries:
            self._remember(entry)

    def _remember(self, entry: Entry) -> None:
        if entry.is_sighting or entry.type == "refute":
            self._seen.add(_identity(entry))


def _identity(entry: Entry) -> tuple[bool, str, int, str]:
    return entry.is_sighting, entry.digest, entry.observed_at, entry.source
