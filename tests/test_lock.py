"""The requirements files agree with pyproject.toml. If they don't, run `make lock`."""

import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def applying(lines, extra=""):
    requirements = map(Requirement, lines)
    return [r for r in requirements if not r.marker or r.marker.evaluate({"extra": extra})]


def pins_in(file):
    pins = {}
    for pin in applying((ROOT / file).read_text().splitlines()):
        [exact] = pin.specifier
        assert exact.operator == "=="
        pins[canonicalize_name(pin.name)] = exact.version
    return pins


def needs_of(name, extra):
    if name == PROJECT["name"]:
        return PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
    return metadata.requires(name) or []


@pytest.mark.parametrize(
    ("file", "wanted"),
    [("requirements.txt", "stilltrue"), ("requirements-dev.txt", "stilltrue[dev]")],
)
def test_the_lock_holds_what_is_needed_and_nothing_else(file, wanted):
    pins = pins_in(file) | {PROJECT["name"]: PROJECT["version"]}
    waiting, reached = [Requirement(wanted)], set()
    while waiting:
        needed = waiting.pop()
        name = canonicalize_name(needed.name)
        assert needed.specifier.contains(pins[name], prereleases=True), needed
        for extra in {"", *needed.extras}:
            if (name, extra) not in reached:
                reached.add((name, extra))
                waiting += applying(needs_of(name, extra), extra)
    assert {name for name, _ in reached} == set(pins)


def test_the_tests_run_on_the_versions_that_users_get():
    assert pins_in("requirements.txt").items() <= pins_in("requirements-dev.txt").items()
