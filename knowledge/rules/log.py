"""Folding an address's observations into what it holds."""

from collections.abc import Iterable
from copy import copy
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from knowledge.rules.belief import EVIDENCE_WINDOW, contested_span, is_refuted
from knowledge.rules.kinds import Kind
from knowledge.rules.runs import Confirmation, Run
from knowledge.rules.times import ALWAYS, DAY, NEVER

Role = Literal["agent", "checker", "operator"]
AgeBasis = Literal["source", "received", "unknown"]
EntryType = Literal["value", "confirm", "refute", "retract", "restore", "pin", "unpin"]

# It flaps once so many changes in a row have each gone back to one of its two values before.
RETURNS_TO_FLAP = 3
# A value that is seen so often, or lasts so long, ends such a run.
STEADY_SIGHTINGS = 6
STEADY_SPAN = 30 * DAY

# An answer's inputs: (fact id, the digest that it was derived from).
Bindings = tuple[tuple[int, str], ...]


class Entry(Struct, gc=False):
    """One observation. An action's digest is that of the value which it was aimed at."""

    type: EntryType
    observed_at: int
    digest: str
    source: str
    role: Role
    basis: AgeBasis
    sequence: int = 0
    ttl: int | None = None
    valid_until: int | None = None
    pins: bool = False
    corrects: str = ""  # The digest that an operator's correction replaced.
    stated_at: int | None = None  # A future time that was clamped, by which a retry is known.
    inputs: Bindings = ()
    note: str = ""
    run: Run | None = None  # All that it stands for, of which it is itself the first.

    @property
    def is_sighting(self) -> bool:
        return self.type in ("value", "confirm")

    @property
    def position(self) -> tuple[int, int]:
        return self.observed_at, self.sequence

    @property
    def last_position(self) -> tuple[int, int]:
        return self.run[-1][:2] if self.run else self.position

    @property
    def length(self) -> int:
        return len(self.run) if self.run else 1

    def standing_for(self, run: Run) -> Entry:
        """With this entry's value and inputs."""
        return self._as(run[0], run)

    def singly(self) -> list[Entry]:
        return [self._as(each) for each in self.run] if self.run else [self]

    def opened_at(self, at: int) -> list[Entry]:
        """The same, with what was observed at that moment on its own and no run across it."""
        run = self.run
        if not (run and self.observed_at <= at <= run.times[-1]):
            return [self]
        start, stop = run.count_until(at - 1), run.count_until(at)
        before, after = run.part(0, start), run.part(stop, len(run))
        return [
            *([self.standing_for(before)] if before else []),
            *map(self._as, run.part(start, stop)),
            *([self.standing_for(after)] if after else []),
        ]

    def decisive(self) -> list[Entry]:
        return [self._as(each) for each in self.run.decisive()] if self.run else [self]

    def _as(self, one: Confirmation, run: Run | None = None) -> Entry:
        voice = one.voice
        return replace(
            self,
            type=voice.type,
            observed_at=one.observed_at,
            source=voice.source,
            role=voice.role,
            basis=voice.basis,
            sequence=one.sequence,
            ttl=voice.ttl,
            valid_until=one.valid_until,
            stated_at=one.stated_at,
            run=run,
        )


class Held(Struct, omit_defaults=True, gc=False):
    """All that later observations and reads need from the log so far. Stored as JSON."""

    digest: str
    since: int
    checked_at: int
    basis: AgeBasis
    source: str
    role: Role
    inputs: Bindings = ()
    ttl: int = NEVER
    valid_until: int = NEVER
    retracted_at: int | None = None
    pinned: bool = False
    evidence: tuple[tuple[int, bool], ...] = ()
    confirmations: int = 0
    refutations: int = 0
    # The stamp covers every value that the address has held.
    first: int | None = None
    last: int | None = None
    n: int = 0
    # Digest to time, for values that an operator refuted or corrected, and retracted.
    rejected: dict[str, int] = {}
    banned: dict[str, int] = {}
    judgements: int = 0  # How many entries are operators'.
    # The kind's half-lives decided a step, so new settings mean folding again.
    weighed: bool = False
    newest_at: int = 0
    stated_until: int = ALWAYS
    entries: int = 0
    former: tuple[str, ...] = ()  # How the digests of its two values before this one begin.
    returns: int = 0

    @property
    def flaps(self) -> bool:
        return self.returns >= RETURNS_TO_FLAP


def replay(held: Held | None, entries: Iterable[Entry], kind: Kind) -> Held | None:
    for entry in entries:
        held = fold(held, entry, kind)
    return held


def fold(before: Held | None, entry: Entry, kind: Kind) -> Held | None:
    """What is held after `entry`, which is no older than anything already folded."""
    if entry.run is not None:
        return _fold_run(before, entry, kind)
    at = entry.observed_at
    if before is not None:
        held = copy(before)
    elif entry.is_sighting:
        held = Held("", at, at, entry.basis, entry.source, entry.role)
    else:
        return None

    held.newest_at = at
    held.entries += 1
    # Its place in the log is only when it was imported, so any dated sighting beats it.
    if entry.basis == "unknown" and held.basis != "unknown" and entry.digest != held.digest:
        return held

    if entry.role == "operator":
        _note_judgement(held, entry)
    if entry.is_sighting:
        _sight(held, entry, kind)
    elif entry.type in ("pin", "unpin"):
        held.pinned = entry.type == "pin"
    elif entry.digest != held.digest:
        pass  # A late write has replaced the value that this action was aimed at.
    elif entry.type == "refute":
        _add_evidence(held, at, confirms=False)
    else:
        held.retracted_at = at if entry.type == "retract" else None

    if entry.ttl is not None:
        held.ttl = entry.ttl
    if entry.valid_until is not None:
        held.valid_until = entry.valid_until
    if entry.stated_at is not None:
        held.stated_until = max(held.stated_until, entry.stated_at)
    held.pinned |= entry.pins
    return held


def _fold_run(before: Held | None, entry: Entry, kind: Kind) -> Held:
    decisive = entry.decisive()
    held, others = replay(before, decisive, kind), entry.length - len(decisive)
    assert held
    held.entries += others
    held.confirmations += others
    held.n += others
    return held


def _sight(held: Held, entry: Entry, kind: Kind) -> None:
    at = entry.observed_at
    dated = entry.basis != "unknown"
    # An agent that merely repeats a pin doesn't become its author.
    repeats_a_pin = held.pinned and entry.role == "agent" and entry.digest == held.digest
    if entry.digest != held.digest:
        if held.digest:
            _note_change(held, entry)
        held.digest, held.since, held.inputs = entry.digest, at, entry.inputs
        held.retracted_at, held.valid_until = None, NEVER
        _drop_evidence(held)
    elif not dated:
        return
    else:
        if entry.type == "value":
            held.inputs = entry.inputs
        if held.valid_until <= at:
            held.valid_until = NEVER
        if entry.role != "agent" and held.refutations:
            _overrule_doubt(held, kind, at)
    held.checked_at, held.basis = at, entry.basis
    if not repeats_a_pin:
        held.source, held.role = entry.source, entry.role
    if dated:
        _add_evidence(held, at, confirms=True)
    if held.confirmations >= STEADY_SIGHTINGS or entry.role == "operator":
        held.returns = 0


def _note_change(held: Held, entry: Entry) -> None:
    goes_back = entry.digest[:8] in held.former and entry.observed_at - held.since < STEADY_SPAN
    held.returns = held.returns + 1 if goes_back else 0
    others = [each for each in held.former if each != entry.digest[:8]]
    held.former = (held.digest[:8], *others[:1])


def _overrule_doubt(held: Held, kind: Kind, at: int) -> None:
    if not is_refuted(held.evidence):
        held.weighed = True
        start, end = contested_span(held.evidence, kind.lifetime(held.digest))
        if not start <= at < end:
            return
    _drop_evidence(held)


def _drop_evidence(held: Held) -> None:
    held.evidence, held.confirmations, held.refutations = (), 0, 0


def _add_evidence(held: Held, at: int, *, confirms: bool) -> None:
    held.evidence = (*held.evidence[1 - EVIDENCE_WINDOW :], (at, confirms))
    held.confirmations += confirms
    held.refutations += not confirms
    held.first = at if held.first is None else held.first
    held.last = at
    held.n += 1


def _note_judgement(held: Held, entry: Entry) -> None:
    """Kept whichever value is held, so that a backdated write can't wash a rejection away."""
    held.judgements += 1
    held.rejected, held.banned = dict(held.rejected), dict(held.banned)
    if entry.type == "retract":
        held.banned[entry.digest] = entry.observed_at
    elif entry.type == "restore":
        held.banned.pop(entry.digest, None)
    elif entry.type == "refute":
        held.rejected[entry.digest] = entry.observed_at
    elif entry.is_sighting:
        held.rejected.pop(entry.digest, None)
        if entry.corrects:
            held.rejected[entry.corrects] = entry.observed_at
            held.banned.pop(entry.digest, None)
