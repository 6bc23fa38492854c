import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.agent import ago, on
from tests.support.queue import work

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_empty_space_says_how_to_connect(operator):
    assert "token create my-agent --space default" in operator.page()


def test_what_users_wrote_stays_text(agent, admin, operator):
    place = {"entity": MARKUP, "subject": MARKUP}
    admin.write(MARKUP, MARKUP, **place, source=MARKUP, note=MARKUP, kind="instruction")
    agent.write("answer", {MARKUP: 1}, **place, inputs=on(MARKUP, entity=MARKUP))
    admin.write(MARKUP, MARKUP * 2, **place)
    agent.write(MARKUP, MARKUP * 3, 202, **place, note=MARKUP)
    pages = [
        operator.page(),
        operator.page("facts/", q=MARKUP, **place),
        operator.page("review/"),
        operator.page("fact/", key=MARKUP, **place),
        operator.page("fact/", key="answer", **place),
        operator.page("fact/", 404, key="none", **place),
        operator.page("fact/correct/", fact=operator.shown(MARKUP)["fact"]),
        operator.press("confirm", MARKUP).text,
    ]
    for page in pages:
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page


def test_a_long_value_is_shown_whole(agent, operator):
    agent.write("k", "word " * 1000 + "the end")
    assert "the end" in operator.page("fact/", entity="e", key="k")
    assert "the end" in operator.page("fact/correct/", fact=operator.shown("k")["fact"])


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


@pytest.mark.parametrize("path", ["", "facts/", "review/"])
def test_no_page_makes_more_queries_for_more_rows(agent, operator, path):
    def queries_with(numbers):
        for n in numbers:
            agent.write(f"fact{n}", 1)
            agent.write(f"answer{n}", 1, inputs=on(f"fact{n}"))
            agent.write(f"fact{n}", 2, 202, kind="goal")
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
    assert "<s>was</s> → is" in page
    assert "960 inputs not shown" in page
    operator.press("rebind", "answer")
    assert agent.read("answer")["verdict"] == "in"


def test_a_decision_on_a_value_that_has_moved_is_not_applied(agent, operator):
    seen = agent.write("k", "first")["digest"]
    agent.write("k", "second")
    assert "nothing was applied" in operator.press("refute", "k", 409, digest=seen).text
    form = operator.correct("k", "typed", 409, digest=seen).text
    assert "typed" in form
    assert "second" in form
    assert agent.read("k")["value"] == "second"


def test_a_correction_keeps_text_as_text(agent, operator):
    agent.write("k", "old")
    operator.post(
        "fact/correct/",
        operator.shown("k") | {"value": "007\r\nx", "format": "text", "kind": "general"},
    )
    assert agent.read("k")["value"] == "007\nx"
    assert (
        "valid JSON"
        in operator.post(
            "fact/correct/",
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
