"""Many confirmations of one value, kept in a few bytes each and with nothing lost."""

import sys
import zlib
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress, pairwise
from typing import Any, NamedTuple, Self

import msgspec

from knowledge.rules.belief import EVIDENCE_WINDOW
from knowledge.rules.times import ALWAYS, NEVER

_UNSTATED = ALWAYS
_WIDTH = 8  # Bytes a number.


class Voice(NamedTuple):
    """What one writer's confirmations have in common."""

    type: Any
    source: str
    role: Any
    actor: str
    basis: Any
    ttl: int | None
    note: str


class Confirmation(NamedTuple):
    observed_at: int
    sequence: int
    recorded_at: int
    stated_at: int | None
    valid_until: int | None
    voice: Voice

    def columns(self) -> dict[str, Any]:
        """By their names in the log."""
        return dict(zip(COLUMNS, (*self[:-1], *self.voice), strict=True))

    def arrived_after(self, other: Confirmation) -> bool:
        return self.sequence > other.sequence and self.recorded_at >= other.recorded_at


COLUMNS = (*Confirmation._fields[:-1], *Voice._fields)

_decode = msgspec.msgpack.Decoder(tuple[list[Voice], bytes, list[bytes]]).decode


class Run:
    """In the order of the fold, and by column, so that a long one is folded without listing it."""

    def __init__(self, voices: list[Voice], speakers: bytes, columns: list[Sequence[int]]) -> None:
        self._voices = voices
        self._speakers = speakers  # For each confirmation, its place in `voices`.
        self._columns = columns
        # The last three are measured from the first.
        self.times, self._sequences, self._recorded, self._stated, self._ends = columns

    @classmethod
    def of(cls, confirmations: Iterable[Confirmation]) -> Self:
        voices: dict[Voice, int] = {}
        speakers, numbers = bytearray(), []
        for at, sequence, recorded_at, stated_at, valid_until, voice in confirmations:
            speakers.append(voices.setdefault(voice, len(voices)))
            stated = _UNSTATED if stated_at is None else stated_at - at
            ends = _UNSTATED if valid_until is None else valid_until - at
            numbers.append((at, sequence, recorded_at - at, stated, ends))
        return cls(list(voices), bytes(speakers), list(zip(*numbers, strict=True)))

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> Self:
        voices, speakers, columns = _decode(zlib.decompress(packed))
        times, sequences, *offsets = map(_from_planes, columns)
        sums = (array("q", list(accumulate(steps))) for steps in (times, sequences))
        return cls(voices, speakers, [*sums, *offsets])

    def pack(self) -> bytes:
        columns = [_steps(self.times), _steps(self._sequences), *self._columns[2:]]
        whole = self._voices, self._speakers, list(map(_to_planes, columns))
        return zlib.compress(msgspec.msgpack.encode(whole))

    def __len__(self) -> int:
        return len(self._speakers)

    def __getitem__(self, index: int) -> Confirmation:
        at, stated, ends = self.times[index], self._stated[index], self._ends[index]
        return Confirmation(
            at,
            self._sequences[index],
            at + self._recorded[index],
            None if stated == _UNSTATED else at + stated,
            None if ends == _UNSTATED else at + ends,
            self._voices[self._speakers[index]],
        )

    def __iter__(self) -> Iterator[Confirmation]:
        return map(self.__getitem__, range(len(self)))

    def voices(self) -> dict[Voice, int]:
        """How often each confirmed."""
        counts = {voice: self._speakers.count(n) for n, voice in enumerate(self._voices)}
        return {voice: count for voice, count in counts.items() if count}

    def stating(self, stated_at: int) -> list[Voice]:
        spoken = zip(self.times, self._stated, self._speakers, strict=True)
        return [self._voices[speaker] for at, ahead, speaker in spoken if at + ahead == stated_at]

    def count_until(self, at: int) -> int:
        return bisect_right(self.times, at)

    def part(self, start: int, stop: int) -> Run:
        columns = [column[start:stop] for column in self._columns]
        return Run(self._voices, self._speakers[start:stop], columns)

    def within(self, after: tuple[int, int], until: int, known_at: int) -> Run:
        """What is past the position `after`, was observed by `until` and recorded by `known_at`."""
        start = bisect_right(range(len(self)), after, key=lambda index: self[index][:2])
        run = self.part(start, self.count_until(until))
        if known_at >= NEVER:
            return run
        known = [at + lag <= known_at for at, lag in zip(run.times, run._recorded, strict=True)]
        columns: list[Sequence[int]] = [list(compress(each, known)) for each in run._columns]
        return Run(run._voices, bytes(compress(run._speakers, known)), columns)

    def decisive(self) -> list[Confirmation]:
        """Those that can leave a mark on a fold. The others only add to its counts.

        The first may meet earlier refutations, and the last are the evidence that remains. Whatever
        else a confirmation sets is overwritten by its writer's next, unless it states a time.
        """
        places = range(len(self))
        chosen = {*places[:EVIDENCE_WINDOW], *places[-EVIDENCE_WINDOW:]}
        chosen |= {self._speakers.rfind(n) for n in range(len(self._voices))} - {-1}
        if self._stated.count(_UNSTATED) < len(self):
            chosen.add(max(places, key=lambda n: self.times[n] + self._stated[n]))
        if self._ends.count(_UNSTATED) < len(self):
            chosen.add(next(n for n in reversed(places) if self._ends[n] != _UNSTATED))
        return [self[index] for index in sorted(chosen)]


def _steps(numbers: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise([0, *numbers])]


def _to_planes(numbers: Sequence[int]) -> bytes:
    """Every first byte, then every second: the high ones hardly vary, and so compress away."""
    raw = _little_endian(array("q", numbers)).tobytes()
    return b"".join(raw[plane::_WIDTH] for plane in range(_WIDTH))


def _from_planes(planes: bytes) -> Sequence[int]:
    count, raw = len(planes) // _WIDTH, bytearray(len(planes))
    for plane in range(_WIDTH):
        raw[plane::_WIDTH] = planes[plane * count : (plane + 1) * count]
    return _little_endian(array("q", raw))


def _little_endian(numbers: array[int]) -> array[int]:
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
