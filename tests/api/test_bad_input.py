import pytest
from django.test import Client

from knowledge.api.schemas import Problem
from tests.support.agent import on


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        ({"entity": "x" * 513}, "entity", "512"),
        ({"key": ""}, "key", "empty"),
        ({"key": 7}, "key", "string"),
        ({"key": "a\0"}, "key", "NUL"),
        ({"subject": "x" * 201}, "subject", "200"),
        ({"value": "x" * 256 * 1024}, "value", "256 KiB"),
        ({"value": -(10**1000)}, "value", "1,000 digits"),
        ({"value": nested(33)}, "value", "32 levels"),
        ({"value": {"a\0": 1}}, "value", "NUL"),
        ({"observed_at": "2026-01-01T00:00:00"}, "observed_at", "zone"),
        ({"observed_at": 1700000000}, "observed_at", "ISO 8601"),
        ({"observed_at": "0001-01-01T00:00:00+14:00"}, "observed_at", "year"),
        ({"ttl": "-1h"}, "ttl", "above zero"),
        ({str(n): n for n in range(100)}, "", "100 fields"),
        ({"vaule": 1}, "vaule", "no such field"),
        ({"inputs": on("k")}, "inputs", "no such field"),
        ({"check": {"checker": "nope"}}, "check.checker", "no checker"),
        ({"text": "also"}, "", "not both"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(agent, change, field, cause):
    problem = agent.post("facts", {"entity": "e", "key": "k", "value": 1, **change}, 422)
    Problem.model_validate(problem)
    assert problem["errors"][0]["field"] == field
    assert cause in problem["detail"]
    assert agent.keys() == []


def test_values_at_the_limits_are_stored(agent):
    for value in (nested(32), "x" * (256 * 1024 - 2)):
        assert agent.write("k", value)["value"] == value


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"entity": "e", "key": "k"}',
        *(
            b'{"entity": "e", "key": "k", "value": %s}' % value
            for value in (b"NaN", b"-Infinity", b"1e999", b'"\\ud800"', b"9" * 5000)
        ),
    ],
    ids=lambda body: repr(body[-20:]),
)
def test_a_bad_body_is_refused(agent, body):
    assert agent.post("facts", body, 422)["detail"]


def test_a_body_saved_with_a_byte_order_mark_is_read(agent):
    assert agent.post("facts", '\ufeff{"text": "hi"}'.encode())["value"] == "hi"


def test_too_much_is_refused_with_the_limit(agent):
    assert "1000" in agent.write("a", 1, 422, inputs=on(*map(str, range(1001))))["detail"]
    assert "5000" in agent.batch([{"key": "k", "value": 1}] * 5001, 422)["detail"]
    assert "16 MiB" in agent.post("facts", b" " * (16 * 1024 * 1024 + 1), 413)["detail"]


@pytest.mark.parametrize(
    "query",
    [
        {"entty": "e"},
        {"entity": ""},
        {"entity": ["a", "b"]},
        {"state": "old"},
        {"limit": 501},
        {"cursor": "x"},
        {"cursor": "9" * 30},
        {"q": "\0"},
    ],
    ids=str,
)
def test_a_bad_filter_is_an_error_and_never_ignored(agent, query):
    assert agent.get("facts", 422, **query)["errors"][0]["field"] in query


@pytest.mark.parametrize(
    "body", [{}, {"entity": "e"}, {"entity": "e", "key": ""}, {"entity": "e", "kye": "k"}]
)
def test_a_retraction_without_a_whole_address_removes_nothing(agent, body):
    agent.write("k", 1)
    agent.post("facts/retract", body, 422)
    assert agent.keys(verdict="in") == ["k"]


def test_a_parameter_on_a_write_is_not_ignored(agent):
    agent.call("POST", "facts", body={"text": "private"}, query={"subject": "alice"}, expect=422)


def test_unknown_routes_and_methods_get_problem_documents(agent):
    Problem.model_validate(agent.post("fact", {}, 404))
    assert "GET" in agent.call("DELETE", "facts", expect=405)["detail"]


def test_the_openapi_document_and_health_need_no_token(store):
    document = Client().get("/api/v1/openapi.json").json()
    assert {"/api/v1/facts/lookup", "/api/v1/checkers/{name}"} <= document["paths"].keys()
    assert "url" in document["components"]["schemas"]["Definition"]["properties"]
    assert Client().get("/healthz").json() == {"status": "ok"}
