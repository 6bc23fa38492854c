import pytest

from knowledge import clock as store_clock
from knowledge.services import uses
from tests.support.agent import Agent, ago, on

pytestmark = pytest.mark.usefixtures("clock")


def told(admin, key="rate"):
    uses.flush()
    return [
        (
            each["value"],
            each["fate"],
            [(t["token"], (t["through"] or {}).get("key")) for t in each["told"]],
        )
        for each in admin.about("told", key)["values"]
    ]


def test_who_had_a_wrong_value_or_an_answer_that_rested_on_it(admin, operator, clock):
    direct, indirect, late = (Agent(name=name) for name in ("direct", "indirect", "late"))
    admin.write("rate", "wrong")
    admin.write("quote", 1, inputs=on("rate"))
    admin.write("offer", 1, inputs=on("quote"))
    direct.read("rate")
    indirect.post("context", {"query": "offer"})
    clock.advance("2h")
    operator.correct("rate", "right")
    late.read("offer")
    admin.write("other", 1)
    admin.write("quote", 2, inputs=on("other"))
    clock.advance("2h")
    late.read("rate")
    late.read("quote")
    assert told(admin) == [
        ("right", "current", [("late", None)]),
        ("wrong", "corrected", [("direct", None), ("indirect", "offer")]),
    ]
    card = (
        operator.page("fact/", entity="e", key="rate")
        .partition('id="told"')[2]
        .partition("</section>")[0]
    )
    assert ("indirect" in card, "e offer" in card, ">late<" in card) == (True, True, False)


def test_reads_after_a_refutation_gave_nothing(admin, agent, clock):
    admin.write("rate", 1)
    agent.read("rate")
    admin.act("refute", "rate")
    Agent(name="late").read("rate")
    admin.write("rate", 0, observed_at=ago("1d"))
    assert told(admin) == [(1, "refuted", [("agent", None)])]
    agent.about("told", "rate", 403)


def test_a_value_that_returns_is_two_spells(admin, clock):
    for value, reader in [(1, "first"), (2, "second"), (1, "third")]:
        admin.write("rate", value)
        clock.advance("1h")
        Agent(name=reader).read("rate")
        clock.advance("1h")
    assert [readers for *_, readers in told(admin)] == [
        [(name, None)] for name in ("third", "second", "first")
    ]


def test_who_had_a_value_that_was_undone(admin, operator, clock):
    admin.write("rate", "right")
    clock.advance("2h")
    slip = operator.correct("rate", "slip")
    clock.advance("2h")
    Agent(name="misled").read("rate")
    clock.advance("2h")
    operator.undo(slip)
    clock.advance("2h")
    Agent(name="late").read("rate")
    assert told(admin)[:2] == [
        ("right", "current", [("late", None)]),
        ("slip", "corrected", [("misled", None)]),
    ]


def test_reads_are_remembered_for_ninety_days(admin, agent, clock):
    admin.write("rate", 1)
    agent.read("rate")
    uses.flush()
    for wait, remembered in [("89d", 1), ("2d", 0)]:
        clock.advance(wait)
        uses.forget_old_uses(store_clock.now())
        assert len(told(admin)[0][2]) == remembered
