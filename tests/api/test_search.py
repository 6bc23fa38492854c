import pytest

from knowledge.models import Posting
from knowledge.search import by_words
from tests.support.agent import Agent, ago


@pytest.mark.parametrize(
    ("value", "query"),
    [
        ("She runs marathons", "running marathon"),
        ("Crème brûlée", "CREME brulee"),
        ("Straße in Łódź", "lodz"),
        ("Tromsø", "tromso"),
        ("她对花生过敏", "她对什么过敏?"),
        ("東京に住んでいます", "東京"),
        ("猫が好き", "猫"),
        ("ｺｰﾋｰ", "コーヒー"),
        ("서울에 살아요", "서울"),
        ("ana@example.com", "ana@example.com"),
        ("Uses C++ and node.js", 'node.js "AND" (c++) -* \\ \' % _ NEAR/2 : ^'),
        ({"deep": [{"port": 5432}]}, "5432"),
        ("Loves 🍕", "🍕"),
        ("The Who", "the who"),
        ("x" * 5000, "x" * 1000),
        ("Allergic to peanuts", "What is she allergic to?"),
        ("Allergic to peanuts", "any allergies?"),
        ({"favoriteColor": "teal"}, "favorite color"),
        ({"favoriteColor": "teal"}, "favoriteColor"),
        ("Her husband is Will", "Tell me about Will"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_it_is_found(agent, value, query):
    agent.write("other", "Nothing to see")
    agent.write("k", value)
    assert agent.keys(q=query) == ["k"]


@pytest.mark.parametrize("query", ["?!", "%", "the zebra", "cat", "java", "why not zebra?"])
def test_it_has_no_bearing(agent, query):
    agent.write("k", "The category is 100% JavaScript, and not more")
    assert agent.keys(q=query) == []


def test_the_best_match_is_first(agent):
    agent.write("both", "pallet rate")
    agent.write("rare", "pallet size")
    agent.write("long", "pallet " + " ".join(f"w{n}" for n in range(500)))
    agent.batch([{"key": f"usual{n}", "value": "rate"} for n in range(3)])
    agent.batch([{"key": f"filler{n}", "value": n} for n in range(20)])
    assert agent.keys(q="pallet rate")[:2] == ["both", "rare"]
    assert agent.keys(q="pallet")[-1] == "long"


def test_a_very_common_word_selects_none_while_there_is_a_rarer_one(agent):
    agent.batch([{"key": f"k{n}", "value": f"customer number {n}"} for n in range(20)])
    agent.write("refund", "customer wants money back")
    assert agent.keys(q="customer refund") == ["refund"]
    assert len(agent.keys(q="tell me about a customer")) == 21


def test_a_topic_of_a_few_notes_is_not_a_very_common_word(agent):
    allergies = [f"Allergic to {what}" for what in ("peanuts", "eggs", "milk", "soy")]
    others = ["Cooks dinner on Sundays", "Lives in Porto", "Is a nurse", "Has a dog", "Runs"]
    agent.post("batch", {"writes": [{"text": text} for text in allergies + others]})
    assert len(agent.keys(q="I'm making dinner. What is she allergic to?")) == 5


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [("US shipping rate", "US", "EU"), ("the rate of plan A", "plan A", "plan B")],
)
def test_a_small_word_in_capitals_is_a_name(agent, query, wanted, other):
    for entity in (wanted, other):
        agent.write("shipping_rate", 1, entity=entity)
    assert agent.get("facts", q=query)["items"][0]["entity"] == wanted


def test_it_never_crosses_a_space_or_a_subject(agent, admin):
    for subject in ("", "ana", "ana2", "%"):
        agent.write(f"of {subject}", "vegan", subject=subject)
    Agent(space="other").write("foreign", "vegan")
    assert agent.keys(q="vegan") == ["of "]
    assert sorted(Agent(subject="ana").keys(q="vegan")) == ["of ", "of ana"]
    assert len(admin.keys(q="vegan", all_subjects=True)) == 4


def test_a_replaced_note_is_not_found(agent):
    old = agent.post("facts", {"text": "We use npm"})
    agent.post("facts", {"text": "We use pnpm", "replaces": {"entity": "notes", "key": old["key"]}})
    assert [each["value"] for each in agent.get("facts", q="what do we use")["items"]] == [
        "We use pnpm"
    ]
    assert agent.keys(q="npm", verdict="out") == [old["key"]]


def test_a_forgotten_note_keeps_no_other_from_being_found(agent):
    old = agent.post("facts", {"text": "We use npm"})
    agent.act("retract", old["key"], entity="notes")
    tools = ("pnpm", "Vite", "React", "Jest")
    agent.post("batch", {"writes": [{"text": f"We use {tool}"} for tool in tools]})
    assert len(agent.keys(q="do we use npm?")) == 4
    assert "pnpm" in agent.post("context", {"query": "do we use npm?"})["text"]


def test_the_index_follows_late_writes_and_undo(agent, operator):
    agent.write("k", "Dallas")
    agent.write("k", "Austin", observed_at=ago("1d"))
    operator.undo(operator.correct("k", "Boston"))
    assert set(Posting.objects.values_list("term", flat=True)) == {"e", "k", "dalla"}


@pytest.fixture
def few_ranked(monkeypatch):
    monkeypatch.setattr(by_words, "RANKED_A_TERM", 10)


def test_paging_reaches_every_match_once(agent, admin, few_ranked):
    agent.batch([{"key": str(n), "value": "amber", "subject": "ab"[n % 2]} for n in range(45)])
    for whose, total in [({"subject": "a"}, 23), ({"all_subjects": True}, 45)]:
        seen, paging = [], {}
        while paging is not None:
            page = admin.get("facts", q="amber", limit=7, **whose, **paging)
            seen += [each["key"] for each in page["items"]]
            paging = page["next"] and {"cursor": page["next"]}
        assert (len(seen), len(set(seen))) == (total, total)


def test_an_old_fact_is_found_by_frequent_words_together_or_by_a_filter(agent, few_ranked):
    agent.write("old", "amber birch", entity="first")
    agent.batch([{"key": str(n), "value": ("amber", "birch")[n % 2]} for n in range(40)])
    assert agent.keys(q="amber birch")[0] == "old"
    assert agent.keys(q="amber", entity="first") == ["old"]


def test_an_old_fact_is_found_by_more_frequent_words_than_are_sifted_by(agent, few_ranked):
    words = [f"w{n}" for n in range(3 * by_words.SIFTED_BY)]
    agent.write("old", " ".join(words))
    agent.batch([{"key": f"k{n}", "value": word} for n, word in enumerate(words * 11)])
    assert agent.keys(q=" ".join(words))[0] == "old"


def test_a_guess_at_a_hidden_value_changes_no_result(admin, clock):
    admin.kind("dose", fresh_for="1h", expire_after="1h", strict=True)
    admin.batch([{"key": f"k{n}", "value": "patient"} for n in range(9)])
    admin.write("drug", "warfarin", kind="dose", observed_at=ago("2h"))
    for others in ("patient", "drug", "e"):
        assert admin.keys(q=f"{others} warfarin") == admin.keys(q=f"{others} heparin") != []


def test_a_crowd_of_hidden_values_keeps_no_older_fact_from_being_found(admin, few_ranked):
    admin.kind("dose", fresh_for="1h", expire_after="1h", strict=True)
    admin.write("leaflet", "warfarin thins the blood")
    hidden = {"value": "warfarin", "kind": "dose", "observed_at": ago("2h")}
    admin.batch([{"key": str(n), **hidden} for n in range(25)])
    assert admin.keys(q="warfarin") == ["leaflet"]
    assert "thins" in admin.post("context", {"query": "warfarin"})["text"]


def test_an_operator_may_stop_half_way_through_a_word(agent, operator):
    agent.write("k", "Headquarters in Münster", observed_at=ago("40d"))
    agent.write("other", "Münster", observed_at=ago("40d"))
    assert [
        each.node.address.key for each in operator.open("facts/", q="headq").context["readings"]
    ] == ["k"]
    assert operator.queue(q="mun headq") == [("k", "stale")]
