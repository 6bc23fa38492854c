"""No container runs here. This holds the Dockerfile and the compose file to the product."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
from django.core.management import load_command_class
from ruamel.yaml import YAML

from tests.machines.fleet import CONNECTIONS
from tests.support import nginx
from tests.support.live import RemoteAgent
from tests.support.programs import free_port, listening, until

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "compose.yaml").read_text()
SERVICES = YAML(typ="safe").load(COMPOSE)["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")


def instruction(name):
    return json.loads(re.search(rf"^{name} [^[]*(\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


def test_the_commands_and_variables_exist():
    for name, *options in [instruction("CMD"), *(SERVICES[s]["command"] for s in CONNECTIONS)]:
        load_command_class("stilltrue", name).create_parser("stilltrue", name).parse_args(options)
    wiring = "".join(file.read_text() for file in (ROOT / "stilltrue").glob("*.py"))
    for variable in [*SERVICES["web"]["environment"], *re.findall(r"STILLTRUE_\w+", DOCKERFILE)]:
        assert f'"{variable}"' in wiring


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    admitted = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(admitted) == needed | {"pyproject.toml", "requirements.txt"}
    assert instruction("ENTRYPOINT") == list(project["project"]["scripts"])


def test_no_secret_has_a_default_and_only_the_proxy_is_published_on_loopback():
    assert set(re.findall(r"\$\{\w*(?:PASSWORD|SECRET)\w*(..)", COMPOSE)) == {":?"}
    [port] = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert port.startswith("127.0.0.1:")


def test_postgresql_admits_every_connection_that_may_be_opened():
    allowed = re.search(r"max_connections=(\d+)", COMPOSE)[1]
    opened = sum(most * SERVICES[name]["deploy"]["replicas"] for name, most in CONNECTIONS.items())
    assert opened < int(allowed)


def test_the_proxy_goes_round_a_dead_web_process_and_the_health_check_tells(fleet, tmp_path):
    def is_healthy(web):
        _, option, code = instruction("HEALTHCHECK")
        probe = [sys.executable, option, code.replace(":8000", f":{web.port}")]
        return subprocess.run(probe, capture_output=True).returncode == 0

    fleet.boot(fleet.webs)
    [mount], port = SERVICES["proxy"]["volumes"], free_port()
    # In place of Docker's DNS: nginx looks among the upstreams first.
    webs = "".join(f"server 127.0.0.1:{web.port};" for web in fleet.webs)
    server = f"upstream web {{ {webs} }}\n" + (ROOT / mount.partition(":")[0]).read_text()
    replacements = {
        "listen 8080": f"listen 127.0.0.1:{port}",
        "web:8000": "web",
        "resolver 127.0.0.11": "# resolver",
    }
    with nginx.running(tmp_path, port, server, replacements):
        agent = RemoteAgent(f"http://127.0.0.1:{port}", fleet.webs[0].agent().token)
        until(lambda: all(map(is_healthy, fleet.webs)))
        fleet.webs[0].crash()
        until(lambda: not listening(fleet.webs[0].port))
        for n in range(4):
            assert agent.write("k", n)["stamp"]["n"] == n + 1
        assert httpx.get(f"http://127.0.0.1:{port}/login/", trust_env=False).status_code == 200
    fleet.postgresql.stop()
    until(lambda: not any(map(is_healthy, fleet.webs)))
