import re
import signal
import stat

import httpx
import pytest

from tests.support.live import shows_a_crash
from tests.support.programs import listening, until


def test_token_create_prints_the_token_alone_and_makes_a_private_store(installation):
    done = installation.run("token", "create", "bot", "--space", "team", "--subject", "alice")
    assert re.fullmatch(r"st_\w+\n", done.stdout)
    assert done.stderr == ""
    for path in [installation.home / "data", *(installation.home / "data").iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path

    assert "bot\tteam\twrite\talice" in installation.run("token", "list").stdout
    installation.run("token", "revoke", done.stdout[:15])
    assert "bot" not in installation.run("token", "list").stdout
    assert (
        "write" in installation.run("token", "create", "b", "--scopes", "wirte", check=False).stderr
    )


def test_a_user_signs_in_behind_a_tls_proxy_and_no_link_is_logged(installation):
    assert "too short" in installation.run("user", "create", "ops", input="x\n", check=False).stderr
    installation.run("user", "create", "ops", input="correct horse battery\n")
    installation.env["STILLTRUE_URL"] = "https://knowledge.example"
    installation.serve()
    assert "/login/" not in installation.output()

    # What a proxy passes on, over plain HTTP.
    headers = {"Host": "knowledge.example", "Origin": "https://knowledge.example"}
    with httpx.Client(base_url=installation.url, headers=headers, trust_env=False) as proxy:
        token = re.search(r"stilltrue_csrf=(\w+)", proxy.get("/login/").headers["Set-Cookie"])[1]
        fields = {
            "username": "ops",
            "password": "correct horse battery",
            "csrfmiddlewaretoken": token,
        }
        response = proxy.post("/login/", data=fields, headers={"Cookie": f"stilltrue_csrf={token}"})
    assert response.status_code == 302
    assert "Secure" in response.headers["Set-Cookie"]


@pytest.mark.parametrize(
    "name",
    [
        *("DATABASE_URL", "REDIS_URL", "STILLTRUE_ALLOW_NETWORKS", "STILLTRUE_URL"),
        *("STILLTRUE_LOG_LEVEL", "STILLTRUE_LOG_FORMAT", "STILLTRUE_METRICS_TOKEN"),
    ],
)
def test_a_bad_setting_stops_start_up_and_is_named(installation, name):
    done = installation.run("token", "list", check=False, **{name: "nonsense"})
    assert done.returncode == 1
    assert done.stderr.startswith(name)


def test_the_models_and_migrations_agree(installation):
    assert "No changes" in installation.run("makemigrations", "--check", "--dry-run").stdout


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_all_of_it_even_with_a_check_hanging(installation, source, stop):
    installation.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
    server, agent = installation.serve("--workers", "2"), installation.agent()
    source.hangs()
    agent.checker("slow", url=source.url, timeout="10m")
    agent.write("k", 1, check={"checker": "slow"})
    agent.act("recheck", "k")
    until(lambda: source.paths)
    server.send_signal(stop)
    assert server.wait(30) == (-stop if stop == signal.SIGKILL else 0)
    until(lambda: not listening(installation.port))
    assert not shows_a_crash(installation.output())
    if stop != signal.SIGKILL:  # The check was handed back, and needn't wait out its lease.
        installation.serve()
        until(lambda: len(source.paths) == 2)


def test_a_port_in_use_is_refused(installation):
    installation.serve()
    done = installation.run("serve", "--port", str(installation.port), check=False)
    assert "--port" in done.stderr


def test_bodies_over_real_http(installation):
    installation.serve()
    agent = installation.agent()
    chunked = agent.http.post("/api/v1/facts", content=iter([b'{"text":', b' "hi"}']))
    assert chunked.json()["value"] == "hi"
    too_much = b" " * (16 * 1024 * 1024 + 1)
    for body in (too_much, iter([too_much])):
        assert agent.http.post("/api/v1/batch", content=body).status_code == 413


def test_the_lookups_short_cut_answers_as_the_route_does(installation):
    installation.serve()
    agent = installation.agent()
    agent.write("é /", {"n": 10**30}, kind="instruction")
    direct, routed = agent.read("é /"), agent.read("é /", wait=0)
    assert direct | {"age_seconds": 0} == routed | {"age_seconds": 0}
    agent.read("é /", 422, sbject="alice")
    agent.read(["é /", "é /"], 422)
    agent.read("other", 404)
    installation.run("token", "revoke", agent.token)
    agent.read("é /", 401)
