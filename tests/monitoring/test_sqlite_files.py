"""SQLite's files, deleted or replaced under a running server. These run on SQLite in both runs."""

import shutil

import pytest

from tests.monitoring.support import database_of, get
from tests.support.live import Installation
from tests.support.programs import until


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path) as installed:
        yield installed


def keys_in(installation):
    with database_of(installation) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {key for (key,) in database.execute("SELECT key FROM facts_now")}


def notices(installation):
    """Both the web process and the worker's do. Until then, either may still add to the log."""
    assert get(installation, "/healthz").status_code == 503
    until(lambda: installation.output().count("deleted, moved or replaced") >= 2)


def test_a_deleted_log_loses_no_acknowledged_write(installation):
    server, agent = installation.serve(), installation.agent()
    agent.write("kept", 1)
    (installation.home / "data/stilltrue.sqlite3-wal").unlink()
    agent.write("unsure", 1, 503)
    notices(installation)
    installation.kill(server)
    assert "kept" in keys_in(installation)


def test_a_file_put_in_its_place_is_neither_served_nor_damaged(installation):
    file, backup = installation.home / "data/stilltrue.sqlite3", installation.home / "backup"
    server, agent = installation.serve(), installation.agent()
    agent.write("early", 1)
    installation.run("backup", str(backup))
    agent.write("late", 1)
    away = file.rename(installation.home / "away")
    backup.rename(file)
    agent.write("unsure", 1, 503)
    agent.read("early", 503)
    notices(installation)
    until(lambda: file.with_suffix(".sqlite3-wal").stat().st_size == 0)
    installation.kill(server)
    assert keys_in(installation) == {"early"}
    shutil.move(away, file)
    assert keys_in(installation) >= {"early", "late"}


def test_the_file_alone_is_whole_after_a_clean_stop(installation):
    server = installation.serve()
    installation.agent().write("kept", 1)
    server.terminate()
    assert server.wait(30) == 0
    (installation.home / "data/stilltrue.sqlite3-wal").unlink(missing_ok=True)
    assert keys_in(installation) == {"kept"}
