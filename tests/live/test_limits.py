"""Rate limits and sign-in throttling, in the real server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.support.live import Installation
from tests.support.signing_in import sign_in


def test_a_token_has_one_allowance_for_every_door(installation):
    installation.env["STILLTRUE_REQUESTS_PER_MINUTE"] = "1"
    installation.serve()
    installation.agent().write("k", 1)
    http = installation.agent().http
    lookup = "/api/v1/facts/lookup?entity=e&key=k"
    assert http.get(lookup).json()["value"] == 1
    for refused in (http.get(lookup), http.get("/api/v1/facts"), http.post("/mcp")):
        assert refused.status_code == refused.json()["status"] == 429
        assert int(refused.headers["Retry-After"]) in range(1, 61)


def test_guesses_sent_together_to_two_servers_share_one_limit(installation):
    with ExitStack() as stack:
        twin = stack.enter_context(Installation(installation.home))
        twin.env = installation.env
        installation.serve()
        twin.serve()

        def guess(n):
            headers = {"X-Forwarded-For": f"192.0.2.{n}"}
            url = (installation, twin)[n % 2].url
            with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as http:
                return sign_in(http, "ops", "wrong").status_code

        together = list(stack.enter_context(ThreadPoolExecutor(12)).map(guess, range(12)))
        statuses = together + [guess(n) for n in range(6)]
    assert (statuses.count(200), statuses.count(429)) == (5, 13)


@pytest.mark.parametrize("name", ["STILLTRUE_PROXIES", "STILLTRUE_REQUESTS_PER_MINUTE"])
def test_a_bad_limit_or_proxy_stops_start_up(installation, name):
    assert installation.run("token", "list", check=False, **{name: "-1"}).stderr.startswith(name)
