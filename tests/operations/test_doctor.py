import json
import stat
from contextlib import suppress
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from checkers.demo import space as demo
from knowledge import clock as store_clock
from knowledge.accounts.models import Space
from knowledge.erasing import scrubbing
from knowledge.models import Checker, Fact, Mark, Observation
from knowledge.operations import refolding
from knowledge.operations.backups import sqlite_files
from knowledge.reads.upkeep import HEARTBEAT
from knowledge.store import settling
from tests.support import programs
from tests.support.agent import ago, on
from tests.support.live import Installation


@pytest.fixture(autouse=True)
def as_when_served(store, clock, postgresql):
    if not postgresql:
        for file in filter(Path.exists, sqlite_files()):
            file.chmod(0o600)
    Mark(HEARTBEAT, store_clock.now()).save()


def doctor(*options, is_well):
    """Its lines that aren't "ok"."""
    output, ended_well = StringIO(), False
    with suppress(CommandError):
        call_command("doctor", *options, stdout=output)
        ended_well = True
    assert ended_well == is_well, output.getvalue()
    return [line for line in output.getvalue().splitlines() if not line.endswith(": ok")]


def test_a_sound_store_is_well(admin, operator, monkeypatch):
    demo.load()
    admin.write("k", {"a": 1, "b": 2.0})
    admin.write("k", {"b": 2, "a": 1})
    admin.write("k", "late", observed_at=ago("1h"))
    operator.undo(operator.correct("k", 3))
    admin.batch([{"key": f"answer{n}", "value": n, "inputs": on("k")} for n in range(3)])
    assert doctor(is_well=True) == []

    monkeypatch.setattr(settling, "AT_ONCE", 1)
    admin.write("k", "changed")
    assert settling.is_settling(admin.space.pk)
    assert doctor(is_well=True) == []


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda fact: {"stale_at": 5, "in_until": 7}, "stale_at, in_until"),
        (lambda fact: {"value": '"other"'}, "value"),
        (lambda fact: {"digest": "0"}, "digest"),
        (lambda fact: {"held": "null"}, "fold"),
        (lambda fact: {"held": json.dumps(json.loads(fact.held) | {"newest_at": 1})}, "fold"),
    ],
)
def test_it_finds_and_repairs_what_differs_from_the_log(admin, monkeypatch, damage, named):
    monkeypatch.setattr(refolding, "OBSERVATIONS_A_BATCH", 1)
    admin.write("first", 1)
    admin.batch([{"key": "k", "value": n} for n in range(70)])
    admin.write("answer", 1, inputs=on("k"))
    before = admin.get("facts", verdict="in"), Observation.objects.count()
    Fact.objects.filter(key="k").update(**damage(Fact.objects.get(key="k")))

    found = doctor(is_well=False)
    assert f"key 'k' differs from its log in: {named}." in found[0]
    assert doctor(is_well=False) == found
    assert doctor("--fix", is_well=True) == [f"{found[0]} Fixed."]
    assert doctor(is_well=True) == []
    assert (admin.get("facts", verdict="in"), Observation.objects.count()) == before


def test_a_row_that_cannot_be_read_does_not_end_the_check(admin):
    admin.write("k", 1)
    Fact.objects.update(held="{")
    [found] = doctor(is_well=False)
    assert found.startswith("Facts: The check couldn't be finished")


@pytest.mark.parametrize("start", [0, 20 * 4096])
def test_a_damaged_file_is_reported(tmp_path, start):
    installed = Installation(tmp_path)
    installed.run("token", "create", "kept")
    with (tmp_path / "data" / "stilltrue.sqlite3").open("r+b") as file:
        file.seek(start)
        file.write(b"damage" * 40_000)
    done = installed.run("doctor", check=False)
    assert "restore a backup" in done.stdout
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)


def test_it_neither_makes_a_store_nor_upgrades_one(installation):
    for _ in range(2):
        assert "There is no store" in installation.run("doctor", check=False).stdout
    installation.run("migrate", "contenttypes")
    for _ in range(2):
        assert "an older version" in installation.run("doctor", check=False).stdout


def test_no_worker(clock):
    clock.advance("1m")
    assert "Start `serve`" in doctor("--fix", is_well=False)[0]


def test_redis(settings):
    port = programs.free_port()
    settings.REDIS_URL = f"redis://127.0.0.1:{port}/0"
    with programs.redis(port):
        assert doctor(is_well=True) == []
    assert "Check REDIS_URL" in doctor(is_well=False)[0]


def test_a_file_that_others_can_read(settings):
    key = settings.HOME / "secret_key"
    key.chmod(0o644)
    assert "secret_key is open to other users" in doctor(is_well=False)[0]
    doctor("--fix", is_well=True)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_checkers_secrets_and_definitions(admin, monkeypatch):
    Space.objects.update(secret_names=["PRICES_KEY"])
    admin.checker("prices", url="https://example.com/", headers={"Key": "{secret.PRICES_KEY}"})
    assert "PRICES_KEY isn't set" in doctor(is_well=False)[0]
    monkeypatch.setenv("PRICES_KEY", "hush")
    assert doctor(is_well=True) == []
    Checker.objects.update(settings={"type": "http"})
    assert "needs defining again. url" in doctor(is_well=False)[0]


@pytest.mark.django_db(transaction=True)
def test_an_erasure_that_left_the_file_as_it_was(admin, postgresql, monkeypatch):
    admin.write("k", 1)
    with monkeypatch.context() as patched:
        patched.setattr(scrubbing, "has_room", lambda: False)
        admin.post("erase", {"what": "entity", "entity": "e", "confirm": True})
    doctor(is_well=bool(postgresql))
    doctor("--fix", is_well=True)
    assert doctor(is_well=True) == []
