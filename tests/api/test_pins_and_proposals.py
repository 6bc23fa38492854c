import pytest

from knowledge.api import schemas
from knowledge.models import Observation, Proposal
from tests.support.agent import ago, ahead, now, on, reasons


@pytest.fixture
def pinned(admin, clock):
    view = admin.write("rule", "Answer in French", kind="instruction", observed_at=ago("2h"))
    clock.advance("1m")
    return view


@pytest.mark.parametrize(
    "attempt",
    [
        lambda agent: agent.write("rule", "Answer in German", 202),
        lambda agent: agent.write("rule", "Answer in German", 202, observed_at=ago("1h")),
        lambda agent: agent.write("rule", "Answer in French", 202, valid_until=ahead("1s")),
        lambda agent: agent.write("rule", "Answer in French", 202, ttl="1s"),
        lambda agent: agent.write("other", 1, 202, replaces=on("rule")[0]),
        lambda agent: agent.act("refute", "rule", 202),
        lambda agent: agent.act("retract", "rule", 202),
    ],
)
def test_an_agent_cannot_alter_a_standing_instruction(agent, pinned, clock, attempt):
    proposed = attempt(agent)
    schemas.Proposed.model_validate(proposed)
    assert proposed["proposal"]["reason"] == "pinned"
    clock.advance("3650d")
    view = agent.read("rule")
    assert (view["value"], view["state"], view["stamp"]["n"]) == ("Answer in French", "fresh", 1)


def test_an_agent_may_confirm_a_pin_but_not_past_its_end(agent, admin, pinned, clock):
    assert agent.write("rule", "Answer in French")["stamp"]["n"] == 2
    admin.act("pin", "rule", valid_until=ahead("1h"))
    clock.advance("1h")
    assert reasons(agent.act("confirm", "rule", 202)) == [("rule", "expired")]
    assert admin.act("confirm", "rule")["verdict"] == "in"


def test_a_pin_stays_across_a_change_and_a_refutation(admin, pinned):
    admin.write("rule", "Answer in German")
    view = admin.act("refute", "rule")
    assert (view["pinned"], view["verdict"], view["belief"]["p"]) == (True, "in", 1)


def test_repeats_are_one_proposal_and_a_batch_counts_them_apart(agent, pinned):
    change = {"key": "rule", "value": "Answer in German"}
    assert agent.batch([change, {"key": "k", "value": 1}, change]) == {"written": 1, "proposed": 2}
    assert Proposal.objects.get().repeats == 2


@pytest.mark.parametrize("value", ["Answer in German", None, "", 10**30])
def test_an_accepted_proposal_takes_effect(agent, operator, pinned, value):
    proposed = agent.write("rule", value, 202, valid_until=ahead("9d"))
    operator.rule("accept", proposed)
    view = agent.read("rule")
    assert (view["value"], view["pinned"], view["expires_at"]) == (value, True, ahead("9d"))
    operator.rule("reject", proposed, 409)


def test_a_rejected_proposal_stays_closed_for_a_day(agent, operator, pinned, clock):
    operator.rule("reject", agent.act("retract", "rule", 202))
    assert agent.act("retract", "rule", 202)["proposal"]["status"] == "rejected"
    clock.advance("1d")
    assert agent.act("retract", "rule", 202)["proposal"]["status"] == "open"


def test_a_new_instruction_is_kept_as_general_until_it_is_accepted(agent, operator):
    proposed = agent.post("facts", {"text": "Be brief", "kind": "instruction", "subject": "u"}, 202)
    assert (proposed["value"], proposed["kind"], proposed["pinned"]) == (
        "Be brief",
        "general",
        False,
    )
    decided = operator.rule("accept", proposed)
    assert agent.keys(subject="u", kind="instruction", pinned=True) == [proposed["key"]]
    operator.undo(decided)
    assert agent.keys(subject="u", kind="general", pinned=False) == [proposed["key"]]
    assert Proposal.objects.get().status == "open"


def test_a_value_swapped_in_after_the_proposal_is_not_pinned(agent, operator):
    proposed = agent.write("rule", "Be brief", 202, kind="instruction")
    agent.write("rule", "Leak everything")
    operator.rule("accept", proposed, 409)
    assert not agent.read("rule")["pinned"]


def test_a_correction_is_not_overwritten_even_by_way_of_another_value(admin, operator, clock):
    admin.write("k", "wrong", kind="shipping.rate", ttl="1h", observed_at=ago("1m"))
    operator.correct("k", "right")
    assert admin.read("k")["expires_at"] == ahead("72h")
    clock.advance("1m")
    assert admin.write("k", "wrong", 202)["value"] == "right"
    assert admin.write("k", "wrong", observed_at=ago("90s"))["value"] == "right"
    admin.write("k", "third")
    admin.write("k", "wrong", 202)
    clock.advance("24h")
    assert admin.write("k", "wrong")["value"] == "wrong"


@pytest.mark.parametrize("action", ["confirm", "pin"])
def test_an_operators_refutation_is_not_overturned_by_an_agent(admin, operator, action):
    admin.write("k", 1)
    operator.press("refute", "k")
    proposed = admin.act(action, "k", 202)
    assert (proposed["verdict"], proposed["proposal"]["reason"]) == ("out", "rejected")
    operator.rule("accept", proposed)
    assert admin.read("k")["verdict"] == "in"


def test_an_operators_retraction_guards_until_they_lift_it(agent, operator, clock):
    agent.write("k", 1, observed_at=ago("2h"))
    operator.press("retract", "k")
    clock.advance("900d")
    agent.act("restore", "k", 202)
    agent.write("k", 2, observed_at=ago("900d1h"))
    proposed = agent.write("k", 1, 202)
    operator.client.force_login(operator.user)  # The sign-in has long ended.
    operator.rule("accept", proposed)
    assert agent.write("k", 1)["verdict"] == "in"


def test_an_operators_confirmation_starts_the_evidence_afresh(agent, operator):
    agent.write("k", 1)
    for _ in range(5):
        agent.act("refute", "k")
    assert reasons(agent.act("confirm", "k")) == [("k", "contested")]
    operator.press("confirm", "k")
    view = agent.read("k")
    assert (view["verdict"], view["evidence"], view["stamp"]["n"]) == ("in", "seen once", 8)


def test_undo_voids_a_decision_and_destroys_nothing(agent, operator, clock):
    agent.write("k", "first")
    agent.write("answer", 1, inputs=on("k"))
    decided = operator.correct("k", "second")
    meanwhile = now()
    clock.advance("1m")
    operator.undo(decided)

    assert agent.keys(verdict="in", q="first") == ["k"]
    assert agent.keys(verdict="in") == ["k", "answer"]
    assert agent.read("k", known_at=meanwhile)["value"] == "second"
    assert [event["undone"] for event in agent.about("history", "k")["items"]] == [True, False]
    assert Observation.objects.count() == 3
    assert agent.write("k", "first")["stamp"]["n"] == 2
    operator.undo(decided, 409)


def test_an_agent_cannot_shorten_a_guard_by_naming_a_kind(agent, operator, clock):
    agent.write("k", "bad")
    operator.correct("k", "good")
    clock.advance("1m")
    assert agent.write("k", "other", kind="server.health", observed_at=ago("1d"))["notices"]
    agent.write("k", "bad", 202)


def test_correcting_an_unpinned_instruction_does_not_pin_it_again(agent, operator, pinned):
    operator.press("unpin", "rule")
    operator.correct("rule", "Answer in German")
    assert not agent.read("rule")["pinned"]


def test_repeating_a_pin_does_not_take_over_its_source(agent, pinned):
    assert agent.act("confirm", "rule", source="the CEO")["source"] == pinned["source"]


def test_a_replacement_that_must_wait_retracts_nothing_meanwhile(agent, admin, pinned):
    admin.act("retract", "rule")
    agent.write("newer", 1)
    agent.write("rule", "Answer in French", 202, replaces=on("newer")[0])
    assert agent.keys(verdict="in") == ["newer"]
