"""Schemathesis makes requests, valid and not, from the server's own OpenAPI document."""

import re
import subprocess
import sys

from tests.support.agent import on

# These take a URL, which the server would then ask. Nothing else can give it one.
DIAL_OUT = ["put_checker", "try_a_checker", "put_webhook"]
# Names that exist, so that requests get past "not found". Nothing waits.
CONFIGURATION = """
[dictionaries]
entities = { values = ["e"] }
keys = { values = ["fact", "answer", "pin"] }
names = { values = ["general", "agents"] }

[parameters]
wait = 0
entity = { dictionary = "entities", probability = 0.8 }
key = { dictionary = "keys", probability = 0.8 }
name = { dictionary = "names", probability = 0.5 }
"body.entity" = { dictionary = "entities", probability = 0.8 }
"body.key" = { dictionary = "keys", probability = 0.8 }
"""


def test_no_request_is_answered_with_a_server_error(installation, tmp_path):
    installation.serve()
    agent = installation.agent()
    agent.checker("agents", type="agent")
    agent.write("fact", 1, check={"checker": "agents"})
    agent.write("answer", 2, inputs=on("fact"))
    agent.write("pin", "Be brief", kind="instruction")
    paths = agent.get("openapi.json")["paths"]
    operations = {each["operationId"] for path in paths.values() for each in path.values()}
    # Revoking its own token would turn the rest of the run into 401s.
    left_out = {*DIAL_OUT, "revoke_token"}
    assert left_out <= operations

    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run"),
            f"{installation.url}/api/v1/openapi.json",
            f"--header=Authorization: Bearer {agent.token}",
            *(f"--exclude-operation-id={each}" for each in left_out),
            *("--checks=not_a_server_error", "--phases=fuzzing", "--max-examples=20", "--seed=1"),
            *("--generation-database=none", "--suppress-health-check=all", "--max-redirects=0"),
        ],
        cwd=tmp_path,
        env={"NO_PROXY": "*"},
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    assert int(re.findall(r"Tested: (\d+)", run.stdout)[0]) == len(operations - left_out)
    assert agent.get("webhooks")["items"] == []
    assert {each["type"] for each in agent.get("checkers")["items"]} <= {"agent"}
