import json

import pytest

from knowledge.api import schemas
from tests.support.agent import Agent, ago, ahead, now, on, reasons
from tests.support.queue import settle


def test_defaults_are_worked_out(admin):
    kind = admin.kind("quote", half_life="10h")
    schemas.Kind.model_validate(kind)
    spans = [kind[name] for name in ("fresh_for", "expire_after", "refute_half_life", "absent_for")]
    assert spans == ["10h", "1d16h", "10h", "1h"]
    assert kind in admin.get("kinds")["items"]
    assert kind not in Agent(space="other").get("kinds")["items"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "fresh_for"),
        ({"fresh_for": "2h", "expire_after": "1h"}, "below fresh_for"),
        ({"fresh_for": 30}, "unit"),
        ({"fresh_for": "1h", "freshfor": "1h"}, "freshfor"),
        ({"fresh_for": "1h", "checker": "nope"}, "no checker 'nope'"),
    ],
)
def test_bad_settings_are_refused(admin, settings, cause):
    assert cause in admin.kind("quote", 422, **settings)["detail"]


def test_new_settings_apply_at_once_to_facts_answers_and_the_past(admin, clock):
    admin.write("k", 1, kind="preference", observed_at=ago("5h"))
    admin.write("answer", 1, inputs=on("k"))
    admin.kind("preference", fresh_for="1h", expire_after="2h")
    assert admin.keys(verdict="out") == ["k", "answer"]
    assert admin.read("k", at=ago("4h"))["state"] == "stale"


def test_a_kind_with_many_facts_settles_in_the_background(admin, clock):
    admin.batch([{"key": str(n), "value": n, "observed_at": ago("2h")} for n in range(1100)])
    admin.kind("general", fresh_for="1h")
    assert admin.read("7")["state"] == "stale"
    page = admin.get("facts", state="fresh")
    assert (page["settling"], page["items"]) == (True, [])
    settle(admin.space)
    assert len(admin.keys(state="stale", limit=500)) == 500


def test_new_half_lives_decide_again_whether_an_operator_overruled_a_doubt(admin, operator, clock):
    admin.kind("shape", fresh_for="100d", refute_half_life="1h")
    admin.write("k", 1, kind="shape")
    for action in ["refute"] * 5 + ["confirm"]:
        admin.act(action, "k")
    clock.advance("1d")
    operator.press("confirm", "k")
    assert admin.read("k")["evidence"] == "confirmed 3 times, refuted 5 times"
    admin.kind("shape", fresh_for="100d")
    assert admin.read("k")["evidence"] == "seen once"


def test_an_unknown_kind_is_refused_with_the_nearest_names(agent):
    assert "shipping.rate" in agent.write("k", 1, 422, kind="shiping.rate")["detail"]
    assert "shipping.rate" in agent.get("facts", 422, kind="shiping.rate")["detail"]


def test_a_later_write_keeps_the_kind_unless_it_was_left_general(agent, operator):
    agent.write("k", 1)
    assert agent.write("k", 2, kind="location")["kind"] == "location"
    view = agent.write("k", 3, kind="preference")
    assert (view["value"], view["kind"]) == (3, "location")
    assert "stays location" in view["notices"][0]

    operator.correct("k", 3, kind="general")
    assert agent.write("k", 4, kind="location")["kind"] == "general"


def test_editing_instruction_does_not_stop_it_pinning(admin):
    assert admin.kind("instruction", fresh_for="never", strict=True)["pinned"]


def test_an_expired_strict_value_reaches_no_agent_by_any_route(admin, clock):
    admin.kind("dose", fresh_for="1h", expire_after="2h", strict=True)
    fact = admin.write("k", "warfarin", kind="dose", note="chart says warfarin")
    answer = admin.write("answer", "give warfarin", inputs=on("k"))
    note = admin.post("facts", {"text": "warfarin daily", "kind": "dose"})
    then = now()
    clock.advance("2h")

    replies = [
        admin.get("facts", last_known=True),
        admin.about("dependents", "k"),
        admin.write("k", "older", observed_at=ago("9h")),
        admin.write("answer", "older", inputs=on("k"), observed_at=ago("8h")),
        admin.act("refute", "k", 409, digest="guess"),
    ]
    for key in ("k", "answer"):
        replies += [
            admin.read(key, last_known=True),
            admin.read(key, last_known=True, known_at=then),
            admin.about("history", key),
            admin.about("tree", key, last_known=True),
            admin.act("retract", key),
            admin.read(key, last_known=True, at=ahead("1h")),
        ]
    for hidden in ("warfarin", fact["digest"], answer["digest"], note["digest"]):
        assert hidden not in json.dumps(replies)
    assert admin.keys(q="warfarin") == []
    assert admin.keys(q="answer") == ["answer"]
    assert admin.read("k", at=then)["value"] == "warfarin"


def test_a_strict_history_shows_only_the_current_value(admin, clock):
    admin.kind("dose", fresh_for="1h", strict=True)
    admin.write("k", "5 mg", kind="dose", observed_at=ago("1d"))
    admin.write("k", "6 mg")
    assert [event.get("value") for event in admin.about("history", "k")["items"]] == ["6 mg", None]


def test_a_strict_answer_is_hidden_once_an_input_expires(admin, clock):
    admin.kind("advice", fresh_for="90d", strict=True)
    admin.write("k", 1, ttl="1h")
    admin.write("answer", 1, inputs=on("k"), kind="advice")
    clock.advance("1h")
    view = admin.read("answer", last_known=True)
    assert ("value" in view, reasons(view)) == (False, [("k", "expired")])


def test_an_answer_does_not_give_away_a_strict_value_that_was_replaced(admin):
    admin.kind("dose", fresh_for="1h", strict=True)
    admin.batch([{"key": "k", "value": "5 mg", "kind": "dose"}, {"key": "other", "value": 1}])
    admin.write("answer", "give 5 mg", inputs=on("k"))
    admin.write("k", "6 mg")
    assert "value" not in admin.read("answer", last_known=True)
    admin.write("answer", "ask a doctor", inputs=on("other"))
    assert "5 mg" not in json.dumps(admin.about("history", "answer"))


def test_changing_only_the_kind_confirms_nothing_and_can_be_undone(agent, operator):
    agent.write("k", 1)
    agent.act("refute", "k")
    decided = operator.correct("k", 1, kind="location")
    assert agent.keys(kind="location", verdict="out") == ["k"]
    operator.undo(decided)
    assert agent.read("k")["kind"] == "general"
