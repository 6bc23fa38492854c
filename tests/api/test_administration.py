import json

import pytest

from knowledge.api import administration, reviewing
from tests.support.agent import Agent, ago, on


def decision(action, *items):
    return {"action": action, "targets": [{"item": i["item"], "seen": i["seen"]} for i in items]}


def test_the_queue_is_read_previewed_decided_audited_and_undone(admin):
    admin.write("k", "old", kind="location", observed_at=ago("1d"), subject="alice")
    admin.write("answer", 1, inputs=on("k"), subject="alice")
    queue = admin.get("review")
    reviewing.Queue.model_validate(queue)
    [item] = queue["items"]
    assert (item["why"], item["answers"], item["fact"]["value"]) == ("out", 1, "old")

    previewed = admin.post("review/preview", decision("confirm", item))
    assert {"of": "answers", "would": "come back", "count": 1} in previewed["effects"]
    decided = admin.post("review/decide", decision("confirm", item) | {"reason": "rang them"})
    admin.post("review/decide", decision("refute", item), 409)
    assert admin.get("review")["total"] == 0

    log = admin.get("audit", subject="alice")
    reviewing.AuditLog.model_validate(log)
    [entry] = log["items"]
    assert (entry["actor"], entry["reason"]) == ("operator:token admin", "rang them")
    assert entry["changes"][0]["before"] == {
        "kind": "location",
        "condition": "expired",
        "value": "old",
    }
    assert entry["changes"][0]["after"]["condition"] == "fresh"
    assert admin.get("audit", subject="bob")["items"] == []

    admin.post("undo", {"operation": decided["operation"]})
    assert admin.get("review")["total"] == 1
    assert [each["undone"] for each in admin.get("audit")["items"]] == [False, True]


def test_proposals_are_listed_and_decided(agent, admin):
    admin.write("rule", "French", kind="instruction")
    for language in ("German", "Dutch"):
        agent.write("rule", language, 202)
    german, dutch = admin.get("proposals")["items"]
    assert (german["fact"]["value"], german["proposed"]["value"]) == ("French", "German")
    result = admin.post("review/decide", decision("accept", german, dutch))
    assert (result["applied"], list(result["left"])) == ([german["item"]], [dutch["item"]])
    admin.post("review/decide", decision("reject", dutch))
    assert (agent.read("rule")["value"], admin.get("proposals")["items"]) == ("German", [])


def test_a_kind_is_previewed(admin):
    admin.write("k", 1, observed_at=ago("2h"))
    previewed = admin.post("kinds/general/preview", {"fresh_for": "1h"})
    assert previewed["effects"] == [{"of": "facts", "would": "turn stale", "count": 1}]
    assert admin.read("k")["state"] == "fresh"


def test_tokens_and_spaces(admin):
    issued = admin.post("tokens", {"name": "bot", "scope": "read", "subject": "alice"})
    administration.Issued.model_validate(issued)
    [listed] = admin.get("tokens", subject="alice")["items"]
    assert listed | {"token": issued["token"]} == issued
    assert admin.call("DELETE", f"tokens/{issued['prefix']}")["ends_at"]

    created = admin.post("spaces", {"name": "staging"})
    theirs = {"Authorization": f"Bearer {created['token']}"}
    assert admin.call("GET", "spaces", headers=theirs)["items"] == [{"name": "staging"}]
    assert admin.get("spaces")["items"] == [{"name": "default"}]
    admin.post("spaces", {"name": "staging"}, 409)


@pytest.mark.parametrize("token", [{"scope": "pin"}, {"scope": "admin", "subject": "alice"}])
def test_these_routes_need_an_unbound_admin(store, token):
    caller = Agent(**token)
    for path in ("review", "proposals", "audit", "tokens"):
        caller.get(path, 403)
    verdict = decision("confirm", {"item": "fact:1", "seen": "x"})
    for path, body in [
        ("review/decide", verdict),
        ("review/preview", verdict),
        ("undo", {"operation": 1}),
        ("tokens", {"name": "mine", "scope": "admin"}),
        ("spaces", {"name": "mine"}),
        ("kinds/general/preview", {"fresh_for": "1h"}),
    ]:
        caller.post(path, body, 403)
    caller.call("DELETE", f"tokens/{caller.token[:15]}", expect=403)


def test_an_expired_strict_value_is_hidden_from_an_admin_token_too(admin, operator, clock):
    admin.kind("dose", fresh_for="1h", strict=True)
    digest = admin.write("k", "warfarin", kind="dose")["digest"]
    operator.press("refute", "k", reason="not warfarin")
    admin.write("k", "warfarin", 202)
    clock.advance("5h")
    replies = json.dumps([admin.get(path) for path in ("review", "proposals", "audit")])
    assert "warfarin" not in replies
    assert digest not in replies
    assert (admin.get("review")["total"], admin.get("review", q="warfarin")["total"]) == (1, 0)
