import re

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knowledge.services import uses
from tests.support.agent import ago, ahead, on
from tests.support.queue import work

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_empty_space_says_how_to_connect(operator):
    assert "token create my-agent --space default" in operator.page()


def test_what_users_wrote_stays_text(agent, admin, operator):
    place = {"entity": MARKUP, "subject": MARKUP}
    admin.write(MARKUP, MARKUP, **place, source=MARKUP, note=MARKUP, kind="instruction")
    agent.write("answer", {MARKUP: 1}, **place, inputs=on(MARKUP, entity=MARKUP))
    admin.write(MARKUP, MARKUP * 2, **place, source=MARKUP)
    agent.write(MARKUP, MARKUP * 3, 202, **place, note=MARKUP)
    pages = [
        operator.page(),
        operator.page("facts/", q=MARKUP, **place),
        operator.page("review/"),
        operator.page("pins/"),
        operator.page("settings/sources/"),
        operator.page("subjects/"),
        operator.page("fact/", key=MARKUP, **place),
        operator.page("fact/", key="answer", **place),
        operator.page("fact/", 404, key="none", **place),
        operator.page("correct/", fact=operator.shown(MARKUP)["fact"]),
        operator.press("confirm", MARKUP, reason=MARKUP).text,
        operator.page("audit/"),
    ]
    for page in pages:
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page


def test_a_long_value_is_shown_whole(agent, operator):
    agent.write("k", "word " * 1000 + "the end")
    assert "the end" in operator.page("fact/", entity="e", key="k")
    assert "the end" in operator.page("correct/", fact=operator.shown("k")["fact"])


def test_the_list_filters_and_shows_every_subject(agent, operator):
    agent.write("new-one", 1, subject="alice")
    agent.write("old-one", 1, observed_at=ago("40d"))
    for filters, shown in [
        ({}, (True, True)),
        ({"show": "stale"}, (False, True)),
        ({"subject": "alice", "q": "", "kind": ""}, (True, False)),
    ]:
        page = operator.page("facts/", **filters)
        assert ("new-one" in page, "old-one" in page) == shown
    assert "no such field" in operator.page("facts/", 422, knd="general")


@pytest.mark.parametrize("path", ["", "facts/", "review/", "pins/", "audit/"])
def test_no_page_makes_more_queries_for_more_rows(agent, operator, path):
    def queries_with(numbers):
        for n in numbers:
            agent.write(f"fact{n}", 1)
            agent.write(f"answer{n}", 1, inputs=on(f"fact{n}"))
            agent.write(f"fact{n}", 2, 202, kind="goal")
            agent.write(f"stale{n}", 1, observed_at=ago("40d"))
            operator.post("pins/new/", {"text": f"rule {n}", "kind": "goal"})
        with CaptureQueriesContext(connection) as captured:
            operator.page(path)
        return len(captured)

    few = queries_with(range(2))
    assert queries_with(range(2, 20)) <= few


def test_the_culprit_is_shown_among_a_thousand_inputs(agent, operator):
    keys = [f"input{n}" for n in range(1000)]
    agent.batch([{"key": key, "value": "was"} for key in keys])
    agent.write("answer", 1, inputs=on(*keys))
    agent.write("input999", "is")
    page = operator.page("fact/", entity="e", key="answer")
    assert page.count('class="culprit"') == 1
    assert ">was</s> → is" in page
    assert "980 more inputs" in page
    operator.press("confirm", "answer")
    assert agent.read("answer")["verdict"] == "in"


def test_a_decision_on_a_value_that_has_moved_is_not_applied(agent, operator):
    agent.write("k", "first")
    target, seen = operator.target("k"), operator.shown("k")["seen"]
    agent.write("k", "second")
    assert "nothing was applied" in operator.press("refute", "k", 409, targets=target).text
    form = operator.correct("k", "typed", 409, seen=seen).text
    assert "second" in form
    assert agent.read("k")["value"] == "second"


def test_a_correction_keeps_text_as_text(agent, operator):
    agent.write("k", "old")
    operator.post(
        "correct/",
        operator.shown("k") | {"value": "007\r\nx", "format": "text", "kind": "general"},
    )
    assert agent.read("k")["value"] == "007\nx"
    assert (
        "valid JSON"
        in operator.post(
            "correct/",
            operator.shown("k") | {"value": "x", "format": "json", "kind": "general"},
            422,
        ).text
    )


def test_a_stuck_recheck_says_why(admin, operator, source, settings):
    settings.ALLOW_NETWORKS = []
    admin.checker("prices", url=source.url)
    admin.write("k", 1, check={"checker": "prices"})
    operator.press("recheck", "k")
    work()
    page = operator.page("fact/", entity="e", key="k")
    assert "STILLTRUE_ALLOW_NETWORKS" in page
    assert "No worker is running" in page


def test_a_folded_branch_opens_on_demand(agent, operator):
    agent.write("deep-fact", 1)
    agent.write("middle", 1, inputs=on("deep-fact"))
    agent.write("top", 1, inputs=on("middle"))
    assert "deep-fact" not in operator.page("fact/", entity="e", key="top")
    opened = operator.page("fact/", entity="e", key="top", open=operator.shown("middle")["fact"])
    assert "deep-fact" in opened


def test_the_way_to_a_culprit_fifty_levels_down_is_open_with_the_button_that_fixes_it(
    agent, operator
):
    chain = [{"key": str(n), "value": n, "inputs": on(str(n - 1))} for n in range(1, 51)]
    agent.batch([{"key": "0", "value": 0}, *chain])
    agent.act("refute", "0")
    context = operator.open("fact/", entity="e", key="50").context
    assert [line.depth for line in context["outline"].lines if line.culprit] == [50]
    remedy = context["remedy"]
    operator.press(remedy.action, remedy.reading.node.address.key)
    assert agent.read("50")["verdict"] == "in"


def test_the_time_control_shows_the_past_and_the_future_and_offers_no_decisions(
    agent, operator, clock
):
    agent.write("k", "the old one", kind="shipping.rate", observed_at=ago("2h"))
    agent.write("k", "the new one")
    past, future = (
        operator.page("fact/", entity="e", key="k", at=at) for at in (ago("1h"), ahead("4d"))
    )
    assert ("the old one" in past, "the new one" in past) == (True, False)
    assert "if nothing is rechecked" in future
    assert "it expired" in " ".join(future.split())
    assert "/decide/" not in past + future
    assert "Nothing was stored" in operator.page("fact/", entity="e", key="k", at=ago("9d"))


def test_a_facts_life_versions_readers_and_what_would_fall(agent, operator, clock):
    for age, value in [
        ("30h", "310 EUR a pallet"),
        ("6h", "310 EUR a pallet"),
        ("2h", "325 EUR a pallet"),
    ]:
        agent.write("k", value, kind="shipping.rate", observed_at=ago(age))
    agent.write("answer", 1, inputs=on("k"))
    agent.read("k")
    uses.flush()
    response = operator.open("fact/", entity="e", key="k")
    chart = response.context["chart"]
    assert [type for _, type in chart.marks] == ["confirm", "confirm", "changed"]
    assert [name for _, name in chart.thresholds] == ["stale", "expires"]
    jump = [
        round(freshness, 2) for at, freshness in chart.life.curve if at == chart.life.marks[1][0]
    ]
    assert jump == [0.5, 1]
    assert "<del>310</del><ins>325</ins> EUR a pallet" in response.text
    assert "If it fell, 1 answer would go out" in response.text
    assert [(each.name, each.reads) for each in response.context["readers"]] == [("agent", 1)]


def test_each_number_on_the_overview_leads_to_a_list_of_that_many(agent, operator, clock):
    agent.write("soon", 1, kind="shipping.rate")
    agent.write("old", 1, observed_at=ago("40d"))
    agent.write("input", 1)
    agent.batch([{"key": key, "value": 1, "inputs": on("input")} for key in ("a", "b")])
    agent.act("refute", "input")
    for key in ("soon", "soon", "old", "a"):
        agent.read(key)
    uses.flush()

    page = BeautifulSoup(operator.page(), "html.parser")
    assert page.select_one("#reads h2").text == "50% of agents' 4 reads met fresh knowledge"
    links = page.select(
        ".stat, .tally td a, .steady header a, .cause .badge, .legend .stale, .legend .out"
    )
    assert len(links) == 13
    for link in links:
        listed = BeautifulSoup(operator.client.get(link["href"]).text, "html.parser")
        assert len(listed.select("[data-row]")) == int(re.search(r"\d+", link.text)[0]), link


def test_subjects_are_offered_by_prefix(agent, operator):
    agent.batch([{"key": "k", "value": 1, "subject": f"user-{n}"} for n in range(200)])
    offered = operator.open("subjects/", subject="user-19").context["subjects"]
    assert offered == ["user-19", *(f"user-19{n}" for n in range(10))]
