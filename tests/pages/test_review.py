import pytest

from knowledge import clock as store_clock
from knowledge.models import Mark, Observation
from knowledge.reads.upkeep import HEARTBEAT
from knowledge.services import uses
from tests.support.agent import Operator, ago, on, reasons
from tests.support.queue import work


def stale(agent, *keys, **fields):
    agent.batch([{"key": key, "value": 1, "observed_at": ago("40d"), **fields} for key in keys])


def read(agent, key, times=1):
    for _ in range(times):
        agent.read(key)
    uses.flush()


def preview_all(operator, action, query=""):
    return operator.post(f"review/preview/{query}", {"action": action, "all": "on"}).context


def test_the_most_read_comes_first_counting_reads_of_answers(agent, operator, clock):
    stale(agent, "unread", "long ago", "direct", "beneath")
    read(agent, "long ago", 9)
    clock.advance("8d")
    agent.write("left", 1, inputs=on("beneath"))
    agent.write("top", 1, inputs=on("left", "beneath"))
    read(agent, "direct", 2)
    read(agent, "top", 3)
    rows = operator.open("review/").context["rows"]
    assert [(i.reading.node.address.key, reads, i.affected.total) for i, reads in rows] == [
        ("beneath", 3, 2),
        ("direct", 2, 0),
        ("unread", 0, 0),
        ("long ago", 0, 0),
    ]


def test_one_root_cause_is_one_row(agent, operator):
    agent.batch([{"key": key, "value": "was"} for key in ("refuted", "moved")])
    for key in ("refuted", "moved"):
        agent.batch([{"key": f"{key}{n}", "value": n, "inputs": on(key)} for n in range(30)])
    agent.write("above", 1, inputs=on("moved0"))
    agent.act("refute", "refuted")
    agent.write("moved", "is")
    assert operator.queue() == [("refuted", "out"), ("moved", "changed")]
    page = operator.page("review/")
    assert "31 answers out" in page
    assert "<s>was</s> → is" in page

    operator.post("decide/", {"action": "confirm", "targets": operator.target("moved", "changed")})
    operator.press("refute", "refuted")
    assert operator.queue() == []
    assert agent.read("above")["verdict"] == "in"


def test_accepting_one_changed_input_does_not_accept_another(agent, operator):
    agent.batch([{"key": key, "value": 1} for key in "ab"])
    agent.write("answer", 1, inputs=on("a", "b"))
    agent.batch([{"key": key, "value": 2} for key in "ab"])
    operator.post("decide/", {"action": "confirm", "targets": operator.target("a", "changed")})
    assert reasons(agent.read("answer")) == [("b", "changed")]

    seen = operator.target("answer")
    agent.write("b", 3)
    operator.press("confirm", "answer", 409, targets=seen)


def test_what_a_healthy_checker_will_settle_stays_out(admin, operator, source, clock):
    admin.checker("prices", url=source.url)
    stale(admin, "k", check={"checker": "prices"})
    assert operator.queue() == [("k", "stale")]
    Mark.objects.create(name=HEARTBEAT, at=store_clock.now())
    assert operator.queue() == []
    source.says(status=500)
    work()
    assert "Its checker is failing: The source answered with status 500" in operator.page("review/")


def test_filters(agent, operator):
    stale(agent, "oak", subject="alice")
    stale(agent, "elm", kind="location")
    agent.write("rule", 1, 202, kind="goal")
    assert operator.queue() == [("rule", "proposal"), ("elm", "out"), ("oak", "stale")]
    for filters in ({"subject": "alice"}, {"q": "oak"}, {"why": "stale"}):
        assert operator.queue(**filters) == [("oak", "stale")]
    assert operator.queue(kind="location") == [("elm", "out")]


def test_a_snooze_changes_no_freshness_and_ends_on_time(agent, operator, clock):
    stale(agent, "k")
    before = agent.read("k")
    operator.press("snooze", "k", snooze_for="1d")
    assert (agent.read("k"), Observation.objects.count()) == (before, 1)
    assert (operator.queue(), operator.queue(why="snoozed")) == ([], [("k", "stale")])
    clock.advance("1d")
    assert operator.queue() == [("k", "stale")]


@pytest.mark.parametrize(
    "change",
    [
        lambda agent, _: agent.write("k", 2, observed_at=ago("35d")),
        lambda agent, _: agent.act("refute", "k"),
        lambda _, operator: operator.post("undo/"),
    ],
)
def test_a_snooze_ends_early(agent, operator, change):
    stale(agent, "k")
    operator.press("snooze", "k")
    change(agent, operator)
    assert [key for key, _ in operator.queue()] == ["k"]


def test_two_operators_cannot_overwrite_each_other(agent, operator):
    stale(agent, "k")
    second = Operator(name="second")
    on_screen, form = second.target("k"), second.shown("k")
    operator.press("refute", "k")
    assert "someone else decided it" in second.press("confirm", "k", 409, targets=on_screen).text
    second.correct("k", 2, 409, seen=form["seen"])
    assert reasons(agent.read("k")) == [("k", "refuted")]


def test_all_that_match_are_previewed_decided_and_undone_as_one(agent, operator):
    stale(agent, *map(str, range(150)), kind="task.status")
    stale(agent, "other")
    agent.write("answer", 1, inputs=on("149"))
    previewed = preview_all(operator, "confirm", "?kind=task.status")
    effects = [str(each) for each in previewed["effects"]]
    assert effects == ["150 facts would come back", "1 answer would come back"]
    assert agent.keys(verdict="in") == ["other"]

    agent.write("7", "moved since the preview", observed_at=ago("30d"))
    decided = operator.post("decide/", {"action": "confirm", "targets": previewed["targets"]})
    assert "149 items. 1 left alone" in decided.text
    assert agent.keys(verdict="out") == ["7"]
    operator.undo(decided)
    assert agent.keys(verdict="in") == ["other"]


def test_a_bulk_action_leaves_alone_what_it_does_not_apply_to(agent, operator):
    stale(agent, "fact")
    agent.write("answer", 1, inputs=on("fact"), observed_at=ago("20d"))
    agent.write("rule", 1, 202, kind="goal")
    previewed = preview_all(operator, "pin")
    assert (previewed["count"], sum(count for _, count in previewed["left"])) == (1, 2)
    assert [str(each) for each in preview_all(operator, "retract")["effects"]] == [
        "1 fact would go out",
        "1 answer would go out",
    ]


def test_undo_steps_back_through_ones_own_decisions(agent, operator, clock):
    stale(agent, "a", "b", "theirs")
    operator.press("confirm", "a")
    operator.press("refute", "b")
    Operator(name="second").press("confirm", "theirs")
    operator.post("undo/")
    assert operator.queue() == [("b", "stale")]
    operator.post("undo/")
    operator.post("undo/", expect=409)
    assert operator.queue() == [("a", "stale"), ("b", "stale")]


def test_a_refresh_shows_decided_rows_where_they_were(agent, operator):
    stale(agent, "a", "b")
    live = operator.open("review/").context["live_url"]
    operator.press("confirm", "a")
    stale(agent, "newer")
    rows = operator.client.get(live).context["rows"]
    assert [(item.reading.node.address.key, item.why) for item, _ in rows] == [
        ("a", None),
        ("b", "stale"),
    ]


def test_all_that_match_keeps_to_what_was_on_screen(agent, operator):
    stale(agent, "shown", "beyond")
    fields = {"action": "confirm", "all": "on", "targets": operator.target("shown")}
    agent.write("shown", "never seen", observed_at=ago("35d"))
    targets = operator.post("review/preview/", fields).context["targets"]
    operator.post("decide/", {"action": "confirm", "targets": targets})
    assert agent.keys(state="fresh") == ["beyond"]


def test_undoing_a_correction_does_not_hand_a_later_pin_to_the_old_value(agent, operator):
    stale(agent, "k")
    corrected, pinned = operator.correct("k", 2), operator.press("pin", "k")
    assert "(pin)" in operator.undo(corrected, 409).text
    operator.undo(pinned)
    operator.undo(corrected)
    assert agent.read("k")["value"] == 1


def test_a_snooze_is_never_for_good(agent, operator):
    stale(agent, "k")
    operator.press("snooze", "k", 422, snooze_for="never")
