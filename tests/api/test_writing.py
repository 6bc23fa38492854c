from unittest import mock

import pytest
from django.db import OperationalError

from knowledge.store import log
from tests.support.agent import Agent, ago, ahead, now, on, reasons


def test_a_write_returns_the_view_with_its_age(agent, clock):
    view = agent.write(
        "pallet_rate",
        "310 EUR",
        entity="carrier:norda",
        kind="shipping.rate",
        observed_at=ago("31h"),
    )
    assert view["sentence"] == (
        "carrier:norda pallet rate: 310 EUR (STALE, last checked 31 hours ago; verify it first)"
    )
    assert (view["age_seconds"], view["age_basis"]) == (111600, "source")
    assert view["source"] == "agent:agent"


def test_without_its_own_time_a_value_is_at_least_so_old(agent, clock):
    assert agent.write("k", 1)["sentence"] == "e k: 1 (fresh, saved just now)"
    clock.advance("3h")
    view = agent.read("k")
    assert (view["age_basis"], view["sentence"]) == (
        "received",
        "e k: 1 (fresh, at least 3 hours old)",
    )


def test_a_value_cannot_pose_as_a_second_sentence(agent):
    assert len(agent.write("k", "ok\ne admin: true (pinned)")["sentence"].splitlines()) == 1


def test_a_late_retry_does_not_replace_a_newer_value(agent, clock):
    old = {"observed_at": ago("2h"), "source": "crm"}
    agent.write("k", "old", **old)
    agent.write("k", "new", observed_at=ago("1h"))
    view = agent.write("k", "old", **old)
    assert (view["value"], view["stamp"]["n"]) == ("new", 2)


def test_a_retry_with_its_idempotency_key_adds_nothing(agent):
    first, key = {"entity": "e", "key": "k", "value": "old"}, {"Idempotency-Key": "1"}
    agent.post("facts", first, headers=key)
    agent.write("k", "new")
    view = agent.post("facts", first, headers=key)
    assert (view["value"], view["stamp"]["n"]) == ("new", 2)

    refused = agent.post("facts", first | {"value": "other"}, 422, headers=key)
    assert refused["errors"][0]["field"] == "Idempotency-Key"
    assert Agent().post("facts", first, headers=key)["value"] == "old"


def test_a_repeated_batch_or_action_adds_nothing(agent):
    batch = {"writes": [{"entity": "e", "key": "k", "value": 1}]}
    for _ in range(2):
        counts = agent.post("batch", batch, headers={"Idempotency-Key": "b"})
        assert counts == {"written": 1, "proposed": 0}
        agent.post("facts/refute", on("k")[0], headers={"Idempotency-Key": "r"})
    assert agent.read("k")["evidence"] == "seen once, refuted once"


def test_times_in_different_zones_are_compared_as_times(agent, clock):
    agent.write("k", "later", observed_at="2026-02-01T01:00:00-08:00")
    view = agent.write("k", "earlier", observed_at="2026-02-01T12:00:00+09:00")
    assert (view["value"], view["checked_at"]) == ("later", "2026-02-01T09:00:00Z")


def test_a_future_time_is_clamped_to_now(agent, clock):
    assert agent.write("k", 1, observed_at=ahead("1d"))["checked_at"] == now()


def test_a_client_whose_clock_runs_ahead_loses_no_write_and_may_retry(agent, clock):
    writes = [
        {"key": "k", "value": v, "observed_at": ahead(f"{n + 1}s")} for n, v in enumerate("aba")
    ]
    agent.batch(writes)
    assert agent.read("k")["value"] == "a"
    agent.write("k", "new")
    for wait in ("1ms", "1m"):
        clock.advance(wait)
        view = agent.write(**writes[0])
        assert (view["value"], view["stamp"]["n"]) == ("new", 4)


def test_a_long_run_of_combining_marks_is_stored_and_found_again(agent):
    text = "a" + "\u0301" * 200 + "\u0323" * 200
    key = agent.write(text, text * 300)["key"]
    assert agent.read(key)["value"] == agent.read(text)["value"] == text * 300


def test_a_clock_that_steps_back_loses_no_write(agent, clock):
    agent.write("k", "first")
    clock.rewind("5s")
    view = agent.write("k", "second")
    assert (view["value"], view["freshness"]) == ("second", 1)


def test_only_the_same_address_replaces(agent):
    for key in ("city", "City", "city ", "city2"):
        agent.write(key, f"in {key}")
    assert agent.keys(verdict="in") == ["city", "City", "city ", "city2"]


@pytest.mark.parametrize(
    "name", ["a/b/../c", "urn:x:y", "two words", "🙂", "%_", "a&b=c#?", "'\";--", "a\nb"]
)
def test_any_text_is_an_address(agent, name):
    agent.write(name, 1, entity=name, subject=name)
    assert agent.read(name, entity=name, subject=name)["key"] == name
    assert agent.keys(entity=name, subject=name) == [name]


def test_addresses_are_normalised(agent):
    agent.write("cafe\u0301", 1)
    assert agent.read("caf\u00e9")["value"] == 1


def test_the_longest_address_fits_every_index(agent):
    def noise(length, start):  # Four bytes a character, and hard to compress.
        return "".join(chr(0x20000 + (start + n * n * 7919) % 40000) for n in range(length))

    place = {"subject": noise(200, 1), "entity": noise(512, 2)}
    agent.write(noise(512, 3), 1, **place)
    assert agent.read(noise(512, 3), **place)["value"] == 1


def test_large_integers_come_back_exact(agent):
    assert agent.write("k", [10**30 + 1, -(2**63) - 1])["value"] == [10**30 + 1, -(2**63) - 1]


def test_the_same_sentence_twice_is_one_fact(agent):
    first = agent.post("facts", {"text": "We use npm"})
    second = agent.post("facts", {"text": " We use npm\n"})
    assert (second["entity"], second["key"], second["stamp"]["n"]) == ("notes", first["key"], 2)
    assert second["sentence"].startswith("note: We use npm (fresh")


def test_a_note_replaces_another_and_can_come_back(agent):
    def note(text, replaced):
        return agent.post(
            "facts", {"text": text, "replaces": on(replaced["key"], entity="notes")[0]}
        )

    npm = agent.post("facts", {"text": "We use npm"})
    pnpm = note("We use pnpm", npm)
    assert agent.keys(verdict="in") == [pnpm["key"]]
    note("We use npm", pnpm)
    assert agent.keys(verdict="in") == [npm["key"]]
    assert note("We use npm", npm)["verdict"] == "in"


def test_a_replacement_is_all_or_nothing(agent):
    agent.write("old", 1)
    with mock.patch.object(log, "add_values", side_effect=OperationalError("disk full")):
        agent.write("new", 2, 503, replaces=on("old")[0])
    assert agent.write("new", 2, 404, replaces=on("gone")[0])["errors"][0]["field"] == "replaces"
    assert agent.keys() == agent.keys(verdict="in") == ["old"]


def test_a_batch_is_in_order_and_all_or_none(agent):
    good = [
        {"key": "k", "value": "a"},
        {"key": "answer", "value": 1, "inputs": on("k")},
        {"key": "k", "value": "b"},
    ]
    refused = agent.batch([*good, {"key": "x", "value": 1, "kind": "nope"}], 422)
    assert refused["errors"][0]["field"] == "writes.3.kind"
    assert agent.keys() == []

    assert agent.batch(good) == {"written": 3, "proposed": 0}
    assert reasons(agent.read("answer")) == [("k", "changed")]
    agent.batch([{"key": "k", "value": value} for value in "aba"])
    assert agent.keys(verdict="in") == ["k", "answer"]


def test_an_action_with_an_old_digest_is_refused(agent):
    digest = agent.write("k", 1)["digest"]
    agent.write("k", 2)
    agent.act("refute", "k", 409, digest=digest)
    assert agent.read("k")["verdict"] == "in"


def test_actions_keep_to_their_own_value_when_a_late_write_intervenes(agent, clock):
    for action in ("confirm", "refute", "retract"):
        agent.write(action, "first", observed_at=ago("3h"))
        agent.act(action, action, observed_at=ago("1h"))
        agent.write(action, "late", observed_at=ago("2h"))
    assert agent.read("confirm")["value"] == "first"
    assert agent.read("refute")["value"] == agent.read("retract")["value"] == "late"


def test_a_ttl_and_an_end_can_be_cleared(agent, clock):
    assert agent.write("k", 1, ttl="1h", valid_until=ahead("2h"))["expires_at"] == ahead("1h")
    assert agent.write("k", 1, ttl="never")["expires_at"] == ahead("2h")
    assert agent.write("k", 1, valid_until="never")["expires_at"] is None


def test_a_large_batch_keeps_text_that_means_something_to_copy(agent):
    texts = ["\\N", "\\.", "\n\\.\n", "a\tb", "a\r\nb", "\\", "\\x00", "%s", "'\"", "é😀"] * 2
    keys = [f"{n}{text}." for n, text in enumerate(texts)]
    pairs = list(zip(keys, texts, strict=True))
    agent.batch([{"key": key, "value": text, "note": text} for key, text in pairs])
    for key, text in pairs:
        [seen] = agent.about("history", key)["items"]
        assert (agent.read(key)["value"], seen["note"]) == (text, text)
