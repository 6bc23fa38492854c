"""What is thinned and what isn't, and how that shows."""

import json

import pytest

from checkers import tasks
from knowledge import clock as store_clock
from knowledge.models import Checkpoint, Estimate, Fact, Observation, Receipt
from knowledge.rules.times import format_instant
from knowledge.services import learning, thinning
from knowledge.store import runs
from tests.support.agent import Agent, ago, ahead, on
from tests.support.queue import learn, work
from tests.thinning.support import every_30s, rows, run_lengths, thin
from tests.transfer.files import bring, exported, fates, table, undo_import

pytestmark = pytest.mark.usefixtures("clock")

KEPT = thinning.NEWEST_KEPT


def oldest(agent, key="k"):
    cursor = f"{rows(key).first().observed_at + 1}.0"
    return agent.about("history", key, cursor=cursor)["items"][0]


def test_the_worker_thins_what_is_a_day_old_and_leaves_a_checkpoint_a_run(agent, clock):
    agent.batch(every_30s(2560, since="23h"))
    tasks.prune()
    assert rows().count() == 2560
    clock.advance("1d")
    before = agent.read("k")
    thin()
    assert run_lengths() == [2000, 560 - KEPT]
    assert (rows().count(), Checkpoint.objects.count()) == (2 + KEPT, 4)
    assert agent.read("k") == before
    assert not Checkpoint.objects.exclude(thin_at=None).exists()

    agent.batch(every_30s(64, since="1d1h"))
    tasks.prune()
    assert run_lengths() == [2000, 624 - KEPT]


def test_with_nothing_due_it_asks_one_question(agent, django_assert_num_queries):
    agent.batch(every_30s(300))
    thin()
    with django_assert_num_queries(1):
        assert thin() == 0


def test_a_checkers_confirmations(admin, clock, source):
    source.says({"price": 1})
    admin.checker("prices", url=source.url, select="$.price")
    admin.kind("brief", fresh_for="30s", checker="prices")
    admin.write("k", 1, kind="brief")
    for _ in range(191):
        clock.advance("30s")
        work()
    clock.advance("1d")
    thin()
    writers = oldest(admin)["run"]["writers"]
    assert [(w["actor"], w["count"]) for w in writers] == [
        ("agent:admin", 1),
        ("checker:prices", 63),
    ]


def test_an_answer_recomputed_to_the_same_result(agent):
    agent.write("input", 1, observed_at=ago("4d"))
    agent.batch(every_30s(320, inputs=on("input")))
    thin()
    assert run_lengths() == [320 - KEPT]
    agent.write("input", 2, observed_at=ago("3d1h"))
    assert agent.read("k", at=ago("2d23h"))["because"][0]["reason"] == "changed"


def test_history_says_what_a_row_stands_for(agent, operator):
    writes = every_30s(1280, source="east")
    for write in writes[1::2]:
        write |= {"source": "west", "note": "by ping"}
    agent.batch(writes)
    thin()
    item = oldest(agent)
    assert (item["observed_at"], item["value"]) == (writes[0]["observed_at"], "up")
    assert item["run"] == {
        "count": 1152,
        "until": writes[1151]["observed_at"],
        "writers": [
            {"source": "east", "actor": "agent:agent", "count": 576, "note": ""},
            {"source": "west", "actor": "agent:agent", "count": 576, "note": "by ping"},
        ],
    }
    assert "run" not in agent.about("history", "k")["items"][0]
    page = operator.page("fact/", entity="e", key="k", at=ago("2d23h"))
    assert "Seen 1,152 times" in page
    assert "576 by agent agent, from west" in page


def test_a_strict_kind_withholds_a_runs_notes(admin):
    admin.kind("secret", fresh_for="1h", strict=True)
    admin.batch(every_30s(320, kind="secret", note="it is up"))
    thin()
    assert oldest(admin)["run"]["writers"] == [
        {"source": "agent:admin", "actor": "agent:admin", "count": 192}
    ]


def test_a_late_write_cuts_the_run_that_it_lands_in(agent):
    writes = every_30s(320)
    agent.batch(writes)
    thin()
    agent.batch([writes[50], writes[99] | {"value": "down"}])
    view = agent.read("k")
    assert (view["stamp"]["n"], view["observed_at"]) == (321, writes[100]["observed_at"])
    cursor = f"{rows().exclude(run=None).last().observed_at + 1}.0"
    items = agent.about("history", "k", cursor=cursor)["items"]
    assert [(i["value"], i["changed"], i.get("run", {}).get("count")) for i in items] == [
        ("up", True, 92),
        ("down", True, None),
        ("up", False, 100),
    ]


def test_versions_refutations_and_decisions_keep_their_rows(admin, operator, clock):
    def confirm_often(value):
        clock.advance("1h")
        admin.batch(every_30s(20, since="30m", value=value))

    confirm_often("a")
    confirm_often("b")
    admin.act("refute", "k")
    confirm_often("b")
    operator.press("confirm", "k")
    confirm_often("b")
    clock.advance("2h")
    admin.batch(every_30s(200, since="2h", value="c"))
    clock.advance("1d")
    thin()
    assert list(rows().values_list("type", "role", "run_length")[:6]) == [
        *[("value", "agent", 20)] * 2,
        ("refute", "agent", None),
        ("value", "agent", 20),
        ("confirm", "operator", None),
        ("value", "agent", 20),
    ]


@pytest.mark.parametrize(
    "vary", [lambda n: {"note": str(n)}, lambda n: {"value": n // 7}, lambda n: {"kind": "goal"}]
)
def test_what_differs_or_pins_is_left_alone(admin, vary):
    admin.batch([write | vary(n) for n, write in enumerate(every_30s(320))])
    assert thin() == 1
    assert rows().count() == 320


@pytest.mark.parametrize(("lead", "lengths"), [("5s", [192]), ("2d", [])])
def test_a_retry_from_a_clock_that_ran_ahead_is_still_known(agent, clock, lead, lengths):
    writes = []
    for _ in range(20):
        writes.append({"key": "k", "value": 1, "observed_at": ahead(lead)})
        agent.batch([writes[-1] | {"source": source} for source in "abcdefghijklmnop"])
        clock.advance("30s")
    clock.advance("3d")
    thin()
    assert run_lengths() == lengths
    agent.write(**writes[3], source="c")
    assert agent.read("k")["stamp"]["n"] == 320


def test_a_row_waits_for_as_long_as_erasing_needs_it_to_find_a_receipt(agent, admin, clock):
    for key in ("k", "erased"):
        agent.batch(every_30s(20, key=key))
        clock.advance("1s")
        writes = [{"entity": "e", **each} for each in every_30s(300, since="2d", key=key)]
        agent.post("batch", {"writes": writes}, headers={"Idempotency-Key": key})
        clock.advance("1s")
    thin()
    assert run_lengths() == [20]
    admin.post("erase", {"what": "fact", "entity": "e", "key": "erased", "confirm": True})
    assert Receipt.objects.filter(request="").count() == 1
    assert Observation.objects.count() == rows().count()
    clock.advance("31d")
    tasks.prune()
    assert run_lengths() == [320 - KEPT]


def test_an_export_is_the_same_after_thinning_and_either_restores(agent):
    agent.batch(every_30s(448))
    before = exported()
    thin()
    assert exported() == before
    assert set(fates(bring(before))) == {"unchanged"}
    bring(before, space="copy")
    thin()
    assert rows(space="copy").count() == rows().count() == 1 + KEPT
    assert exported("copy") == before
    assert Agent(space="copy").read("k") == agent.read("k")


def test_a_thinned_import_can_be_repeated_and_undone(agent, clock):
    before = agent.write("k", "down", observed_at=ago("4d"))
    content = table(*(f"e,k,up,{write['observed_at']}" for write in every_30s(319)))
    bring(content)
    thin()
    assert run_lengths() == [319 - KEPT]
    assert fates(bring(content)) == {"unchanged": 319}
    imported_at = format_instant(store_clock.now())
    clock.advance("1s")
    undo_import()
    assert agent.read("k")["stamp"] == before["stamp"]
    agent.write("k", "other", observed_at=ago("2d23h"))
    assert agent.read("k", known_at=imported_at)["stamp"]["n"] == 320


def test_a_restore_may_land_within_a_run_that_was_undone(agent, clock):
    writes = every_30s(320)
    Agent(space="other").batch([writes[99] | {"value": "down"}])
    bring(table(*(f"e,k,up,{write['observed_at']}" for write in writes)))
    thin()
    imported_at = format_instant(store_clock.now())
    clock.advance("1s")
    undo_import()
    bring(exported("other"))
    assert run_lengths() == [192]
    assert agent.read("k", known_at=imported_at)["observed_at"] == writes[100]["observed_at"]
    lines = map(json.loads, exported().splitlines())
    times = [seen["observed_at"] for line in lines for seen in line.get("log", [])]
    assert times == sorted(write["observed_at"] for write in [*writes, writes[99]])


def test_a_restored_entry_cuts_a_run_even_if_it_was_undone(agent):
    writes = every_30s(320)
    bring(table(f"e,k,down,{writes[99]['observed_at']}"), space="other")
    undo_import()
    agent.batch(writes)
    thin()
    bring(exported("other"))
    assert run_lengths() == [100, 92]


def test_late_writes_on_both_sides_of_a_checkpoint_amid_confirmations_of_one_moment(agent, clock):
    agent.batch([{"key": "k", "value": "up"}] * 100)
    clock.advance("1h")
    agent.batch(every_30s(10, since="50m"))
    agent.act("refute", "k")
    clock.advance("2h")
    agent.batch(every_30s(209, since="2h"))
    late = every_30s(1, since="179m") + every_30s(1, since="4h")
    clock.advance("1d")
    thin()
    assert run_lengths()[0] == 110
    agent.batch(late)
    assert agent.read("k")["stamp"]["n"] == 322


def test_the_learner_makes_the_same_of_a_thinned_log(agent):
    def learnt():
        Estimate.objects.all().delete()
        Fact.objects.update(unlearnt=True)
        learn()
        return Estimate.objects.values_list("sequence", "seen_at", "digest", "state").get()

    agent.batch(every_30s(640))
    before = learnt()
    thin()
    assert run_lengths()
    assert learnt() == before
    assert KEPT >= learning.NEWEST_OF_A_FACT


def test_a_turn_that_fails_changes_nothing_and_holds_up_no_other_fact(agent, clock, monkeypatch):
    agent.batch(every_30s(320, since="4d") + every_30s(320, key="other"))
    before = exported()
    with monkeypatch.context() as patch:
        patch.setattr(runs, "_rewrite", lambda *_: 1 / 0)  # After the rows are deleted.
        with pytest.raises(ZeroDivisionError):
            thin()
    assert exported() == before
    thin()
    assert (run_lengths(), run_lengths("other")) == ([], [192])
    clock.advance("1h")
    thin()
    assert run_lengths() == [192]


def test_a_second_worker_that_found_the_same_work_does_no_harm(agent, monkeypatch):
    agent.batch(every_30s(320))
    before, lock = exported(), thinning.writing_to

    def overtaken(space_id):
        monkeypatch.setattr(thinning, "writing_to", lock)
        thin()
        return lock(space_id)

    monkeypatch.setattr(thinning, "writing_to", overtaken)
    thin()
    assert (run_lengths(), exported()) == ([192], before)
