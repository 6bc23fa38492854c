"""Lists, searches and the dispatcher read no whole table. SQLite plans alike at any size."""

import re
from contextlib import contextmanager
from functools import partial
from itertools import product

import pytest
from django.db import connection

from checkers.dispatcher import Dispatcher
from knowledge import sql
from knowledge.clock import now
from knowledge.reads import sieves
from knowledge.search import by_words
from tests.support.agent import Agent, ago, on

LARGE = "fact|posting|observation|dependency|operation|use|event"
FILTERS = [
    *[{}, {"entity": "e"}, {"within": "e"}, {"kind": "general"}, {"type": "answer"}],
    *[{"pinned": "true"}, {"to_recompute": "true"}, {"subject": "ann"}],
]


@contextmanager
def by_index():
    """On PostgreSQL, whose plans depend on the size, the work is only run."""
    asked, steps = [], []

    def note(execute, query, params, many, context):
        if not many and re.match(r"\s*(SELECT|WITH|UPDATE|DELETE)", query):
            asked.append((query, params))
        return execute(query, params, many, context)

    with connection.execute_wrapper(note):
        yield steps
    assert asked
    for query, params in asked if sql.on_sqlite() else []:
        aliases = re.findall(rf'"knowledge_(?:{LARGE})" (U\d)', query)
        names = "|".join([f"knowledge_(?:{LARGE})", *aliases])
        for *_, step in sql.rows(f"EXPLAIN QUERY PLAN {query}", params):
            assert not re.search(rf"ANY\(|^SCAN ({names})\b", step), query
            steps.append(step)


@pytest.fixture
def space(admin, clock):
    admin.write("old", "oak tree", observed_at=ago("40d"))
    admin.write("new", "oak table")
    admin.write("hers", "oak desk", subject="ann", observed_at=ago("40d"))
    admin.write("answer", "oak", inputs=on("new"))
    Agent(space="other").write("foreign", "oak", observed_at=ago("40d"))


@pytest.mark.parametrize("few", [0, 5000])
def test_lists_and_searches_use_an_index(space, admin, operator, monkeypatch, few):
    monkeypatch.setattr(sieves, "FEW", few)
    with by_index():
        for one, words in product(FILTERS, [{}, {"q": "oak"}]):
            admin.get("facts", **one, **words)
            operator.open("facts/", **one, **words)
            operator.open("facts/", show="stale", **one, **words)
        found = admin.keys(q="oak", state="stale", all_subjects="true")
    assert sorted(found) == ["hers", "old"]


@pytest.mark.parametrize(
    ("narrowing", "wanted"),
    [({"show": "stale"}, "stale"), ({"show": "out"}, "out"), ({"only": "expiring"}, "brief")],
)
def test_many_old_matches_are_reached_without_reading_the_newer_rows(
    agent, operator, clock, monkeypatch, narrowing, wanted
):
    monkeypatch.setattr(sieves, "FIRST_STRETCH", 1)
    shapes = {
        "stale": {"observed_at": ago("40d")},
        "out": {"observed_at": ago("2d"), "ttl": "1d"},
        "brief": {"ttl": "1d"},
        "new": {},
    }
    agent.batch(
        {"key": f"{name}{n}", "value": 1, **shape}
        for name, shape in shapes.items()
        for n in range(40)
    )
    with by_index() as steps:
        found = operator.open("facts/", **narrowing).context["readings"]
    assert [each.node.address.key for each in found] == [f"{wanted}{n}" for n in range(40)][::-1]
    skims = [step for step in steps if "COVERING INDEX facts_by_space (space_id=? AND id>?" in step]
    assert skims or not sql.on_sqlite()


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_page_far_down_a_list_takes_no_more_work(agent, clock, monkeypatch, newest_first):
    if not sql.on_sqlite():
        pytest.skip("It counts the steps of SQLite's virtual machine.")
    monkeypatch.setattr(sieves, "FIRST_STRETCH", 1)
    agent.batch(
        {"key": str(n), "value": 1, "observed_at": ago("1d" if n % 20 else "40d")}
        for n in range(1000)
    )
    stale = [sieves.by_state("stale", now()), sieves.Sieve.ordered()]
    first_ids = partial(sieves.first_ids, agent.space.pk, stale, newest_first=newest_first)
    ids = first_ids(None, 50)

    def work_after(place):
        first_ids(ids[place], 1)  # Compiling a statement counts as steps too.
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        found = first_ids(ids[place], 1)
        connection.connection.set_progress_handler(None, 1)
        assert found == [ids[place + 1]]
        return len(steps)

    assert work_after(45) < 1.5 * work_after(2)


@pytest.mark.parametrize("fetched", [0, 5000])
def test_a_word_narrows_the_queue_however_common_it_is(space, operator, monkeypatch, fetched):
    monkeypatch.setattr(by_words, "FETCHED_A_WORD", fetched)
    with by_index():
        assert sorted(operator.queue(q="oak")) == [("hers", "stale"), ("old", "stale")]
        assert operator.queue(q="oak tre") == [("old", "stale")]
        assert operator.queue(q="ree") == operator.queue(q="table") == []


def test_the_other_pages_use_an_index(space, operator):
    with by_index():
        for path in ["", "pins/", "audit/", "imports/", "checkers/", "settings/sources/"]:
            operator.open(path)


def test_bringing_an_answer_back_uses_an_index(space, admin):
    admin.write("new", "ash table")
    with by_index():
        admin.write("new", "oak table")
    assert admin.get("events")["items"][-1]["type"] == "answer.back"


def test_looking_for_work_uses_an_index(space, monkeypatch):
    monkeypatch.setattr("checkers.dispatcher._send", lambda *_: None)
    with by_index():
        Dispatcher().tick()


def test_a_page_of_history_reads_little_of_a_long_one(admin, operator):
    if sql.on_sqlite():
        pytest.skip("It counts the rows that PostgreSQL reads.")
    admin.batch({"key": str(n), "value": n} for n in range(2000))
    for n in range(10):
        operator.press("confirm", str(n))
    sql.execute("ANALYZE knowledge_observation, knowledge_operation")
    admin.batch(
        {"key": "long", "value": n % 7, "observed_at": ago(f"{n}m")} for n in range(1, 2000)
    )
    read = """
        SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
        WHERE relname = 'knowledge_observation'
    """
    [(before,)] = sql.rows(read)
    assert len(admin.about("history", "long")["items"]) == 20
    [(after,)] = sql.rows(read)
    assert 20 <= after - before < 100
