"""How many facts are fresh, stale and out, exactly, without reading them all.

Headcounts are as of one moment, and every write keeps them so. A count for any other moment adds
the facts that turn between the two, which the indexes find. A worker keeps that gap short.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from knowledge import clock, sql
from knowledge.models import Census, Headcount
from knowledge.rules.times import ALWAYS
from knowledge.store.locking import writing_to

TURNS_AT_ONCE = 5000

_TURNING = ("stale_at", "in_until", "in_from")
_COLUMNS = "space_id, kind, is_answer, condition, count"
_ADDING = f"INSERT INTO knowledge_headcount AS h ({_COLUMNS})"
_OR_MORE = """
    ON CONFLICT (space_id, kind, is_answer, condition)
    DO UPDATE SET count = h.count + excluded.count
"""


class Group(NamedTuple):
    kind: str
    is_answer: bool
    condition: str


def count(space_id: int, now: int) -> Counter[Group]:
    """In one statement, so that a write is either in all of it or in none."""
    return _totals(f"{_turned(space_id, now)} UNION ALL {_stored(space_id)}")


def count_subject(space_id: int, subject: str, now: int) -> Counter[Group]:
    """From its rows."""
    return _totals(_grouped(f"space_id = {space_id:d} AND subject = %s", f"{now:d}"), [subject])


def enter(space_id: int, ids: Collection[int], sign: str = "+") -> None:
    if ids:
        test, param = sql.among(ids)
        counted = _grouped(f"id {test}", _as_of(f"{space_id:d}"), sign)
        sql.execute(f"{_ADDING} {counted} {_OR_MORE}", [param])


def leave(space_id: int, ids: Collection[int]) -> None:
    enter(space_id, ids, "-")


@contextmanager
def recounting(space_id: int, ids: Collection[int]) -> Iterator[None]:
    """Around any change to these facts' moments, kinds or digests. Hold the space's lock."""
    leave(space_id, ids)
    yield
    enter(space_id, ids)


def spaces_behind() -> list[int]:
    turning = " OR ".join(
        f"EXISTS (SELECT 1 FROM knowledge_fact WHERE {test})"
        for test in _turning("s.id", _as_of("s.id"), f"{clock.now():d}")
    )
    return [found for (found,) in sql.rows(f"SELECT s.id FROM accounts_space s WHERE {turning}")]


def advance(space_id: int) -> bool:
    """Move the headcounts one short transaction nearer to now. Return whether there is more."""
    with writing_to(space_id):
        now = clock.now()
        tests = _turning(f"{space_id:d}", _as_of(f"{space_id:d}"), f"{now:d}")
        far_enough = [
            moment
            for column, test in zip(_TURNING, tests, strict=True)
            for (moment,) in sql.rows(
                f"SELECT {column} FROM knowledge_fact WHERE {test} ORDER BY 1 LIMIT 1 OFFSET %s",
                [TURNS_AT_ONCE],
            )
        ]
        at = min([now, *far_enough])
        totals = f"""
            SELECT space_id, kind, is_answer, condition, SUM(count) FROM ({_turned(space_id, at)}) t
            WHERE count <> 0 GROUP BY 1, 2, 3, 4
        """
        sql.execute(f"{_ADDING} {totals} {_OR_MORE}")
        Census.objects.update_or_create(space_id=space_id, defaults={"at": at})
        return at < now


def is_right(space_id: int) -> bool:
    """Reads every fact, in one statement and so without the lock."""
    counted = _grouped(f"space_id = {space_id:d}", _as_of(f"{space_id:d}"), "-")
    return not _totals(f"{counted} UNION ALL {_stored(space_id)}")


def retake(space_id: int) -> None:
    with writing_to(space_id):
        Headcount.objects.filter(space_id=space_id).delete()
        counted = _grouped(f"space_id = {space_id:d}", _as_of(f"{space_id:d}"))
        sql.execute(f"{_ADDING} {counted}")


def _stored(space_id: int) -> str:
    return f"SELECT {_COLUMNS} FROM knowledge_headcount WHERE space_id = {space_id:d}"


def _totals(query: str, params: Collection[Any] = ()) -> Counter[Group]:
    totals: Counter[Group] = Counter()
    for _, kind, is_answer, condition, number in sql.rows(query, list(params)):
        totals[Group(kind, bool(is_answer), condition)] += number
    return Counter({group: number for group, number in totals.items() if number})


def _as_of(space_id: str) -> str:
    return f"COALESCE((SELECT at FROM knowledge_census WHERE space_id = {space_id}), 0)"


def _turning(space_id: str, start: str, end: str) -> list[str]:
    """One test for each index. That of `in_from` has only the few facts that don't begin as in."""
    return [
        f"space_id = {space_id} AND {column} > {start} AND {column} <= {end}"
        + f" AND in_from > {ALWAYS}" * (column == "in_from")
        for column in _TURNING
    ]


def _turned(space_id: int, at: int) -> str:
    """What takes the headcounts to `at`. Another machine's clock may have put them past it."""
    space, then, now = f"{space_id:d}", _as_of(f"{space_id:d}"), f"{at:d}"
    tests = _turning(space, then, now) + _turning(space, now, then)
    ids = " UNION ALL ".join(f"SELECT id FROM knowledge_fact WHERE {test}" for test in tests)
    turned = f"id {sql.among_selected(ids)}"
    return f"{_grouped(turned, now)} UNION ALL {_grouped(turned, then, '-')}"


def _grouped(which: str, at: str, sign: str = "+") -> str:
    return f"""
        SELECT space_id, kind, is_answer, CASE WHEN in_from > {at} OR in_until <= {at} THEN 'out'
            WHEN stale_at <= {at} THEN 'stale' ELSE 'fresh' END AS condition,
            {sign}COUNT(*) AS count
        FROM knowledge_fact WHERE {which} AND digest <> '' GROUP BY 1, 2, 3, 4
    """
