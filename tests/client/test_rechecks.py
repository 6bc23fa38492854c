import pytest

from stilltrue_client import ConflictError


@pytest.fixture(autouse=True)
def checker(space):
    space.admin.call("PUT", "checkers/ask", body={"type": "agent", "instructions": "Phone them."})


def test_a_recheck_is_claimed_and_reported_once(either):
    either.write("e", "k", 1, check={"checker": "ask", "args": {"phone": "123"}})
    either.recheck("e", "k")
    [claim] = either.claim("ask", limit=5)
    assert (claim.value, claim.instructions, claim.args) == (1, "Phone them.", {"phone": "123"})

    reported = either.report(claim, "value", None)
    assert (reported.value, reported.outcome) == (None, "changed")
    with pytest.raises(ConflictError, match="reported on already"):
        either.report(claim.lease, "confirmed")
    assert either.claim() == []


def test_a_claimed_answer_comes_with_its_inputs(either):
    either.answer("e", "quote", 2, [either.write("e", "rate", 1)], check={"checker": "ask"})
    either.recheck("e", "quote")
    [claim] = either.claim()
    assert [(each.key, each.value) for each in claim.inputs] == [("rate", 1)]
    assert not either.report(claim, "refuted", note="Wrong sum").is_in


def test_events_follow_on_from_a_cursor(either):
    either.answer("e", "quote", 2, [either.write("e", "rate", 1)])
    start = either.events("now").next
    either.write("e", "rate", 2)

    found = either.events(start, types=["changed", "answer.back"], wait=20)
    assert [(event.type, event.key) for event in found.items] == [("changed", "rate")]
    assert not found.missed
    assert either.events(found.next, types=["changed"]).items == []
