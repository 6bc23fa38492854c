import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knowledge.accounts.models import Token
from knowledge.api import schemas
from knowledge.models import Use
from knowledge.rules import log as rules
from knowledge.services import uses
from tests.support.agent import Agent, ago, ahead, now, on, reasons


def queries(read):
    with CaptureQueriesContext(connection) as captured:
        read()
    return len(captured)


def test_reading_does_not_renew_and_expiry_needs_no_sweeper(agent, clock):
    agent.write("k", "open", kind="calendar", observed_at=now())
    for _ in range(5):
        clock.advance("1h")
        assert agent.read("k")["stamp"]["n"] == 1
        uses.flush()
    clock.advance("2h")
    view = agent.read("k")
    assert "value" not in view
    assert view["sentence"] == 'e k: no current value: it expired, and was "open" 7 hours ago'
    assert agent.keys(verdict="in") == []
    assert agent.read("k", last_known=True)["value"] == "open"


def test_a_refuted_value_is_not_in_the_sentence(agent, clock):
    agent.write("k", "secret")
    assert agent.act("refute", "k")["sentence"] == "e k: no current value: it was refuted just now"


def test_known_at_leaves_out_what_was_heard_later(agent, clock):
    agent.write("k", "first", observed_at=ago("3h"))
    before = now()
    clock.advance("1m")
    agent.write("k", "heard late", observed_at=ago("2h"))
    assert agent.read("k", at=before)["value"] == "heard late"
    assert agent.read("k", at=before, known_at=before)["value"] == "first"
    assert "as of" in agent.read("k", 404, at=ago("4h"))["detail"]
    agent.read("k", 404, known_at=ago("1h"))
    assert agent.read("k", at=ahead("31d"))["state"] == "stale"


def test_reads_are_counted_but_not_those_of_another_time(agent, clock):
    agent.write("k", 1)
    agent.read("k")
    agent.keys()
    agent.read("k", at=now())
    agent.read("k", known_at=now())
    assert not Use.objects.exists()
    uses.flush()
    assert list(Use.objects.values_list("met", "count")) == [("fresh", 2)]
    assert Token.objects.get().last_used_at


def test_a_long_history_costs_no_more_to_read_or_write(agent, clock, monkeypatch):
    agent.write("short", 0, observed_at=ago("1h"))
    agent.write("short", 1)
    agent.batch(
        [{"key": "long", "value": n % 3, "observed_at": ago(f"{n}m")} for n in range(1, 3000)]
    )
    for read in (
        lambda key: agent.read(key),
        lambda key: agent.read(key, at=ago("30m")),
        lambda key: agent.about("history", key),
    ):
        assert queries(lambda: read("long")) == queries(lambda: read("short"))  # noqa: B023
    assert queries(lambda: agent.read("long")) == 2

    folded, fold = [], rules._sight
    monkeypatch.setattr(rules, "_sight", lambda *step: folded.append(1) or fold(*step))
    assert agent.read("long", at=ago("1001m"))["value"] == 1001 % 3
    assert agent.write("long", "late", observed_at=ago("90s"))["stamp"]["n"] == 3000
    assert len(folded) <= 2 * 65

    folded.clear()
    newest_first = [ago(f"{n}m30s") for n in range(2, 1000)]
    agent.batch([{"key": "long", "value": 0, "observed_at": at} for at in newest_first])
    agent.batch(
        [
            {"key": at, "value": 0, "observed_at": at, "inputs": on("long")}
            for at in newest_first[::-1]
        ]
    )
    assert len(folded) <= 6000  # Each entry once for each batch, not once for each write.


def test_an_answer_costs_no_more_queries_for_more_inputs(agent, clock):
    keys = [str(n) for n in range(1000)]
    agent.batch([{"key": key, "value": 1, "observed_at": ago("2h")} for key in keys])
    agent.write("narrow", 1, inputs=on("0"), observed_at=ago("1h"))
    agent.write("wide", 1, inputs=on(*keys), observed_at=ago("1h"))
    agent.batch([{"key": key, "value": 2} for key in keys])
    assert len(agent.read("wide")["because"]) == 1000
    assert queries(lambda: agent.read("wide")) == queries(lambda: agent.read("narrow")) == 3
    past = {"at": ago("30m")}
    assert reasons(agent.read("wide", **past)) == []
    assert queries(lambda: agent.read("wide", **past)) == queries(
        lambda: agent.read("narrow", **past)
    )
    assert queries(lambda: agent.keys(limit=500)) == queries(lambda: agent.keys(limit=2))


def test_a_list_pages_through_everything_once(agent):
    agent.batch(
        [{"key": str(n), "value": n, "subject": "ab"[n % 2] * (n % 3 > 0)} for n in range(25)]
    )
    seen, paging = [], {}
    while paging is not None:
        page = agent.get("facts", subject="a", limit=4, **paging)
        schemas.Listing.model_validate(page)
        seen += [item["value"] for item in page["items"]]
        paging = page["next"] and {"cursor": page["next"]}
    assert seen == [n for n in range(25) if n % 3 == 0 or n % 2 == 0]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("PEANUT", ["allergy"]),
        ("munster", ["pallet_rate"]),
        ("rate", ["pallet_rate"]),
        ("rate eur?", ["pallet_rate"]),
        ("rate peanuts", ["allergy", "pallet_rate"]),
        ("nuts", []),
        ("花生", ["食物"]),
        ("生花", []),
        ("100%", []),
    ],
)
def test_search_matches_words(agent, query, found):
    agent.write("allergy", "Allergic to peanuts")
    agent.write("pallet_rate", {"to": ["Münster"], "EUR": 310})
    agent.write("食物", "她对花生过敏")
    assert agent.keys(q=query) == found


def test_search_never_finds_an_old_version(agent):
    agent.write("k", "Austin")
    agent.write("k", "Dallas")
    assert (agent.keys(q="austin"), agent.keys(q="dallas")) == ([], ["k"])


def test_history_is_newest_first_and_marks_changes(agent, clock):
    for hours, value in [(5, "a"), (3, "b"), (4, "a")]:
        agent.write("k", value, observed_at=ago(f"{hours}h"))
    agent.act("refute", "k", note="the page says otherwise")
    first = agent.about("history", "k", limit=2)
    rest = agent.about("history", "k", cursor=first["next"])
    schemas.History.model_validate(first)
    events = [(e["type"], e.get("value"), e["changed"]) for e in first["items"] + rest["items"]]
    assert events == [("refute", None, False), ("value", "b", True), *[("value", "a", False)] * 2]
    assert (first["items"][0]["note"], rest["next"]) == ("the page says otherwise", None)


def test_the_wrong_space_does_not_look_like_an_empty_store(agent):
    agent.write("k", 1)
    stranger = Agent(space="staging")
    assert "'staging'" in stranger.read("k", 404)["detail"]
    assert "'bob'" in agent.read("k", 404, subject="bob")["detail"]
    assert stranger.get("facts")["space"] == stranger.get("whoami")["space"] == "staging"
