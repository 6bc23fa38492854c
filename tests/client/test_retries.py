from email.utils import format_datetime

import pytest

from stilltrue_client import RequestError, Stilltrue, UnavailableError, transports
from tests.client.support import ago


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []

    async def sleep(_, seconds):
        taken.append(seconds)

    for transport in (transports.Blocking, transports.Asynchronous):
        monkeypatch.setattr(transport, "sleep", sleep)
    return taken


def test_a_write_whose_reply_is_lost_is_applied_once(connect, proxy, client):
    through = connect(proxy.url)
    proxy.faults = [proxy.loses_reply, proxy.loses_reply]
    assert through.write("e", "k", 1).stamp.n == 1
    proxy.faults = [proxy.loses_reply]
    assert through.confirm("e", "k").stamp.n == 2
    proxy.faults = [proxy.loses_reply]
    assert through.batch(iter([{"entity": "e", "key": "k", "value": 1}])).written == 1

    assert len(list(client.history("e", "k"))) == 3
    assert (len(proxy.keys), len(set(proxy.keys))) == (7, 3)


def test_a_retry_does_not_displace_what_was_written_meanwhile(connect, proxy, client):
    def overtaken(request):
        proxy.loses_reply(request)
        client.write("e", "k", "newer")

    proxy.faults = [overtaken]
    assert connect(proxy.url).write("e", "k", "older").value == "newer"


def test_a_reply_that_never_comes_is_asked_for_again(connect, proxy):
    def stalls(request):
        proxy.loses_reply(request)
        proxy.closing.wait()

    proxy.faults = [stalls]
    assert connect(proxy.url, timeout=0.5, retries=20).write("e", "k", 1).stamp.n == 1


def test_retry_after_is_obeyed_in_both_its_forms(connect, proxy, pauses):
    date = format_datetime(ago(seconds=-29), usegmt=True)
    proxy.faults = [proxy.refuses(429, Retry_After=12), proxy.refuses(503, Retry_After=date)]
    assert connect(proxy.url).get("e", "k") is None
    assert 12 <= pauses[0] < 13 < pauses[1]


def test_a_long_retry_after_is_left_to_the_caller(connect, proxy, pauses):
    proxy.faults = [proxy.refuses(429, Retry_After=3600)]
    with pytest.raises(UnavailableError) as refusal:
        connect(proxy.url).whoami()
    assert (refusal.value.status, refusal.value.retry_after, pauses) == (429, 3600, [])


def test_retries_end(connect, proxy, pauses):
    proxy.faults = [proxy.refuses(502), proxy.hangs_up, proxy.hangs_up]
    with pytest.raises(UnavailableError, match=r"No reply from Stilltrue at 127\.0\.0\.1"):
        connect(proxy.url, retries=2).whoami()
    assert (len(proxy.keys), len(pauses)) == (3, 2)


@pytest.mark.parametrize("status", [200, 302, 404])
def test_another_servers_reply_is_not_retried_followed_or_believed(connect, proxy, status):
    proxy.faults = [proxy.refuses(status, Location=f"{proxy.url}/elsewhere")]
    with pytest.raises(RequestError, match="not as Stilltrue does"):
        connect(proxy.url).get("e", "k")
    assert len(proxy.paths) == 1


def test_a_proxy_in_the_environment_is_not_given_the_token(space, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert Stilltrue(space.url, space.token).whoami().scope == "admin"
    assert proxy.paths == []
