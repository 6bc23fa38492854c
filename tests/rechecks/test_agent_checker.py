import pytest

from knowledge.services.waiting import Patience
from tests.support.agent import Agent, ago, on, reasons
from tests.support.queue import work


@pytest.fixture
def asked(admin, clock):
    admin.checker("asking", type="agent", instructions="Ring the shop.")
    admin.kind("hours", fresh_for="1h", expire_after="9h", checker="asking")

    def write(key, value="9 to 5", age="2h", **fields):
        admin.write(key, value, kind="hours", observed_at=ago(age), **fields)

    return write


def claim(agent, expect=200, **fields):
    reply = agent.post("rechecks/claim", fields, expect)
    return reply.get("items", reply)


def report(agent, job, result, expect=200, **fields):
    return agent.post(
        "rechecks/report", {"lease": job["lease"], "result": result, **fields}, expect
    )


@pytest.mark.parametrize(
    ("result", "fields", "outcome", "value"),
    [
        ("confirmed", {}, "confirmed", "9 to 5"),
        ("value", {"value": "9 to 6"}, "changed", "9 to 6"),
        ("value", {"value": None}, "changed", None),
        ("refuted", {"note": "It has closed."}, "refuted", "missing"),
        ("error", {"note": "Nobody answered."}, "failed", "9 to 5"),
    ],
)
def test_each_way_that_a_job_ends(asked, agent, result, fields, outcome, value):
    asked("k")
    work()
    [job] = claim(agent)
    assert (job["key"], job["value"], job["instructions"]) == ("k", "9 to 5", "Ring the shop.")
    view = report(agent, job, result, **fields)
    assert (view["outcome"], view.get("value", "missing")) == (outcome, value)
    assert view["stamp"]["n"] == (1 if result == "error" else 2)
    assert claim(agent) == []
    assert "lease is over" in report(agent, job, result, 409, **fields)["detail"]


def test_a_lease_is_one_agents_until_it_runs_out(asked, agent, clock):
    asked("k")
    other = Agent(name="other")
    [first] = claim(agent)
    assert claim(other) == []
    clock.advance("6m")
    [second] = claim(other)
    report(agent, first, "refuted", 409)
    assert report(other, second, "confirmed")["source"] == "checker:other"


def test_an_abandoned_job_goes_behind_the_others(asked, agent, clock):
    asked("hard", age="3h")
    asked("easy")
    assert claim(agent)[0]["key"] == "hard"
    clock.advance("6m")
    assert claim(agent)[0]["key"] == "easy"


def test_a_report_is_dated_to_its_claim(asked, agent, clock):
    asked("k")
    [job] = claim(agent)
    clock.advance("3m")
    assert report(agent, job, "confirmed")["age_seconds"] == 180


def test_a_report_on_a_value_that_has_moved_is_refused(asked, agent, clock):
    asked("k")
    [job] = claim(agent)
    clock.advance("1s")
    agent.write("k", "newer")
    assert "changed while" in report(agent, job, "refuted", 409)["detail"]
    assert agent.read("k")["value"] == "newer"


def test_an_agent_recomputes_an_answer_from_the_inputs_that_it_was_given(asked, agent):
    agent.write("a", 1)
    agent.write("double", 2, inputs=on("a"), check={"checker": "asking", "args": {"times": 2}})
    agent.write("a", 5)
    [job] = claim(agent)
    assert (job["args"], [each["value"] for each in job["inputs"]]) == ({"times": 2}, [5])
    agent.write("a", 6)
    report(agent, job, "value", 409, value=10)
    assert reasons(agent.read("double")) == [("a", "changed")]
    [job] = claim(agent)
    assert report(agent, job, "value", value=12)["verdict"] == "in"


def test_jobs_stay_within_their_subject_and_space(asked, admin, agent):
    for subject in ("", "u1", "u2"):
        asked(f"of {subject}", subject=subject)
    bound, foreign = Agent(subject="u1"), Agent(space="other")
    claim(bound, 403, subject="u2")
    assert [job["key"] for job in claim(bound, limit=9)] == ["of u1"]
    assert [job["key"] for job in claim(agent, limit=9)] == ["of "]
    assert claim(foreign) == []
    [job] = claim(admin, all_subjects=True, limit=9)
    report(bound, job, "refuted", 403)
    report(foreign, job, "refuted", 409)
    claim(Agent(scope="read"), 403)


def test_a_checker_may_name_its_agents_and_limit_them(asked, admin, agent):
    admin.checker("asking", type="agent", tokens=["admin"], concurrency=2)
    for key in "abc":
        asked(key)
    assert claim(agent) == []
    claim(agent, 403, checker="asking")
    assert len(claim(admin, limit=9)) == 2


def test_an_expired_strict_value_is_not_in_its_job(asked, admin, agent):
    admin.kind("hours", fresh_for="1h", expire_after="1h", strict=True, checker="asking")
    asked("k")
    [job] = claim(agent)
    assert "9 to 5" not in str(job)
    assert "9 to 5" not in str(report(agent, job, "error"))


def test_people_review_what_no_agent_comes_for(asked, agent, operator, clock):
    asked("k")
    assert operator.queue() == [("k", "stale")]
    claim(agent)
    assert operator.queue() == []
    clock.advance("2h")
    assert operator.queue() == [("k", "stale")]


@pytest.mark.parametrize("lease", ["", ".", "1", "9" * 150, "1.2.3.4", "\0"])
def test_a_made_up_lease_is_refused(asked, agent, lease):
    body = {"lease": lease, "result": "confirmed"}
    assert agent.post("rechecks/report", body, None).status_code in (409, 422)


def test_a_read_waits_for_the_agent_that_has_claimed_its_job(asked, agent, monkeypatch):
    asked("k")
    steps = [lambda: jobs.extend(claim(agent)), lambda: report(agent, jobs[0], "confirmed")]
    jobs = []
    monkeypatch.setattr(Patience, "pause", lambda _: steps and (steps.pop(0)() or True))
    assert agent.read("k", wait=20)["state"] == "fresh"
