"""Packing old rows that confirm one value into single rows, in the background.

Checkpoints are the queue. Only a long log has any, and a late write makes those after it anew,
so whatever it leaves to thin is visited again.
"""

from functools import cached_property
from itertools import takewhile
from operator import itemgetter

from knowledge import sql
from knowledge.models import Checkpoint
from knowledge.rules.runs import COLUMNS, Confirmation, Voice
from knowledge.rules.times import ALWAYS, HOUR
from knowledge.services.outcomes import RECEIPTS_KEPT
from knowledge.store import runs
from knowledge.store.locking import writing_to

# More than the learner reads, so it can take each row for one sighting.
NEWEST_KEPT = 128
SHORTEST_RUN, LONGEST_RUN = 8, 2000
MOST_VOICES = 32
CHECKPOINTS_A_TURN = 16

# Enough for the rows before a checkpoint, and those that were too new at the one before it.
_ROWS_BEHIND = 256
_MOST_ROWS = 4096  # Undone rows leave no checkpoints, so any number may lie between two.
_RETRY_AFTER = HOUR

Position = tuple[int, int]


class _Stored:
    """A row of the log, which may stand for a run already."""

    COLUMNS = ("id", "run_length", "digest", "derivation", "operation_id", "pins", "corrects")

    def __init__(self, row: sql.Row) -> None:
        self.id, length, *self.subject_matter, pins, corrects = row[:7]
        self._decides = pins or corrects
        self.length: int = length or 1
        self.first = Confirmation._make((*row[7:12], Voice._make(row[12:])))
        self.position: Position = self.first.observed_at, self.first.sequence

    @property
    def only_confirms(self) -> bool:
        """An operator's sighting is a decision, and so is one that pins."""
        at, _, _, stated_at, _, voice = self.first
        return (
            voice.type in ("value", "confirm")
            and voice.basis != "unknown"
            and voice.role != "operator"
            and not self._decides
            and (stated_at is None or 0 <= stated_at - at <= runs.FURTHEST_AHEAD)
        )

    @cached_property
    def confirmations(self) -> list[Confirmation]:
        return list(runs.load(self.id)) if self.length > 1 else [self.first]


class _Streak:
    """Neighbouring rows that can become one."""

    def __init__(self, head: _Stored) -> None:
        self.rows, self.length = [head], head.length
        self._voices: set[Voice] = set()

    def take(self, row: _Stored) -> bool:
        head = self.rows[0]
        if not (
            row.subject_matter == head.subject_matter
            and row.first.arrived_after(head.first)
            and self.length + row.length <= LONGEST_RUN
        ):
            return False
        voices = (self._voices or _voices_of(head)) | _voices_of(row)
        if len(voices) > MOST_VOICES:
            return False
        self.rows.append(row)
        self.length, self._voices = self.length + row.length, voices
        return True

    @property
    def is_worth_merging(self) -> bool:
        """Not if most differ, as they do where each has a note of its own."""
        return len(self.rows) > 1 and self.length >= max(SHORTEST_RUN, 2 * len(self._voices))


def thin_some(now: int) -> bool:
    """Do one short transaction's worth. Return whether there was anything to do."""
    due = Checkpoint.objects.filter(thin_at__lte=now).order_by("thin_at")
    found = due.values_list("fact__space_id", "fact_id", "observed_at", "sequence").first()
    if found is None:
        return False
    space_id, fact_id, observed_at, sequence = found
    try:
        with writing_to(space_id):
            _thin_from(fact_id, (observed_at, sequence), now)
    except Exception:
        # So that one bad log doesn't hold up the others.
        with writing_to(space_id):
            due.filter(fact_id=fact_id).update(thin_at=now + _RETRY_AFTER)
        raise
    return True


def _thin_from(fact_id: int, start: Position, now: int) -> None:
    query = """
        SELECT id, observed_at, sequence, thin_at <= %s FROM knowledge_checkpoint
        WHERE fact_id = %s AND (observed_at, sequence) >= (%s, %s)
        ORDER BY observed_at, sequence LIMIT %s
    """
    following = sql.rows(query, [now, fact_id, *start, CHECKPOINTS_A_TURN])
    due = list(takewhile(itemgetter(3), following))
    if not due:  # Another worker was quicker, or a late write has replaced them.
        return
    rows = _rows_around(fact_id, due[0][1:3], due[-1][1:3])
    receipted = _receipted(rows)
    again = max(max(receipted) + RECEIPTS_KEPT, now) + _RETRY_AFTER if receipted else None
    Checkpoint.objects.filter(id__in=[each[0] for each in due]).update(thin_at=again)
    for streak in _streaks(rows, receipted):
        confirmations = [each for row in streak.rows for each in row.confirmations]
        runs.merge([row.id for row in streak.rows], confirmations)
        _keep_one_checkpoint(fact_id, confirmations[0], confirmations[-1])


def _rows_around(fact_id: int, first: Position, last: Position) -> list[_Stored]:
    """From some way before `first` up to `last`, in order, but none of the log's newest."""
    columns = ", ".join(_Stored.COLUMNS + COLUMNS)
    select = f"SELECT {columns} FROM knowledge_observation WHERE fact_id = %s"
    place, backwards = "(observed_at, sequence)", "ORDER BY observed_at DESC, sequence DESC"
    newest_old = sql.rows(f"{select} {backwards} LIMIT 1 OFFSET %s", [fact_id, NEWEST_KEPT])
    if not newest_old:
        return []
    last = min(last, _Stored(newest_old[0]).position)
    first = min(first, last)
    behind = sql.rows(
        f"{select} AND {place} <= (%s, %s) {backwards} LIMIT %s", [fact_id, *first, _ROWS_BEHIND]
    )
    between = sql.rows(
        f"""{select} AND {place} > (%s, %s) AND {place} <= (%s, %s)
        ORDER BY observed_at, sequence LIMIT %s""",
        [fact_id, *first, *last, _MOST_ROWS],
    )
    return list(map(_Stored, [*reversed(behind), *between]))


def _receipted(rows: list[_Stored]) -> set[int]:
    """Erasing finds an idempotency key's receipt by its row's time, so that row has to wait."""
    test, times = sql.among({row.first.recorded_at for row in rows} or [ALWAYS])
    return {at for (at,) in sql.rows(f"SELECT at FROM knowledge_receipt WHERE at {test}", [times])}


def _streaks(rows: list[_Stored], receipted: set[int]) -> list[_Streak]:
    found, streak = [], None
    for row in rows:
        if not row.only_confirms or row.first.recorded_at in receipted:
            streak = None
        elif not (streak and streak.take(row)):
            streak = _Streak(row)
            found.append(streak)
    return [each for each in found if each.is_worth_merging]


def _voices_of(row: _Stored) -> set[Voice]:
    return {each.voice for each in row.confirmations}


def _keep_one_checkpoint(fact_id: int, first: Confirmation, last: Confirmation) -> None:
    """A run is folded in one step, so only the last within it is of use."""
    within = Checkpoint.objects.filter(
        fact_id=fact_id, observed_at__range=(first.observed_at, last.observed_at), thin_at=None
    )
    spare = within.order_by("-observed_at", "-sequence").values_list("id", flat=True)[1:]
    Checkpoint.objects.filter(id__in=list(spare)).delete()
