"""What holds for every format: age, repeats, corrections, pins, undo and the review queue."""

import pytest

from knowledge.errors import ConflictError
from knowledge.models import Operation, Proposal
from knowledge.services import uses
from knowledge.transfer import jobs
from knowledge.transfer.models import Import
from tests.support.agent import ago, ahead, on
from tests.transfer.files import bring, everything, fates, table, undo_import, work_off

pytestmark = pytest.mark.usefixtures("short_turns")

dated_or_not = pytest.mark.parametrize("when", ["2026-02-01T00:00:00Z", ""])


def test_an_undated_row_is_stale_until_it_is_confirmed(agent):
    bring(table("e,k,v,"))
    view = agent.read("k")
    assert (view["age_basis"], view["state"], view["verdict"]) == ("unknown", "stale", "in")
    assert view["belief"]["status"] == "unprobed"
    assert agent.act("confirm", "k")["state"] == "fresh"


def test_rows_for_one_address_are_weighed_by_their_times(agent):
    rows = [f"e,k,new,{ago('1d')}", "e,k,undated,", f"e,k,old,{ago('9d')}", f"e,k,new,{ago('1d')}"]
    content = table(*rows, "e,j,first,", "e,j,last,")
    expected = {"written": 3, "unchanged": 1, "kept": 2}
    assert fates(bring(content, dry_run=True)) == fates(bring(content)) == expected
    assert [agent.read(key)["value"] for key in "kj"] == ["new", "last"]
    assert agent.read("k", at=ago("5d"))["value"] == "old"


@dated_or_not
def test_what_is_there_is_not_displaced_or_renewed(agent, when):
    agent.write("other", "live", observed_at=ago("2d"))
    agent.write("same", "v", observed_at=ago("2d"))
    agent.write("answer", "live", inputs=on("same"))
    bring(table(*(f"e,{key},v,{when}" for key in ("other", "same", "answer"))))
    assert [agent.read(key)["value"] for key in ("other", "answer")] == ["live", "live"]
    assert agent.read("same")["checked_at"] == ago("2d")


@dated_or_not
def test_importing_again_changes_nothing_whatever_came_between(agent, operator, clock, when):
    keys = ["corrected", "rewritten", "retracted", "refuted", "pinned", "untouched"]
    rows = [f"e,{key},v,{when}," for key in keys] + [f"e,rule,v,{when},instruction"]
    content = table(*rows, f"e,soon,v,{ahead('1m')},", header="entity,key,value,time,kind")
    bring(content)
    clock.advance("1s")
    operator.correct("corrected", "right")
    operator.press("pin", "pinned")
    operator.correct("pinned", "reworded")
    operator.rule("reject", {"key": "rule", "proposal": {"id": Proposal.objects.get().pk}})
    agent.batch([{"key": key, "value": "newer"} for key in ("rewritten", "soon")])
    agent.act("retract", "retracted")
    agent.act("refute", "refuted")
    clock.advance("60d")
    before = everything()
    assert bring(content, "renamed.csv").changes == 0
    assert everything() == before


def test_a_dated_write_beats_an_undated_row_however_far_back(agent, clock):
    content = table("e,k,undated,,1h", "e,j,undated,,", header="entity,key,value,time,ttl")
    bring(content)
    agent.write("answer", "a", inputs=on("k"))
    clock.advance("1s")
    agent.write("k", "dated", observed_at=ago("2d"))
    bring(table(f"e,j,dated,{ago('9d')}"))

    assert [agent.read(key)["value"] for key in "kj"] == ["dated", "dated"]
    assert (agent.read("k")["checked_at"], agent.read("k")["expires_at"]) == (ago("2d"), None)
    assert agent.keys(verdict="out") == ["answer"]
    assert fates(bring(content)) == {"kept": 2}
    undo_import()
    assert agent.read("j")["value"] == "undated"


def test_an_undated_row_that_was_beaten_is_not_shown_as_the_latest(admin, clock):
    bring(table("e,k,undated,"))
    clock.advance("1s")
    admin.write("k", "dated", observed_at=ago("2d"))
    told = admin.get("facts/told", entity="e", key="k")["values"]
    assert [(each["value"], each["fate"]) for each in told] == [
        ("dated", "current"),
        ("undated", "replaced"),
    ]
    admin.act("confirm", "k")
    history = admin.get("facts/history", entity="e", key="k")["items"]
    assert [each["changed"] for each in history] == [False] * 3


def test_a_backdated_write_leaves_an_undated_row_that_was_confirmed_or_pinned(agent, operator):
    bring(table("e,confirmed,undated,", "e,pinned,undated,"))
    agent.act("confirm", "confirmed")
    operator.press("pin", "pinned")
    agent.batch(
        [{"key": key, "value": "old", "observed_at": ago("2d")} for key in ("confirmed", "pinned")]
    )
    assert [agent.read(key)["value"] for key in ("confirmed", "pinned")] == ["undated"] * 2


def test_an_edited_file_replaces_its_own_undated_rows_once(agent):
    first, second = table("e,k,first,"), table("e,k,second,")
    outcomes = [fates(bring(content)) for content in (first, second, first)]
    assert outcomes == [{"written": 1}, {"written": 1}, {"kept": 1}]
    assert agent.read("k")["value"] == "second"


def test_an_import_cannot_alter_a_pin(admin, clock):
    admin.write("k", "pinned", kind="instruction", observed_at=ago("5d"))
    content = table(f"e,k,older,{ago('9d')}", f"e,k,newer,{ago('1d')}")
    assert fates(bring(content, dry_run=True)) == {"proposed": 1, "kept": 1}
    assert fates(bring(content)) == {"proposed": 1, "kept": 1}
    assert admin.read("k")["value"] == "pinned"
    assert fates(bring(content)) == {"unchanged": 1, "kept": 1}
    assert Proposal.objects.get().repeats == 1


def test_a_dry_run_writes_nothing(agent):
    before = everything()
    assert fates(bring("- Never guess\n- Uses pnpm\n", dry_run=True)) == {
        "written": 1,
        "proposed": 1,
    }
    assert everything() == before
    assert not Import.objects.exists()


@dated_or_not
def test_one_undo_takes_it_all_back_and_it_can_be_imported_again(agent, clock, when):
    agent.write("live", "before", observed_at=ago("100d"))
    agent.write("answer", "a", inputs=on("live"))
    before = agent.get("facts")["items"]
    rows = [f"e,k{n},v,{when}," for n in range(5)]
    rows += [f"e,live,after,{ago('1d')},preference", f"e,rule,v,{when},goal"]
    content = table(*rows, header="entity,key,value,time,kind")
    first = fates(bring(content))
    assert (agent.read("live")["kind"], agent.read("answer")["verdict"]) == ("preference", "out")
    assert [(each.action, each.count) for each in Operation.objects.all()] == [("import", 7)]

    undo_import()
    assert agent.get("facts")["items"] == before
    assert not Proposal.objects.exists()
    clock.advance("1s")
    assert fates(bring(content)) == first == {"written": 6, "proposed": 1}
    assert len(agent.keys()) == 8


@dated_or_not
def test_what_was_said_meanwhile_outlasts_an_undo_and_a_new_import(agent, operator, clock, when):
    content = table(*(f"e,{key},v,{when}" for key in ("confirmed", "retracted", "corrected")))
    bring(content)
    clock.advance("1s")
    agent.act("confirm", "confirmed")
    operator.press("retract", "retracted")
    operator.correct("corrected", "right")
    undo_import()
    assert agent.keys() == ["confirmed", "corrected"]
    clock.advance("1s")
    bring(content)
    assert agent.keys(verdict="out") == ["retracted"]
    assert agent.read("corrected")["value"] == "right"


def test_an_undo_never_passes_a_pin_to_the_earlier_value(admin):
    admin.write("k", "earlier", observed_at=ago("9d"))
    bring(table(f"e,k,imported,{ago('1d')}"))
    admin.act("pin", "k")
    with pytest.raises(ConflictError, match="Unpin it first"):
        undo_import()
    admin.act("unpin", "k")
    undo_import()
    assert admin.read("k")["value"] == "earlier"


def test_an_import_first_finishes_an_undo_that_is_under_way(admin):
    content = table(*(f"e,k{n},v," for n in range(7)))
    bring(content)
    admin.post("undo", {"operation": Operation.objects.get().pk})
    assert fates(bring(content)) == {"written": 7}
    work_off()
    assert len(admin.keys()) == 7


def test_agents_write_between_its_turns_and_an_interruption_keeps_count(agent):
    content = table(*(f"e,k{n},imported," for n in range(7)))

    def meddle(step, share):
        if step == "Writing":
            agent.write("k3", "live")
            if share > 0.5:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bring(content, progress=meddle)
    job = Import.objects.get()
    assert (job.state, job.operation.count) == ("failed", 3)
    assert fates(bring(content)) == {"written": 3, "unchanged": 3, "kept": 1}
    assert agent.read("k3")["value"] == "live"


def test_an_undo_stops_an_import_that_is_still_writing(admin):
    def undo(step, share):
        if step == "Writing":
            admin.post("undo", {"operation": Operation.objects.get().pk})

    with pytest.raises(ConflictError, match="undone while"):
        bring(table(*(f"e,k{n},v," for n in range(7))), progress=undo)
    work_off()
    assert admin.keys() == []
    assert not jobs.waiting()


def test_only_what_is_read_or_built_on_reaches_the_review_queue(agent, operator):
    agent.write("own", "v", observed_at=ago("90d"))
    rows = [f"e,{key},v," for key in ("unread", "read", "input")]
    bring(table(*rows, f"e,old,v,{ago('200d')}", f"e,own,earlier,{ago('200d')}"))
    agent.read("read")
    agent.write("answer", "a", inputs=on("input"))
    uses.flush()
    assert {key for key, _ in operator.queue()} == {"own", "read", "input"}
