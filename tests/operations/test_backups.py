"""Through the real commands, from one installation into another."""

import csv
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import httpx
import pytest
from django.db import connection

from knowledge.operations import backups
from tests.support import programs
from tests.support.agent import ago, now, on
from tests.support.live import Installation, RemoteAgent

PASSWORD = "a long enough password"


@contextmanager
def another(tmp_path, postgresql, name="another"):
    (tmp_path / name).mkdir()
    with Installation(tmp_path / name, postgresql and postgresql.new_database()) as installed:
        yield installed


def fill(installation):
    installation.run("user", "create", "ops", "--role", "admin", input=f"{PASSWORD}\n")
    installation.serve()
    admin = installation.agent()
    admin.checker("asking", type="agent", instructions="Ask.", checks_per_day=10)
    admin.write(
        "k", "tab\t, \\N, \\. and 東京\n", observed_at=ago("2h"), check={"checker": "asking"}
    )
    admin.write("answer", {"a": [1.5, None]}, inputs=on("k"))
    admin.write("k", 12345678901234567890)
    admin.write("rule", "Be brief.", kind="instruction", subject="u1")
    admin.write("gone", 1)
    admin.post("erase", {"what": "fact", "entity": "e", "key": "gone", "confirm": True})
    return admin


def signs_in(installation):
    with httpx.Client(base_url=installation.url, trust_env=False) as browser:
        token = browser.get("/login/").cookies["stilltrue_csrf"]
        form = {"username": "ops", "password": PASSWORD, "csrfmiddlewaretoken": token}
        return browser.post("/login/", data=form).is_redirect


def assert_carries_on(restored, admin):
    """With the old token, the old password and the old cursor."""
    restored.serve()
    moved, moment = RemoteAgent(restored.url, admin.token), now()
    for key, query in (("k", {"at": ago("1h")}), ("answer", {"at": moment})):
        assert moved.read(key, **query) == admin.read(key, **query)
    for path in ("events", "audit"):
        assert moved.get(path) == admin.get(path)
    assert moved.keys(q="brief", subject="u1") == ["rule"]
    assert signs_in(restored)

    cursor = admin.get("events")["next"]
    moved.write("new", 1)
    moved.write("k", "again")
    assert [event["key"] for event in moved.get("events", cursor=cursor)["items"]] == ["k"]
    assert "Facts: ok" in restored.run("doctor", check=False).stdout


def test_a_backup_during_writes_is_of_one_moment(installation, postgresql, tmp_path):
    admin, file = fill(installation), tmp_path / "store.backup"
    admin.batch([{"entity": side, "key": "before", "value": 0} for side in "ab"])
    with ThreadPoolExecutor() as pool:
        backing_up, rounds = pool.submit(installation.run, "backup", str(file)), count()
        while not backing_up.done():
            n = next(rounds)
            admin.batch([{"entity": side, "key": str(n), "value": n} for side in "ab"])
        backing_up.result()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    with another(tmp_path, postgresql) as restored:
        restored.run("restore", str(file))
        assert_carries_on(restored, admin)
        rows = list(csv.reader(restored.run("export", "--format=csv").stdout.splitlines()))
        assert 0 < sum("a" in row for row in rows) == sum("b" in row for row in rows)
        assert "isn't empty" in restored.run("restore", str(file), check=False).stderr


def test_moving_from_sqlite_to_postgresql(tmp_path):
    file = tmp_path / "store.backup"
    with another(tmp_path, None, "old") as old, programs.postgresql() as server:
        admin = fill(old)
        old.run("backup", str(file))
        with another(tmp_path, server) as new:
            new.run("restore", str(file))
            assert_carries_on(new, admin)


def test_a_row_that_postgresql_refuses_stops_the_move_in_words(tmp_path):
    file = tmp_path / "store.backup"
    with another(tmp_path, None, "old") as old, programs.postgresql() as server:
        old.run("token", "create", "kept")
        old.run("backup", file)
        with closing(sqlite3.connect(file)) as backup, backup:
            backup.execute("UPDATE accounts_token SET scope = 'longer than its column'")
        with another(tmp_path, server) as new:
            refusal = new.run("restore", file, check=False).stderr
            assert refusal.startswith("CommandError: Nothing was changed.")
            assert "accounts_token" in refusal


def test_what_cannot_be_restored_leaves_the_database_empty(installation, postgresql, tmp_path):
    file, broken = tmp_path / "store.backup", tmp_path / "broken"
    installation.run("token", "create", "kept")
    installation.run("backup", str(file))
    whole = file.read_bytes()
    with another(tmp_path, postgresql) as restored:
        for content in (b'{"type": "stilltrue"}', whole[: len(whole) // 2]):
            broken.write_bytes(content)
            assert "Nothing was changed" in restored.run("restore", broken, check=False).stderr
        assert "There is no store" in restored.run("backup", file, check=False).stderr
        restored.run("restore", file)
        assert "kept" in restored.run("token", "list").stdout


@pytest.mark.django_db(transaction=True)
def test_a_failed_backup_leaves_the_last_one(tmp_path, monkeypatch):
    file = tmp_path / "store.backup"
    file.write_text("the last one")

    def full_disk(path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backups, "_flush", full_disk)
    with pytest.raises(OSError, match="No space"):
        backups.back_up(file)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(file, "the last one")]


def test_a_backup_never_replaces_the_database(tmp_path):
    with another(tmp_path, None) as installed:
        installed.run("token", "create", "kept")
        own = installed.home / "data" / "stilltrue.sqlite3"
        assert "the database itself" in installed.run("backup", own, check=False).stderr


def test_the_password_is_on_no_command_line(monkeypatch):
    started = {}

    def run(command, env, **_):
        started.update(command=command, env=env)
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setitem(connection.settings_dict, "PASSWORD", "open sesame")
    monkeypatch.setattr(subprocess, "run", run)
    backups._run("pg_dump")
    assert "sesame" not in str(started["command"])
    assert started["env"]["PGPASSWORD"] == "open sesame"
