"""The wheel, its types and the examples, each in a process of its own."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "agents"
PRINTED = {
    "briefing.py": ["Billing is up, and mail is up.", "service='mail' was refuted"],
    "graph.py": ["['I drink green tea']"],
    "quote.py": ["working it out\nasking norda\n640\n640\nworking it out\n655\n"],
    "remember.py": ["allergic to peanuts (fresh", "in Porto (STALE, last checked 5 hours ago"],
}
# None in sys.modules makes an import fail.
RUN_WITHOUT = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
runpy.run_path(sys.argv[1], run_name="__main__")
"""
TYPED = """
from collections.abc import Iterator
from typing import assert_type
from stilltrue_client import AsyncStilltrue, Fact, Saved, Stilltrue

async def use(sync: Stilltrue, other: AsyncStilltrue) -> None:
    assert_type(sync.write("e", "k", 1, ttl="1h"), Saved)
    assert_type(await other.get("e", "k"), Fact | None)
    assert_type(sync.facts(kind="k"), Iterator[Fact])
    assert_type([fact async for fact in other.facts()], list[Fact])

    @sync.tool(ttl="1h")
    def tool(city: str) -> int: return 1
    assert_type(tool("Oslo"), int)

    # Under --strict, each of these is an error unless the mistake is caught.
    tool(1)  # type: ignore[arg-type]
    sync.write("e", "k", 1, tll="1h")  # type: ignore[call-arg]
    sync.page(state="old")  # type: ignore[arg-type]
    other.tool(ttl="1h")(tool)  # type: ignore[type-var]
"""


def python(*arguments, cwd, **env):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT / "client")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return str(folder / "site")


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_each_example_runs_on_the_wheel_with_no_django(name, installed, space, tmp_path):
    absent = ["django", "knowledge", *([] if name == "graph.py" else ["langgraph"])]
    settings = {"STILLTRUE_URL": space.url, "STILLTRUE_TOKEN": space.token}
    printed = python(
        "-c", RUN_WITHOUT, EXAMPLES / name, *absent, cwd=tmp_path, PYTHONPATH=installed, **settings
    )
    for words in PRINTED[name]:
        assert words in printed


def test_the_wheel_has_precise_types_for_both_clients(installed, tmp_path):
    assert "Success" in python(
        "-m", "mypy", "--strict", "-c", TYPED, cwd=tmp_path, PYTHONPATH=installed
    )
