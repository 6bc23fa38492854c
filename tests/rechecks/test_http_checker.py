import json

import pytest

from checkers.models import CheckRun
from knowledge.accounts.models import Space
from knowledge.models import Operation
from tests.support.agent import Agent, ago
from tests.support.queue import work


def check(agent, key="k", value="before", **fields):
    """Save a stale fact and have it checked. Returns its view and the check's error."""
    agent.write(key, value, **{"kind": "price", "observed_at": ago("2h"), **fields})
    work()
    return agent.read(key, entity=fields.get("entity", "e")), CheckRun.objects.last().error


@pytest.mark.parametrize(
    ("selector", "body", "value"),
    [
        ({"select": "$.price"}, {"price": None}, None),
        ({"select": "$"}, [10**30], [10**30]),
        ({"select": "$.rows[?@.id == '{key}'].n"}, {"rows": [{"id": "k", "n": 3}, {"id": "x"}]}, 3),
        ({"select": "$.*"}, {"a": 1, "b": 2}, [1, 2]),
        ({"css": "#{key} b"}, "<p id=k>Now <b> 5\n €</b>".encode(), "5 €"),
        ({"regex": r"{key}=(\S+)"}, b"j=1 k=2.10", "2.10"),
        ({"select": "$.price"}, '\ufeff{"price": "é"}'.encode(), "é"),
    ],
)
def test_selectors(checked, source, selector, body, value):
    source.says(body)
    assert check(checked(**selector))[0]["value"] == value


def test_the_stated_charset_is_used(checked, source):
    source.says("<b>5 €</b>".encode("iso-8859-15"), Content_Type="text/html; charset=iso-8859-15")
    assert check(checked(css="b"))[0]["value"] == "5 €"


def test_digits_on_a_page_confirm_a_stored_number(checked, source):
    source.says(b"<b>8</b>")
    assert check(checked(css="b"), value=8)[0]["evidence"] == "confirmed twice"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (({"price": 0}, 429), "429"),
        (({"price": 0}, 500), "500"),
        (({"price": 0}, 404), "404"),
        ((b"", 304), "304"),
        ((b"", 200), "empty"),
        ((b"<html>Please sign in</html>", 200), "isn't JSON"),
        ((b'{"price": NaN}', 200), "isn't JSON"),
        (({"other": 1}, 200), "matched nothing"),
        (({"price": "x" * 300_000}, 200), "256 KiB"),
    ],
)
def test_an_error_page_is_never_stored(checked, source, reply, cause):
    source.says(*reply)
    view, error = check(checked())
    assert (view["value"], view["stamp"]["n"]) == ("before", 1)
    assert cause in error


def test_a_listed_status_is_an_absence(checked, source):
    source.says(status=404)
    view, _ = check(checked(absent_on=[404]))
    assert (view["value"], view["verdict"]) == (None, "in")


def test_another_order_is_no_change_when_unordered(checked, source):
    source.says({"price": ["b", "a", "a"]})
    view, _ = check(checked(unordered=True), value=["a", "b"])
    assert (view["value"], view["evidence"]) == (["a", "b"], "confirmed twice")


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last_Modified", "If-Modified-Since")]
)
def test_not_modified_confirms_only_the_value_that_it_was_about(
    checked, source, clock, validator, condition
):
    def respond(request):
        unchanged = request.headers[condition] == "v1"
        request.reply(
            *(b"", 304) if unchanged else ({"price": 1, "other": 2},), **{validator: "v1"}
        )

    def again():
        clock.advance("1s")
        agent.act("recheck", "k")
        work()
        return agent.read("k")["value"], source.requests[-1].headers[condition]

    source.respond, agent = respond, checked()
    check(agent)
    assert again() == (1, "v1")
    assert agent.read("k")["evidence"] == "confirmed twice"
    agent.write("k", "an agent's guess")
    assert again() == (1, None)
    checked(select="$.other")
    assert again() == (2, None)


def test_facts_that_share_a_url_share_one_request(checked, source):
    keys = ["a", "it's", 'a "b"', "*", "{key}"]
    source.says({key: key for key in keys})
    agent = checked("/{entity}", select="$.{key}")
    old = {"value": 0, "kind": "price", "observed_at": ago("2h")}
    agent.batch(
        [{"entity": entity, "key": key, **old} for entity in "ef" for key in [*keys, "gone"]]
    )
    work()
    assert sorted(source.paths) == ["/e", "/f"]
    assert [agent.read(key)["value"] for key in [*keys, "gone"]] == [*keys, 0]


def test_age_counts_from_the_sources_own_date_and_the_check_is_not_repeated(checked, source, clock):
    source.says({"price": 1, "as_of": ago("90m")})
    agent = checked(observed_at="$.as_of")
    assert check(agent)[0]["checked_at"] == ago("90m")
    for wait, requests in [("59m", 1), ("2m", 2), ("2m", 2)]:
        clock.advance(wait)
        assert agent.read("k")["stamp"]["n"] == 2
        work()
        assert len(source.paths) == requests


def test_saving_a_checker_again_wakes_its_resting_facts(checked, source, operator):
    source.says({"price": 1, "as_of": ago("90m")})
    agent = checked(observed_at="$.as_of")
    check(agent)
    assert "2026-03-01 01:00:00 UTC" in operator.page("fact/", entity="e", key="k")
    checked()
    work()
    assert agent.read("k")["state"] == "fresh"


@pytest.mark.parametrize(
    ("dated", "value", "outcome"), [(True, 0, "outdated"), (False, 1, "changed")]
)
def test_an_older_source_date_replaces_only_an_undated_value(
    checked, source, dated, value, outcome
):
    source.says({"price": 1, "as_of": ago("10m")})
    agent = checked(observed_at="$.as_of")
    agent.write("k", 0, kind="price", observed_at=ago("1m") if dated else None)
    agent.act("recheck", "k")
    work()
    assert (agent.read("k")["value"], CheckRun.objects.get().outcome) == (value, outcome)


def test_a_sign_in_page_behind_a_redirect_is_not_stored(checked, source):
    def respond(request):
        diverted = request.path == "/login"
        request.reply(b"<h1>Sign in</h1>", 200 if diverted else 302, Location="/login")

    source.respond = respond
    view, error = check(checked(css="h1"))
    assert (view["value"], "trust_redirects" in error) == ("before", True)
    assert check(checked(css="h1", trust_redirects=True), "other")[0]["value"] == "Sign in"


@pytest.mark.parametrize(("select", "value"), [("$.rows[*].n", ["a"]), ("$.rows[0].n", "a")])
def test_a_list_of_one_stays_a_list(checked, source, select, value):
    source.says({"rows": [{"n": "a"}]})
    assert check(checked(select=select), value=["a"])[0]["value"] == value


def test_a_secret_that_the_source_echoes_is_not_stored(checked, source, monkeypatch):
    monkeypatch.setenv("KEY", "hunter/2")
    Space.objects.update(secret_names=["KEY"])
    source.respond = lambda request: request.reply({"self": request.path})
    view, error = check(checked("/?key={secret.KEY}", select="$"))
    assert (view["value"], "contains a secret" in error) == ("before", True)


def test_a_write_names_its_own_checker_and_arguments(checked, source):
    agent = checked()
    agent.checker("quotes", url=source.url + "/quote?from={args.origin}&kg={args.kg}")
    view, _ = check(agent, check={"checker": "quotes", "args": {"origin": "a&b=c", "kg": 5}})
    assert (source.paths, view["value"]) == (["/quote?from=a%26b%3Dc&kg=5"], {"price": 1})
    assert "no argument 'origin'" in check(agent, "other", check={"checker": "quotes"})[1]


@pytest.mark.parametrize(
    ("key", "path"), [("a/b?c#d", "/v/a%2Fb%3Fc%23d"), ("@x y", "/v/%40x%20y"), ("1..2", "/v/1..2")]
)
def test_an_address_is_data_in_a_url(checked, source, key, path):
    check(checked("/v/{key}"), key)
    assert source.paths == [path]


@pytest.mark.parametrize("key", ["..", ".", "../admin", "a\\..\\b"])
def test_an_address_cannot_climb_the_path(checked, source, key):
    assert "climb" in check(checked("/v/{key}/price"), key)[1]
    assert source.paths == []


def test_secrets_come_from_the_environment_and_are_never_shown(checked, admin, source, monkeypatch):
    monkeypatch.setenv("QUOTES_KEY", "hunter2")
    headers = {"Authorization": "Bearer {secret.QUOTES_KEY}", "X-Key": "typed-out"}
    refused = admin.checker("prices", 422, url=source.url, headers=headers)
    assert "policy file" in refused["detail"]

    Space.objects.update(secret_names=["QUOTES_KEY"])
    source.respond = lambda request: request.reply(status=302, Location=request.path)
    _, error = check(checked("/?key={secret.QUOTES_KEY}", headers=headers))
    assert source.requests[0].headers["Authorization"] == "Bearer hunter2"
    shown = json.dumps([error, admin.get("checkers"), list(Operation.objects.values())])
    assert "hunter2" not in shown
    assert "typed-out" not in shown
    assert Agent().get("checkers")["items"] == [{"name": "prices", "type": "http"}]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "https://{entity}.example.com/"}, "host"),
        ({"url": "https://example.com{entity}"}, "host"),
        ({"url": "file:///tmp/x"}, "http://"),
        ({"url": "https://example.com:port/"}, "Port"),
        ({"url": "https://example.com/{entty}"}, "placeholders"),
        ({"select": "price"}, "JSONPath"),
        ({"css": "a >"}, "CSS"),
        ({"regex": "("}, "regular expression"),
        ({"select": "$", "css": "b"}, "only one"),
        ({"headers": {"X": "a\r\nb"}}, "one line"),
        ({"headers": {"X": "(hidden)"}}, "real value"),
        ({"timeout": "never"}, "10m"),
        ({"slect": "$"}, "slect"),
        ({"type": "htp"}, "http"),
    ],
)
def test_a_bad_definition_is_refused(admin, settings, cause):
    assert cause in admin.checker("c", 422, **{"url": "https://example.com/"} | settings)["detail"]
