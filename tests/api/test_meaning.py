"""With the real model, which the first run downloads."""

import os

import pytest
from django.core.exceptions import ImproperlyConfigured

from knowledge.search import by_meaning, embedding
from knowledge.search.encoder import encoder
from tests.support.agent import Agent, ago

NOTES = [
    "Allergic to peanuts",
    "Lives in Porto",
    "Works as a nurse on night shifts",
    "Has two dogs and a parrot",
    "The deploy pipeline runs on Fridays",
    "Prefers window seats on flights",
]


@pytest.fixture(autouse=True)
def model(settings):
    settings.MEANING_MODEL = "Xenova/all-MiniLM-L6-v2"
    by_meaning.sketches.cache_clear()
    try:
        encoder()
    except ImproperlyConfigured as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def embed():
    while embedding.has_work():
        embedding.embed_some()


def found(agent, query, **filters):
    return [each.get("value") for each in agent.get("facts", q=query, **filters)["items"]]


@pytest.fixture
def notes(agent):
    agent.post("batch", {"writes": [{"text": text} for text in NOTES]})
    embed()


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what can't she eat?", 0),
        ("what is her job?", 2),
        ("any pets?", 3),
        ("airplane seating", 5),
    ],
)
def test_it_finds_what_shares_no_word(agent, notes, query, first):
    assert found(agent, query)[0] == NOTES[first]
    assert NOTES[first] in agent.post("context", {"query": query})["text"]


def test_what_has_no_bearing_is_still_left_out(agent, notes):
    assert found(agent, "quarterly tax return") == []
    assert found(agent, "peanuts") == NOTES[:1]


def test_a_write_does_not_wait_and_an_old_version_is_not_found_meanwhile(agent):
    agent.write("k", "Has two dogs and a parrot")
    assert (found(agent, "pets"), len(found(agent, "parrot"))) == ([], 1)
    embed()
    assert len(found(agent, "pets")) == 1
    agent.write("k", "Drives a red bus")
    assert found(agent, "pets") == []
    embed()
    assert (found(agent, "pets"), len(found(agent, "vehicle"))) == ([], 1)


def test_it_keeps_to_the_space_the_subject_and_what_is_not_hidden(admin, clock):
    admin.kind("dose", fresh_for="1h", expire_after="1h", strict=True)
    admin.write("k", NOTES[3], kind="dose", observed_at=ago("2h"))
    admin.write("k", NOTES[3], subject="u1")
    Agent(space="other").write("k", NOTES[3])
    embed()
    assert (found(admin, "pets"), found(admin, "pets", subject="u1")) == ([], [NOTES[3]])
    assert found(admin, "pets", subject="u1", kind="goal") == []


def test_a_forgotten_note_does_not_set_the_bar_for_the_rest(agent, notes):
    old = agent.post("facts", {"text": "Has no pets"})
    embed()
    agent.act("retract", old["key"], entity="notes")
    assert found(agent, "no pets?")[0] == NOTES[3]


def test_the_shortlist_holds_the_nearest_of_many(agent, notes):
    agent.batch([{"key": f"invoice {n}", "value": f"{n * 37} EUR, paid"} for n in range(400)])
    embed()
    assert found(agent, "any pets?")[0] == NOTES[3]


def test_a_folder_that_holds_no_model_is_refused(settings, tmp_path):
    settings.MEANING_MODEL = str(tmp_path)
    with pytest.raises(ImproperlyConfigured, match="STILLTRUE_MEANING"):
        encoder.__wrapped__()
