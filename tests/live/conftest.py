import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import programs
from tests.support.live import Installation

expect.set_options(timeout=20_000)


@pytest.fixture
def installation(tmp_path, postgresql):
    with Installation(tmp_path, postgresql and postgresql.new_database()) as installed:
        yield installed


@pytest.fixture
def page():
    """In real Chromium. Fails the test on a script error or a breach of the content policy."""
    chromium = programs.find("chromium chromium-browser google-chrome", "chromium")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        context = browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB")
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def agent(installation, page):
    """An admin token of a served store, which `page` is signed in to."""
    installation.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
    installation.serve()
    page.goto(installation.link())
    return installation.agent()
