"""Each store in this folder was written by the version that it is named after."""

import json
import lzma

import httpx
import pytest

from tests.stored.make import FOLDER, PASSWORD
from tests.support import programs
from tests.support.live import Installation, RemoteAgent
from tests.support.signing_in import sign_in

VERSIONS = [file.stem for file in sorted(FOLDER.glob("*.json"))]
PAGES = ["", "review/", "pins/", "imports/", "checkers/asking/", "settings/kinds/price/"]


def as_far_as(known, reply):
    """A later version may add fields."""
    if isinstance(known, dict) and isinstance(reply, dict):
        return {name: as_far_as(known[name], reply[name]) for name in known if name in reply}
    if isinstance(known, list) and isinstance(reply, list) and len(known) == len(reply):
        return list(map(as_far_as, known, reply, strict=False))
    return reply


@pytest.fixture(params=VERSIONS)
def opened(request, tmp_path, postgresql):
    """Restored, brought up to date, and under --postgresql moved there."""
    file = tmp_path / "backup"
    file.write_bytes(lzma.decompress((FOLDER / f"{request.param}.sqlite3.xz").read_bytes()))
    if postgresql:
        (tmp_path / "old").mkdir()
        old = Installation(tmp_path / "old")
        for command in (["restore", file], ["token", "list"], ["backup", file]):
            old.run(*command)
    with Installation(tmp_path, postgresql and postgresql.new_database()) as installation:
        installation.run("restore", file)
        # Then `serve` runs no worker, which would prune these old events. It never dials Redis.
        installation.env["REDIS_URL"] = f"redis://127.0.0.1:{programs.free_port()}"
        installation.serve()
        del installation.env["REDIS_URL"]
        yield installation, json.loads((FOLDER / f"{request.param}.json").read_text())


def test_there_is_a_store_to_open():
    assert VERSIONS


def test_an_earlier_store_opens_whole_and_carries_on(opened):
    installation, expected = opened
    admin = RemoteAgent(installation.url, expected["token"])
    for path, query, reply in expected["replies"]:
        assert as_far_as(reply, admin.get(path, **query)) == reply
    assert admin.keys(q="東京") == ["text"]
    assert [item["fact"]["key"] for item in admin.get("proposals")["items"]] == ["pin"]
    assert 0 <= admin.read("p0", chance=True)["chance"] <= 1

    with httpx.Client(base_url=installation.url, trust_env=False) as browser:
        assert sign_in(browser, "ops", PASSWORD).is_redirect
        for page in PAGES:
            assert browser.get(f"/spaces/default/{page}").status_code == 200

    admin.write("long", "down", observed_at="2026-02-26T01:00:10Z")
    assert admin.read("long", at="2026-02-26T01:00:20Z")["value"] == "down"
    findings = installation.run("doctor", check=False).stdout
    assert all(f"{check}: ok" in findings for check in ("Database", "Facts", "Counts")), findings
