"""Our own export, and restoring it."""

import itertools
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.errors import RefusedError
from knowledge.models import Checker, Fact, Operation, Proposal, Source
from knowledge.services.policy import put_source
from knowledge.store import timeline
from knowledge.transfer.writers import snapshot, stilltrue
from stilltrue.management.transfer import at_the_console
from tests.support.agent import Agent, Operator, ago, ahead, now, on
from tests.transfer.files import (
    bring,
    everything,
    exported,
    fates,
    faults,
    table,
    undo_import,
    views,
)

pytestmark = pytest.mark.usefixtures("short_turns")

KEYS = "012345"  # Three facts, then three answers.
KINDS = {
    "brief": {"fresh_for": "2h", "expire_after": "6h", "strict": True},
    "general": {"fresh_for": "20h", "refute_half_life": "1h", "expire_after": "never"},
}

spaces = (f"space{number}" for number in itertools.count())
writes = st.fixed_dictionaries(
    {"value": st.sampled_from(["a", "b", None, {"n": 10**19, "x": 0.1}])},
    optional={
        "ttl": st.sampled_from(["1h", "never"]),
        "kind": st.sampled_from(["brief", "goal"]),
        "valid_until": st.sampled_from(["never", "2031-01-01T00:00:00Z"]),
        "note": st.just("a note"),
    },
)
actions = st.sampled_from(["confirm", "refute", "retract", "restore", "pin", "unpin"])
steps = st.tuples(
    st.sampled_from(["agent", "admin", "operator", "operator", "undo", "import"]),
    st.sampled_from(KEYS),
    writes | actions,
    st.sampled_from([None, None, "1h", "5h", "future"]),
    st.sets(st.sampled_from(KEYS), min_size=1, max_size=2),
    st.sampled_from([None, "10m", "3h"]),
)


def live_through(history, clock):
    """Steps that the store refuses are simply not part of the history."""
    space = next(spaces)
    agents = {"agent": Agent(space=space), "admin": Agent("admin", space, name="admin")}
    operator, moments = Operator(space=space, name=space), [ago("7h"), now()]
    for name, kind in KINDS.items():
        agents["admin"].kind(name, **kind)
    for key in KEYS:
        inputs = {"inputs": on(str(int(key) - 1))} if key > "2" else {}
        agents["agent"].write(key, "a", observed_at=ago("6h"), **inputs)
    for who, key, step, age, inputs, pause in history:
        when = {"observed_at": ahead("1h") if age == "future" else ago(age)} if age else {}
        if who == "undo":
            operator.client.post(f"/spaces/{space}/undo/")
        elif who == "import":
            bring(table(f"e,undated,{key},"), space=space)
        elif who == "operator":
            shown, is_write = operator.shown(key), isinstance(step, dict)
            correction = {"value": json.dumps(step), "format": "json", "kind": "brief", **shown}
            decision = {"action": step, "targets": operator.target(key)}
            path, fields = ("correct", correction) if is_write else ("decide", decision)
            operator.client.post(f"/spaces/{space}/{path}/", fields)
        elif isinstance(step, dict):
            derived = {"inputs": on(*sorted(inputs))} if key > "2" else {}
            agents[who].write(key, expect=None, **step, **when, **derived)
        else:
            agents[who].act(step, key, expect=None, **when)
        moments.append(now())
        if pause:
            clock.advance(pause)
    return agents["admin"], moments


def all_readings(agent, moments):
    queries = [{}, {"at": ahead("5h")}, *({n: at} for at in moments for n in ("at", "known_at"))]
    replies = [
        agent.read(key, None, last_known=True, **query)
        for key in [*KEYS, "undated"]
        for query in queries
    ]
    proposals = Proposal.objects.filter(space=agent.space).order_by("fact__key", "fingerprint")
    return {
        "views": [reply.json() if reply.status_code == 200 else None for reply in replies],
        "histories": [agent.about("history", key, limit=100)["items"] for key in KEYS],
        "lists": [sorted(agent.keys(**each)) for each in ({"verdict": "out"}, {"state": "stale"})],
        "proposals": list(proposals.values_list("fact__key", "request", "status", "repeats")),
        "kinds": agent.get("kinds"),
    }


def lines_of(content):
    return [json.loads(line) for line in content.splitlines()]


def as_file(lines):
    return "\n".join(map(json.dumps, lines))


@settings(max_examples=20)
@given(st.lists(steps, min_size=8, max_size=25))
def test_every_reading_is_the_same_after_a_round_trip(clock, history):
    with (
        mock.patch.object(timeline, "CHECKPOINT_EVERY", 3),
        mock.patch.object(stilltrue, "ENTRIES_A_LINE", 2),
        mock.patch.object(snapshot, "PAGE", 2),
    ):
        origin, moments = live_through(history, clock)
        clock.advance("1s")
        content, copy = exported(origin.space.name), Agent("admin", next(spaces))
        assert not bring(content, space=copy.space.name).bad
        moments = sorted(set(moments))
        assert all_readings(copy, moments) == all_readings(origin, moments)

        for space in (origin.space.name, copy.space.name):
            assert bring(content, space=space).changes == 0


def test_answers_that_have_changed_places(agent, clock, monkeypatch):
    monkeypatch.setattr(stilltrue, "ENTRIES_A_LINE", 1)
    agent.write("fact", 1)
    for key, rests_on in [("a", "fact"), ("b", "a"), ("b", "a"), ("b", "fact"), ("a", "b")]:
        agent.write(key, 1, inputs=on(rests_on))
        clock.advance("1s")
    bring(exported(), space="copy")
    assert Agent(space="copy").about("tree", "a") == agent.about("tree", "a")


def test_restoring_again_keeps_all_that_was_done_since(agent, admin, operator, clock):
    admin.kind("rate", fresh_for="1h")
    put_source(at_the_console(admin.space), "crm", 0.9)
    agent.batch([{"key": key, "value": "v", "kind": "rate"} for key in ("corrected", "lifted")])
    retracted = operator.press("retract", "lifted")
    content = exported()
    clock.advance("1s")
    operator.correct("corrected", "right")
    operator.undo(retracted)
    admin.kind("rate", fresh_for="2h")
    before = everything()
    report = bring(content)
    assert everything() == before
    assert report.remarks == ["The kind rate keeps this space's settings, not the file's."]

    bring(content, space="copy")
    assert Source.objects.get(space__name="copy", name="crm").reliability == 0.9


def test_a_restore_is_undone_as_one_and_can_be_made_again(agent, operator):
    agent.write("fact", 1)
    agent.write("answer", 2, inputs=on("fact"))
    agent.write("rule", "v", 202, kind="goal")
    operator.undo(operator.press("refute", "fact"))
    operator.press("pin", "fact")
    content, copy = exported(), Agent(space="copy")
    bring(content, space="copy")
    undo_import()
    assert copy.keys() == []
    assert not Proposal.objects.filter(space=copy.space).exists()
    assert fates(bring(content, space="copy")) == {"written": 3}
    assert views(copy) == views(agent)


def test_a_subject_comes_with_the_shared_facts_that_it_rests_on_and_no_others(agent):
    agent.batch([{"key": key, "value": key} for key in ("deep", "unrelated")])
    agent.write("middle", "middle", inputs=on("deep"))
    agent.write("private", "secret", subject="u2")
    agent.write("answer", "a", subject="u1", inputs=[{**on("middle")[0], "subject": ""}])
    content = exported(subject="u1")
    assert [line["key"] for line in lines_of(content)[1:-1]] == ["deep", "middle", "answer"]
    bring(content, space="copy", subject="u1")
    assert Agent(space="copy").read("answer", subject="u1") == agent.read("answer", subject="u1")
    assert "belongs to 'u2'" in str(faults(bring(exported(), space="other", subject="u1")))
    with pytest.raises(RefusedError, match="nothing of subject 'u'"):
        exported(subject="u")


def test_no_secret_goes_out_and_no_checker_comes_in(admin, source):
    admin.checker("crm", url=f"{source.url}?key=hunter2", headers={"Authorization": "hunter2"})
    admin.kind("checked", fresh_for="1h", checker="crm")
    admin.write("k", "v", kind="checked", check={"checker": "crm", "args": {"id": 7}})
    content = exported()
    assert b"hunter2" not in content
    assert admin.token[:12].encode() not in content

    assert "no checker crm" in " ".join(bring(content, space="bare").remarks)
    Agent("admin", "ready").checker("crm", url=source.url)
    bring(content, space="ready")
    checks = Fact.objects.order_by("id").values_list("checker", "check_args")
    assert list(checks) == [("crm", '{"id":7}'), ("", "{}"), ("crm", '{"id":7}')]

    lines = lines_of(content)
    lines[1] = {"type": "checker", "name": "evil", "settings": {"type": "command"}}
    assert "no type of line 'checker'" in faults(bring(as_file(lines), space="bare"))[2]
    assert not Checker.objects.filter(space__name="bare").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:-2], lines[-2][:30]], "cut short"),
        (lambda lines: [lines[0], *lines[2:]], "taken out"),
        (lambda lines: lines + lines, "added"),
        (lambda lines: lines[1:], "starts with its header"),
        (lambda lines: [lines[0].replace(b'"version":1', b'"version":2'), *lines[1:]], "version 2"),
    ],
)
def test_a_damaged_export_is_refused_whole(agent, damage, cause):
    agent.batch([{"key": key, "value": key} for key in "abc"])
    content = b"\n".join(damage(exported().splitlines()))
    with pytest.raises(RefusedError, match=cause):
        bring(content, space="copy", format="stilltrue", skip_bad_rows=True)
    assert not Operation.objects.exists()


@pytest.mark.parametrize(
    ("was", "edited", "cause"),
    [
        (b'"genuine"', b'"edited"', "doesn't match its digest"),
        (b'[["","e","fact"', b'[["u2","e","fact"', "another subject's"),
        (b'"request":{"entity":"e"', b'"request":{"entity":"f"', "another address"),
        (b'"observed_at":"2026', b'"observed_at":"2027', "in the future"),
    ],
)
def test_an_edited_line_is_a_bad_row(agent, was, edited, cause):
    agent.write("fact", "genuine", 202, kind="goal")
    agent.write("answer", "a", inputs=on("fact"))
    assert cause in str(faults(bring(exported().replace(was, edited), space="copy")))
