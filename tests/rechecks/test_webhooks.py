import json

import pytest
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from checkers.models import Webhook
from checkers.webhooks.sending import send_next
from tests.rechecks.test_queue import stale
from tests.support.agent import Agent, Operator, on
from tests.support.queue import deliver, work
from tests.support.source import Source


@pytest.fixture
def receiver(source, clock):
    with Source() as server:
        yield server


@pytest.fixture
def hook(admin, receiver):
    def put(expect=200, **settings):
        body = {"url": receiver.url + "/T0KEN", **settings}
        return admin.call("PUT", "webhooks/alerts", body=body, expect=expect)

    return put


def bodies(receiver):
    return [json.loads(request.body) for request in receiver.requests]


def change(agent, *keys):
    for value in (1, 2):
        agent.batch([{"key": key, "value": value} for key in keys])


def test_a_message_is_signed_and_starts_from_when_it_was_added(admin, hook, receiver):
    change(admin, "before")
    secret = hook()["secret"]
    change(admin, "k")
    deliver()
    [request] = receiver.requests
    message = Verifier(secret).verify(request.body, dict(request.headers))
    assert (message["type"], message["data"]["key"], message["data"]["space"]) == (
        "changed",
        "k",
        "default",
    )
    with pytest.raises(WebhookVerificationError):
        Verifier(secret).verify(request.body + b" ", dict(request.headers))


def test_neither_secret_is_shown_again(admin, hook, operator):
    secret = hook()["secret"]
    shown = f"{hook(format='slack')} {admin.get('webhooks')} {operator.page('audit/')}"
    assert (secret in shown, "T0KEN" in shown) == (False, False)
    Agent().get("webhooks", 403)
    Agent(scope="admin", subject="u1").get("webhooks", 403)


def test_failures_are_retried_in_order_under_the_same_id(admin, hook, receiver, clock):
    hook()
    receiver.says(status=500)
    change(admin, "a", "b")
    for _ in range(20):
        deliver()
        clock.advance("1s")
    assert len(receiver.requests) == 3
    receiver.says(status=200)
    clock.advance("1m")
    deliver()
    assert [body["data"]["key"] for body in bodies(receiver)] == ["a"] * 4 + ["b"]
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 2
    log = admin.get("webhooks/alerts/deliveries")["items"]
    assert [(each["attempt"], each["status"]) for each in log] == [
        (1, 200),
        (4, 200),
        (3, 500),
        (2, 500),
        (1, 500),
    ]


def test_retry_after_is_honoured_and_a_redirect_is_not_followed(
    admin, hook, receiver, source, clock
):
    hook()
    change(admin, "a")
    receiver.says(status=307, Location=source.url, Retry_After=600)
    for _ in range(11):
        deliver()
        clock.advance("1m")
    assert (len(receiver.paths), source.paths) == (2, [])


def test_a_sender_that_dies_before_it_notes_success_sends_again(
    admin, hook, receiver, clock, monkeypatch
):
    hook()
    change(admin, "a")
    with monkeypatch.context() as patch:
        patch.setattr("checkers.models.Delivery.save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            deliver()
    assert not send_next(Webhook.objects.get().pk)
    clock.advance("1m")
    deliver()
    assert [body["data"]["key"] for body in bodies(receiver)] == ["a", "a"]


def test_a_message_that_is_never_taken_can_be_skipped(admin, hook, receiver):
    hook()
    receiver.respond = lambda request: request.reply(status=400 if b'"a"' in request.body else 204)
    change(admin, "a", "b")
    deliver()
    admin.post("webhooks/alerts/skip", {})
    deliver()
    assert [body["data"]["key"] for body in bodies(receiver)] == ["a", "b"]
    admin.post("webhooks/alerts/skip", {}, 409)


def test_filters(admin, hook, receiver):
    hook(types=["refuted"], subject="u1")
    for subject in ("", "u1", "u2"):
        admin.write("k", 1, subject=subject)
        admin.write("k", 2, subject=subject)
        admin.act("refute", "k", subject=subject)
    deliver()
    assert [body["data"]["subject"] for body in bodies(receiver)] == ["", "u1"]


def test_a_private_address_is_refused_and_the_log_says_how_to_allow_it(
    admin, hook, receiver, settings
):
    hook()
    settings.ALLOW_NETWORKS = []
    assert "STILLTRUE_ALLOW_NETWORKS" in admin.post("webhooks/alerts/test", {})["error"]
    assert receiver.paths == []


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1", "http://u:p@127.0.0.1/", "alerts", "http://[", None]
)
def test_a_bad_url_is_refused(hook, url):
    assert "url" in hook(422, url=url)["detail"]


def test_slack_gets_one_message_for_a_cause_and_names_stay_text(admin, hook, receiver):
    hook(format="slack")
    admin.write("<!channel> & @here", 1)
    admin.batch(
        [{"key": f"a{n}", "value": n, "inputs": on("<!channel> & @here")} for n in range(50)]
    )
    admin.act("refute", "<!channel> & @here")
    deliver()
    [body] = bodies(receiver)
    assert "50 answers are out because e &lt;!channel&gt; &amp; @" in body["text"]
    assert "@here" not in body["text"]


def test_one_outage_is_not_a_thousand_notifications(checked, source, hook, receiver, clock):
    agent = checked()
    hook(types=["checker.failing", "checker.recovered", "changed", "refuted"])
    stale(agent, *map(str, range(1000)))
    source.says(status=503)
    for _ in range(30):
        work()
        deliver()
        clock.advance("1m")
    assert [body["type"] for body in bodies(receiver)] == ["checker.failing"]


def test_slack_hears_once_of_a_value_that_flaps(admin, hook, receiver, clock):
    admin.write("k", 0)
    admin.write("answer", 1, inputs=on("k"))
    for value in (1, 0, 1):
        admin.write("k", value)
    hook(format="slack")
    for value in (0, 1) * 10:
        admin.write("k", value)
        deliver()
        clock.advance("2m")
    assert [body["text"].splitlines()[1:] for body in bodies(receiver)] == [
        ["e k keeps going back and forth between values."]
    ]


def test_answers_that_repair_themselves_come_back_in_one_message(admin, source, hook, receiver):
    admin.write("k", 1)
    admin.checker("again", url=source.url + "/{key}", select="$.price")
    answer = {"value": 7, "inputs": on("k"), "check": {"checker": "again"}}
    admin.batch([{"key": str(n), **answer} for n in range(30)])
    hook()
    admin.write("k", 2)
    work()
    deliver()
    assert [(body["type"], body["data"].get("count")) for body in bodies(receiver)] == [
        ("changed", None),
        ("answer.out", 30),
        ("answer.back", 30),
    ]


def test_it_is_no_longer_failing_once_it_no_longer_wants_that_message(admin, hook, receiver):
    hook()
    receiver.says(status=400)
    change(admin, "a")
    deliver()
    hook(types=["refuted"])
    deliver()
    admin.act("refute", "a")
    admin.post("webhooks/alerts/skip", {}, 409)


def test_the_form_does_not_widen_a_webhook_of_the_shared_subject(admin, hook):
    hook(subject="")
    Operator(role="admin").post(
        "settings/webhooks/alerts/edit/", {"format": "slack", "subject": ""}
    )
    assert admin.get("webhooks")["items"][0]["subject"] == ""
