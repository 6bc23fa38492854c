"""The command and the dialog, beside a real server."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from playwright.sync_api import expect

from tests.operations.traces import files_with
from tests.support.agent import on
from tests.support.live import shows_a_crash

MARK = "zq7mark"


def test_the_command_while_the_server_runs(installation, postgresql):
    installation.serve()
    admin, database = installation.agent(), installation.home / "data" / "stilltrue.sqlite3"
    for round in range(3):  # Rows that grow move between pages, and leave copies behind.
        admin.batch(
            [
                {"key": f"k{n}", "value": f"{subject} " * (1 + round * 9), "subject": subject}
                for n in range(300)
                for subject in (MARK, "stays")
            ]
        )
    assert postgresql or files_with(MARK, database)

    arguments = ("erase", "subject", "--subject", MARK)
    assert "would erase: 300 facts, 900 observations" in installation.run(*arguments).stdout
    admin.read("k0", subject=MARK)
    assert "Erased: 300 facts, 900 observations" in installation.run(*arguments, "--yes").stdout

    assert postgresql or files_with(MARK, database) == []
    admin.read("k0", 404, subject=MARK)
    assert admin.read("k0", subject="stays")["verdict"] == "in"
    admin.write("later", 1)
    assert "no such subject" in installation.run(*arguments, "--yes", check=False).stderr
    assert not shows_a_crash(installation.output())


def test_a_large_file_is_rewritten_and_loses_no_write(installation, postgresql):
    admin, database = installation.agent(), installation.home / "data" / "stilltrue.sqlite3"
    if not postgresql:
        with closing(sqlite3.connect(database)) as file:
            # A copy in a page's unused part, such as moving rows about leaves.
            file.executescript(f"""
                PRAGMA secure_delete = OFF;
                CREATE TABLE ballast AS SELECT '{MARK}' AS content;
                INSERT INTO ballast VALUES (zeroblob(140 * 1024 * 1024));
                DELETE FROM ballast WHERE content = '{MARK}';
            """)
        assert files_with(MARK, database)
    installation.serve()
    admin.write("k", 1, subject=MARK)

    with ThreadPoolExecutor() as pool:
        erasing = pool.submit(installation.run, "erase", "subject", "--subject", MARK, "--yes")
        written = []
        while not erasing.done():
            written.append(admin.write("counter", len(written)))
        erasing.result()
    assert postgresql or files_with(MARK, database) == []
    assert admin.read("counter")["stamp"]["n"] == len(written)


def test_the_dialog(installation, page):
    installation.serve()
    admin = installation.agent()
    admin.write("home & away", "12 Harbour Road")
    admin.write("route", "Left at Harbour Road", inputs=on("home & away"))
    admin.write("other", 1)
    page.goto(installation.link())
    page.goto(f"{installation.url}/spaces/default/fact/?entity=e&key=home+%26+away")

    page.get_by_role("button", name="Erase…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("1 fact, 1 derived answer, 2 observations")
    expect(dialog.get_by_role("link")).to_contain_text("route")
    page.keyboard.press("Enter")  # It is Cancel that has the focus.
    expect(dialog).to_be_hidden()
    assert len(admin.keys()) == 3

    page.get_by_role("button", name="Erase…").click()
    dialog.get_by_role("button", name="Erase").click()
    page.wait_for_url("**/audit/")
    expect(page.get_by_text("Erase a fact")).to_be_visible()
    assert admin.keys() == ["other"]
