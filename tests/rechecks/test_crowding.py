from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from checkers import crowding, dispatcher, tasks
from checkers.crowding import a_thread_for, lanes_wanted, note_work
from tests.support.agent import ago

QUICK, OTHER = (1, "quick"), (2, "other")


@pytest.fixture
def moment(monkeypatch):
    """With three lanes of each checker under way."""
    moment = SimpleNamespace(now=0.0, monotonic=lambda: moment.now)
    monkeypatch.setattr(crowding, "time", moment)
    monkeypatch.setattr(crowding, "_work", type(crowding._work)())
    with ExitStack() as lanes:
        assert all(lanes.enter_context(a_thread_for(key)) for key in [QUICK, OTHER] * 3)
        yield moment


def is_granted(key):
    with a_thread_for(key) as granted:
        return granted


def test_lanes_that_keep_a_core_busy_get_no_company_but_hold_up_no_other_checker(moment):
    note_work(QUICK, 0.19)
    assert (is_granted(QUICK), is_granted(OTHER)) == (False, True)


def test_lanes_that_mostly_wait_are_joined_by_as_many_as_the_core_has_room_for(moment):
    note_work(QUICK, 0.05)
    assert lanes_wanted(QUICK) == 6


def test_a_quick_source_that_starts_to_hang_gets_all_its_lanes(moment):
    note_work(QUICK, 0.19)
    moment.now += 0.3
    assert lanes_wanted(QUICK) > crowding.THREADS_TO_SHARE


@pytest.mark.parametrize(("due", "lanes"), [(20, 16), (200, 3)])
def test_only_a_backlog_starts_with_few_lanes(admin, clock, monkeypatch, due, lanes):
    sent = []
    monkeypatch.setattr(dispatcher, "_send", lambda task, *_: sent.append(task))
    admin.checker("prices", url="https://shop.example/{key}", concurrency=16)
    admin.kind("price", fresh_for="1h", checker="prices")
    old = {"value": 1, "kind": "price", "observed_at": ago("1d")}
    admin.batch({"key": str(n), **old} for n in range(due))
    dispatcher.Dispatcher().tick()
    clock.advance("1h")  # Past the jitter.
    sent.clear()
    dispatcher.Dispatcher().tick()
    assert sent.count(tasks.run_checks) == lanes
