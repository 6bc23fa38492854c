import json

import pytest
from django.test import Client

from knowledge.accounts.models import Token
from tests.support.agent import Agent, on

READS = ["lookup", "history", "tree", "dependents"]


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Basic abc", "Bearer st_0", "Bearer \x00", "Bearer é"]
)
def test_a_bad_token_is_refused(store, header):
    response = Client().get("/api/v1/facts", headers={"Authorization": header})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert response["Content-Type"] == "application/problem+json"


def test_a_token_is_stored_hashed_and_can_be_revoked(agent, admin):
    assert agent.token[-64:] not in json.dumps(list(Token.objects.values()))
    forged = {"Authorization": f"Bearer {agent.token[:-64]}{'0' * 64}"}
    agent.call("GET", "facts", headers=forged, expect=401)
    admin.call("DELETE", f"tokens/{agent.token[:15]}")
    assert "revoked" in agent.get("facts", 401)["detail"]


@pytest.mark.parametrize(
    ("scope", "allowed"), [("read", 1), ("write", 3), ("pin", 5), ("admin", 8)]
)
def test_each_scope_includes_those_before_it(agent, scope, allowed):
    agent.write("k", 1)
    caller = Agent(scope)
    attempts = [
        caller.read("k", None),
        caller.write("k", 1, None),
        caller.act("confirm", "k", None),
        caller.act("pin", "k", None),
        caller.act("unpin", "k", None),
        caller.kind("mine", None, fresh_for="1h"),
        caller.checker("mine", None, url="https://example.com/"),
        caller.get("facts", None, all_subjects=True),
    ]
    assert [each.status_code for each in attempts] == [200] * allowed + [403] * (8 - allowed)


@pytest.mark.parametrize(("one", "other"), [("acme", "acme-corp"), ("john_doe", "john-doe")])
def test_spaces_do_not_match_by_prefix_or_pattern(store, one, other):
    Agent(space=other).write("k", 1)
    stranger = Agent("admin", space=one)
    assert stranger.keys(all_subjects=True) == []
    for topic in READS:
        stranger.about(topic, "k", 404)
    stranger.write("answer", 1, 422, inputs=on("k"))


@pytest.mark.parametrize("name", ["acme", "acme_corp", "%", "ACME-CORP", "acme-corp "])
def test_subjects_and_entities_are_compared_whole(agent, name):
    agent.write("private", 1, subject="acme-corp")
    agent.write("shared", 1, entity="acme-corp")
    assert agent.keys(subject=name) == ["shared"]
    assert agent.keys(entity=name) == []


@pytest.fixture
def people(admin):
    admin.write("price", 10)
    for name in ("alice", "bob"):
        admin.write("diet", f"{name} is vegan", subject=name)
        inputs = [{"entity": "e", "key": "price", "subject": ""}, *on("diet")]
        admin.write(f"offer for {name}", 1, subject=name, inputs=inputs)


def test_forgetting_the_subject_leaks_nothing(agent, admin, people):
    assert agent.keys() == ["price"]
    assert agent.keys(q="vegan") == []
    assert agent.about("dependents", "price")["items"] == []
    agent.read("diet", 404)
    assert agent.keys(subject="alice") == ["price", "diet", "offer for alice"]
    assert len(admin.keys(all_subjects=True)) == 5
    assert len(admin.about("dependents", "price", all_subjects=True)["items"]) == 2


def test_a_bound_token_reaches_no_other_subject_and_only_reads_the_shared_one(people):
    alice = Agent("admin", subject="alice")
    assert alice.read("diet")["value"] == "alice is vegan"
    assert alice.read("price", subject="")["value"] == 10
    assert alice.keys() == ["price", "diet", "offer for alice"]
    dependents = alice.about("dependents", "price", subject="")["items"]
    assert [item["key"] for item in dependents] == ["offer for alice"]

    for topic in READS:
        alice.about(topic, "diet", 403, subject="bob")
    alice.about("dependents", "price", 403, subject="", for_subject="bob")
    alice.get("facts", 403, subject="bob")
    alice.get("facts", 403, all_subjects=True)
    alice.kind("general", 403, fresh_for="1s")
    for subject, key in [("bob", "diet"), ("", "price")]:
        alice.write(key, 0, 403, subject=subject)
        alice.write("mine", 0, 403, replaces={"entity": "e", "key": key, "subject": subject})
        for action in ("confirm", "refute", "retract", "pin", "recheck"):
            alice.act(action, key, 403, subject=subject)
    alice.write("mine", 0, 403, inputs=[{"entity": "e", "key": "diet", "subject": "bob"}])


@pytest.mark.parametrize("subject", ["", "bob"])
def test_an_answer_rests_on_no_other_subject(agent, people, subject):
    inputs = [{"entity": "e", "key": "diet", "subject": "alice"}]
    agent.write("answer", 1, 422, subject=subject, inputs=inputs)


def test_a_shared_input_must_say_so(agent, people):
    refused = agent.write("answer", 1, 422, subject="alice", inputs=on("price"))
    assert '"subject": ""' in refused["detail"]
