import pytest

from knowledge.api import schemas
from tests.support.agent import ago, on, reasons
from tests.support.queue import settle


def test_the_sentence_names_the_culprit(agent, clock):
    agent.write("status.open", True, entity="Order")
    agent.write("query", "SELECT 1", inputs=on("status.open", entity="Order"))
    agent.act("refute", "status.open", entity="Order")
    clock.advance("2h")
    assert agent.read("query")["sentence"] == (
        "e query: no current value: Order status.open was refuted 2 hours ago"
    )


def test_a_stale_input_is_named_too(agent, clock):
    agent.write("rate", 9, kind="shipping.rate", observed_at=ago("30h"))
    sentence = agent.write("quote", 18, inputs=on("rate"))["sentence"]
    assert "STALE, it rests on e rate, last checked 30 hours ago" in sentence


def test_upstream_changed_clears_when_the_input_changes_back(agent):
    agent.write("k", "a")
    agent.write("answer", 1, inputs=on("k"))
    agent.write("k", "b")
    assert agent.keys(verdict="out") == ["answer"]
    agent.write("k", "a")
    assert agent.keys(verdict="in") == ["k", "answer"]


def test_a_confirmation_keeps_the_bindings_and_a_write_replaces_them(agent):
    agent.batch([{"key": key, "value": 1} for key in "ab"])
    agent.write("answer", 1, inputs=on("a"))
    agent.write("a", 2)
    assert reasons(agent.act("confirm", "answer")) == [("a", "changed")]
    assert agent.write("answer", 1, inputs=on("b"))["verdict"] == "in"
    assert agent.about("dependents", "a")["items"] == []


def test_the_past_is_judged_by_the_inputs_of_the_past(agent, clock):
    agent.batch([{"key": key, "value": 1, "observed_at": ago("9h")} for key in "ab"])
    agent.write("middle", 1, inputs=on("a"), observed_at=ago("8h"))
    agent.write("answer", 1, inputs=on("middle"), observed_at=ago("7h"))
    agent.act("refute", "a", observed_at=ago("6h"))
    agent.write("answer", 1, inputs=on("b"), observed_at=ago("2h"))
    assert reasons(agent.read("answer", at=ago("5h"))) == [("a", "refuted")]
    assert reasons(agent.read("answer")) == []


def test_an_input_that_has_moved_since_it_was_read_is_refused(agent):
    read = [{"entity": "e", "key": "k", "digest": agent.write("k", 1)["digest"]}]
    agent.write("answer", 1, inputs=read)
    agent.write("k", 2)
    assert agent.write("answer", 1, 409, inputs=read)["errors"][0]["field"] == "inputs.0.digest"


def test_a_missing_or_younger_input_is_refused(agent):
    agent.write("k", 1)
    assert agent.write("answer", 1, 422, inputs=on("k", "gone"))["errors"][0]["field"] == "inputs.1"
    assert "older" in agent.write("answer", 1, 422, inputs=on("k"), observed_at=ago("1h"))["detail"]
    assert agent.keys() == ["k"]


@pytest.mark.parametrize("rests_on", ["a", "b", "c"])
def test_a_cycle_is_refused(agent, rests_on):
    agent.write("fact", 1)
    for key, below in [("a", "fact"), ("b", "a"), ("c", "b")]:
        agent.write(key, 1, inputs=on(below))
    assert "cycle" in agent.write("a", 2, 422, inputs=on(rests_on))["detail"]
    assert agent.read("c")["verdict"] == "in"


def test_a_cycle_within_one_batch_is_refused(agent):
    links = [("a", "fact"), ("b", "a"), ("a", "b")]
    writes = [{"key": key, "value": 1, "inputs": on(below)} for key, below in links]
    assert "cycle" in agent.batch([{"key": "fact", "value": 1}, *writes], 422)["detail"]


def test_facts_and_answers_do_not_overwrite_each_other(admin):
    admin.batch([{"key": key, "value": 1} for key in ("fact", "other")])
    admin.write("answer", 1, inputs=on("fact"))
    admin.write("answer", 2, 409)
    admin.write("other", 2, 409, inputs=on("fact"))
    admin.act("pin", "answer", 409)
    admin.write("pinned answer", 1, 422, inputs=on("fact"), kind="instruction")


def test_depth_is_not_limited_by_the_call_stack(agent):
    chain = [{"key": str(n), "value": n, "inputs": on(str(n - 1))} for n in range(1, 1500)]
    agent.batch([{"key": "0", "value": 0}, *chain])
    agent.act("refute", "0")
    [culprit] = agent.read("1499")["because"]
    assert (culprit["key"], len(culprit["path"])) == ("0", 1500)
    assert not agent.about("tree", "1499", depth=3)["complete"]


def test_replies_about_a_long_chain_that_is_all_out_stay_bounded(agent, clock):
    chain = [
        {"key": str(n), "value": n, "inputs": on(str(n - 1)), "ttl": "1s"} for n in range(1, 400)
    ]
    agent.batch([{"key": "0", "value": 0}, *chain])
    clock.advance("1s")
    view = agent.read("399")
    assert (len(view["because"]), view["because_omitted"]) == (200, 199)
    assert view["sentence"].endswith("and 396 more")
    page = agent.get("facts", limit=500)
    assert len(page["items"]) < 100
    assert agent.keys(cursor=page["next"])[0] == str(len(page["items"]))


def test_a_backdated_cycle_is_refused(agent, clock):
    agent.write("fact", 1, observed_at=ago("9h"))
    for key, below, age in [("x", "fact", "8h"), ("y", "x", "7h"), ("x", "fact", "1h")]:
        agent.write(key, 1, inputs=on(below), observed_at=ago(age))
    assert "cycle" in agent.write("x", 1, 422, inputs=on("y"), observed_at=ago("5h"))["detail"]


def test_a_retry_of_a_saved_answer_succeeds_after_its_input_has_moved(agent, clock):
    read = [{"entity": "e", "key": "k", "digest": agent.write("k", 1)["digest"]}]
    for value in (2, 3):
        agent.write("answer", 1, inputs=read, observed_at="2026-03-01T00:00:00Z")
        clock.advance("1s")
        agent.write("k", value)


def test_a_much_used_input_settles_in_the_background_while_reads_stay_exact(agent):
    answers = [{"key": str(n), "value": n, "inputs": on("k")} for n in range(1200)]
    agent.batch([{"key": "k", "value": 1}, *answers])
    agent.write("k", 2)
    assert reasons(agent.read("1199")) == [("k", "changed")]
    assert agent.get("facts")["settling"]
    assert agent.keys(verdict="in") == ["k"]
    settle(agent.space)
    page = agent.get("facts", verdict="out", limit=500)
    assert (page["settling"], len(page["items"])) == (False, 500)


def test_the_tree_and_the_dependents(agent):
    agent.write("k", 1)
    agent.write("left", 1, inputs=on("k"))
    agent.write("top", 1, inputs=on("left", "k"))
    agent.write("k", 2)
    tree = agent.about("tree", "top")
    schemas.Tree.model_validate(tree)
    edges = {n["key"]: [(e["key"], e["changed"]) for e in n["inputs"]] for n in tree["nodes"]}
    assert edges == {"top": [("left", False), ("k", True)], "left": [("k", True)], "k": []}
    assert reasons(tree["nodes"][0]) == [("k", "changed")]

    first = agent.about("dependents", "k", limit=1)
    second = agent.about("dependents", "k", cursor=first["next"])
    assert [item["key"] for item in first["items"] + second["items"]] == ["left", "top"]
