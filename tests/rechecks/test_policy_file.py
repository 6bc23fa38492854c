from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from knowledge.models import Checker, KindOverride, Source

EXAMPLE = (Path(__file__).parents[2] / "examples" / "policy.yaml").read_text()


@pytest.fixture
def load(store, tmp_path):
    def load(content):
        path = tmp_path / "policy.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        call_command("policy", "load", str(path))

    return load


@pytest.mark.parametrize(
    "saved",
    [EXAMPLE, EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"), EXAMPLE.encode("utf-16")],
    ids=["plain", "windows", "utf-16"],
)
def test_the_example_loads_however_it_was_saved(load, agent, saved):
    load(saved)
    load(saved)
    kinds = {kind["name"]: kind for kind in agent.get("kinds")["items"]}
    assert (kinds["package.version"]["checker"], kinds["medication.dose"]["strict"]) == (
        "pypi",
        True,
    )
    assert Source.objects.get().reliability == 0.9


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "sections"),
        ("kinds: {}", "kinds: There is no such field"),
        ("types:\n\ta: 1", "line 2"),
        ("types:\n  a: {fresh_for: 1h}\n  a: {fresh_for: 2h}", "duplicate key"),
        ("types:\n  a: {fresh_for: 30}", "types.a.fresh_for: Give a duration with its unit"),
        ("types:\n  a: {fresh_for: 1h, absent_values: [2026-01-01]}", "must be JSON"),
        ("types:\n  a: {fresh_for: 1h}\n  b: {fresh_for: 1h, checker: nope}", "types.b.checker"),
        (EXAMPLE.replace("$.info", "info"), "checkers.pypi.select"),
        (EXAMPLE.replace("checker: pypi", "checker: pipy"), "The nearest: pypi"),
    ],
)
def test_a_bad_file_is_refused_whole(load, content, cause):
    with pytest.raises(CommandError) as refusal:
        load(content)
    assert cause in str(refusal.value)
    assert not KindOverride.objects.exists()
    assert not Checker.objects.exists()


def test_a_databases_secret_cannot_be_sent_elsewhere_through_the_api(load, admin, source):
    load("secrets: [DB, KEY]\ncheckers: {db: {type: sql, url: '{secret.DB}', prove: true}}")
    admin.call("DELETE", "checkers/db", expect=None)
    admin.checker("fine", url=source.url + "/{secret.KEY}")
    assert (
        "only the policy file"
        in admin.checker("leak", 403, url=source.url + "/{secret.DB}")["detail"]
    )
