from knowledge import clock as store_clock
from knowledge.services.feed import forget_old_events
from tests.support.agent import Agent, on
from tests.support.queue import deliver


def events(agent, **query):
    return agent.get("events", **query)["items"]


def types(agent, **query):
    return [event["type"] for event in events(agent, **query)]


def test_what_happens_to_a_fact(agent, admin, clock):
    agent.write("k", "first")
    agent.write("k", "first")
    assert events(agent) == []
    agent.write("k", "second")
    agent.act("refute", "k")
    agent.act("refute", "k")
    agent.act("retract", "k")
    admin.write("rule", "Be brief", kind="instruction")
    for _ in range(3):
        agent.write("rule", "Ramble", 202)
    found = events(agent)
    assert [each["type"] for each in found] == ["changed", "refuted", "retracted", "proposal"]
    assert (found[0]["key"], found[0]["by"], found[0]["summary"]) == (
        "k",
        "agent:agent",
        "e k changed.",
    )
    assert not {"first", "second", "Ramble"} & set(str(found).split("'"))


def test_a_refused_batch_leaves_no_event(agent):
    agent.write("k", 1)
    agent.batch([{"key": "k", "value": 2}, {"key": "x", "value": 1, "kind": "nope"}], 422)
    assert events(agent) == []


def test_one_cause_is_one_event_however_many_answers(agent):
    agent.write("hub", 1)
    agent.batch([{"key": f"a{n}", "value": n, "inputs": on("hub")} for n in range(2500)])
    agent.write("top", 1, inputs=on("a0"))
    agent.write("hub", 2)
    deliver()
    agent.write("hub", 1)
    deliver()
    out, back = events(agent, types="answer.out,answer.back")
    assert (out["count"], back["count"], len(out["answers"])) == (2501, 2501, 20)
    assert out["cause"] == {"subject": "", "entity": "e", "key": "hub", "reason": "changed"}
    assert out["summary"].startswith("2,501 answers are out because e hub changed: ")
    rest = agent.get(f"events/{out['id']}/answers", limit=500, cursor="2500")
    assert (len(rest["items"]), rest["next"]) == (1, None)


def test_a_quick_out_and_back_is_not_missed(agent):
    agent.write("k", 1)
    agent.write("answer", 1, inputs=on("k"))
    agent.write("k", 2)
    agent.write("k", 1)
    assert types(agent) == ["changed", "answer.out", "changed", "answer.back"]


def test_time_alone_puts_an_answer_out(agent, clock):
    agent.write("k", 1, ttl="1h")
    agent.batch([{"key": key, "value": 1, "inputs": on("k")} for key in "ab"])
    clock.advance("59m")
    assert events(agent) == []
    clock.advance("1m")
    [out] = events(agent)
    assert (out["type"], out["cause"]["reason"], out["count"]) == ("answer.out", "expired", 2)
    agent.act("confirm", "k")
    assert types(agent) == ["answer.out", "answer.back"]


def test_a_kinds_new_settings_are_a_cause_too(agent, admin, clock):
    agent.write("k", 1, kind="location")
    agent.write("answer", 1, inputs=on("k"))
    clock.advance("1h")
    admin.kind("location", fresh_for="1m")
    assert types(agent) == ["answer.out"]


def test_a_subject_hears_only_of_its_own_answers(agent, admin):
    agent.write("price", 1)
    shared = [{"entity": "e", "key": "price", "subject": ""}]
    for subject in ("u1", "u2"):
        agent.write(f"quote {subject}", 1, subject=subject, inputs=shared)
        agent.write("own", 1, subject=subject)
    agent.write("price", 2)
    agent.write("own", 2, subject="u2")

    bound = Agent(subject="u1")
    changed, out = events(bound)
    assert (changed["key"], out["count"], "u2" in str(out)) == ("price", 1, False)
    assert len(bound.get(f"events/{out['id']}/answers")["items"]) == 1
    assert types(agent) == ["changed"]
    assert [each.get("count") for each in events(admin, all_subjects=True)] == [None, 2, None]
    bound.get("events", 403, subject="u2")
    agent.get("events", 403, all_subjects=True)
    foreign = Agent(space="other", scope="admin")
    assert events(foreign) == []
    assert foreign.get(f"events/{out['id']}/answers", all_subjects=True)["items"] == []


def test_the_cursor(agent):
    agent.write("k", 0)
    start = agent.get("events", cursor="now")["next"]
    for value in range(1, 6):
        agent.write("k", value)
    seen, cursor = [], start
    while (page := agent.get("events", cursor=cursor, limit=2))["items"]:
        seen, cursor = seen + [each["id"] for each in page["items"]], page["next"]
    assert (len(seen), seen, page["next"]) == (5, sorted(set(seen)), cursor)
    for bad in ("-1", "x", "", "9" * 18, "٣"):
        agent.get("events", 422, cursor=bad)
    assert "answer.out" in agent.get("events", 422, types="answer_out")["detail"]


def test_a_reader_that_comes_too_late_is_told_so(agent, clock):
    agent.write("k", 0)
    agent.write("answer", 1, inputs=on("k"))
    early = agent.get("events")["next"]
    agent.write("k", 1)
    in_time = agent.get("events")["next"]
    clock.advance("31d")
    forget_old_events(store_clock.now())
    assert agent.get("events", cursor=early) == {"items": [], "next": in_time, "missed": True}
    assert not agent.get("events", cursor=in_time)["missed"]


def test_a_value_that_flaps_is_flagged_once(agent, operator):
    for value in "abababababab":
        agent.write("k", value)
        agent.write("counter", len(events(agent)))
    assert types(agent).count("flapping") == 1
    assert agent.read("k")["flapping"]
    assert "flapping" not in agent.read("counter")
    assert "back and forth" in operator.page("fact/", entity="e", key="k")
    for _ in range(5):
        agent.act("confirm", "k")
    assert "flapping" not in agent.read("k")
