"""The set-up of docs/deploying.md."""

import re

import httpx
import pytest

from tests.support.live import Installation
from tests.support.nginx import nginx
from tests.support.programs import free_port
from tests.support.signing_in import sign_in

PASSWORD = "correct horse battery"
# Not one that the server admits anyway. It is never looked up: see `ToLoopback`.
HOST = "stilltrue.test"


class ToLoopback(httpx.BaseTransport):
    """What a line in /etc/hosts would do."""

    def __init__(self, **options):
        self._inner = httpx.HTTPTransport(**options)

    def handle_request(self, request):
        local = httpx.Request(
            request.method,
            request.url.copy_with(host="127.0.0.1"),
            headers=request.headers,
            stream=request.stream,
            extensions=request.extensions | {"sni_hostname": HOST},
        )
        return self._inner.handle_request(local)


class Site:
    def __init__(self, installation, url, trust):
        self.installation, self.url, self._trust = installation, url, trust

    def visitor(self, address="127.0.0.1"):
        transport = ToLoopback(verify=self._trust, local_address=address)
        return httpx.Client(base_url=self.url, transport=transport, trust_env=False, timeout=60)

    def agent(self):
        agent, http = self.installation.agent(), self.visitor()
        http.headers["Authorization"] = f"Bearer {agent.token}"
        agent.http = http
        return agent


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgresql):
    folder, port = tmp_path_factory.mktemp("proxied"), free_port()
    url = f"https://{HOST}:{port}"
    with Installation(folder, postgresql and postgresql.new_database()) as installation:
        installation.env |= {"STILLTRUE_URL": url, "STILLTRUE_PROXIES": "127.0.0.1"}
        installation.run("user", "create", "ada", "--role", "admin", input=PASSWORD)
        installation.serve()
        with nginx(folder, HOST, port, installation.port) as trust:
            yield Site(installation, url, trust)


def test_the_deployment_checks_find_nothing(site):
    checked = site.installation.run("check", "--deploy", "--fail-level", "WARNING")
    assert "no issues" in checked.stdout


def test_a_person_signs_in_and_works(site):
    browser = site.visitor()
    assert browser.get("/spaces/default", follow_redirects=True).url == (
        f"{site.url}/login/?next=/spaces/default/"
    )
    assert sign_in(browser, "ada", PASSWORD, Origin="https://other.test").status_code == 403
    assert sign_in(browser, "ada", PASSWORD).status_code == 302
    assert {cookie.name: cookie.secure for cookie in browser.cookies.jar} == {
        f"stilltrue_{name}": True for name in ("session", "csrf", "browser")
    }
    overview = browser.get("/", follow_redirects=True)
    assert overview.url == f"{site.url}/spaces/default/"
    assert overview.headers["Strict-Transport-Security"] == "max-age=31536000"
    for asset in re.findall(r'"(/static/[^"#]+)', overview.text):
        assert browser.get(asset).status_code == 200

    headers = {"X-CSRFToken": browser.cookies["stilltrue_csrf"], "Origin": site.url}
    fields = {"name": "grace", "role": "viewer"}
    invited = browser.post("/spaces/default/settings/member/", data=fields, headers=headers)
    [link] = re.findall(r"https?://[^\s<\"]+", invited.text)
    assert site.visitor().get(link, follow_redirects=True).url == f"{site.url}/password/"


def test_a_printed_link_leads_through_the_proxy(site):
    [link] = re.findall(r"https?://\S+", site.installation.run("user", "link", "ada").stdout)
    assert site.visitor().get(link, follow_redirects=True).url == f"{site.url}/spaces/default/"


def test_an_agent_uses_the_api_up_to_its_own_limits(site):
    agent, longest = site.agent(), "\N{PACKAGE}" * 512
    address = {"entity": longest, "subject": longest[:200]}
    agent.write(longest, "x" * 200_000, **address)
    assert len(agent.read(longest, **address)["value"]) == 200_000
    assert "16 MiB" in agent.post("batch", b" " * (16 * 2**20 + 1), 413)["detail"]
    page = site.visitor().get("/spaces/default/fact/", params={"key": "k", **address})
    assert page.headers["Location"].startswith("/login/")


def test_an_agent_uses_mcp(site):
    http = site.agent().http
    http.headers["Accept"] = "application/json, text/event-stream"
    call = {"name": "remember", "arguments": {"text": "We ship on Mondays"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    saved = http.post("/mcp", json=message, headers={"Origin": site.url}).json()["result"]
    assert saved["structuredContent"]["state"] == "fresh"
    foreign = http.post("/mcp", json=message, headers={"Origin": "https://other.test"})
    assert foreign.status_code == 403


def test_guesses_are_counted_by_the_address_that_the_proxy_saw(site):
    guesser = site.visitor("127.0.0.2")
    claims = ({"X-Forwarded-For": f"192.0.2.{n}"} for n in range(6))
    statuses = [sign_in(guesser, "ada", "wrong", **claim).status_code for claim in claims]
    assert statuses == [200] * 5 + [429]
    assert sign_in(site.visitor("127.0.0.3"), "ada", PASSWORD).status_code == 302


def test_past_the_proxy_pages_lead_back_to_it_and_its_headers_mean_nothing(site):
    claims = {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https"}
    transport = httpx.HTTPTransport(local_address="127.0.0.2")
    with httpx.Client(base_url=site.installation.url, transport=transport, trust_env=False) as http:
        assert http.get("/login/", headers=claims).headers["Location"] == f"{site.url}/login/"
        assert http.get("/healthz").status_code == 200
    assert site.installation.agent().get("whoami")["space"] == "default"
