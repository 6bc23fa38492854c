import pytest
from playwright.sync_api import sync_playwright

from tests.support import programs
from tests.support.live import Installation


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
        page, faults = browser.new_page(timezone_id="Asia/Tokyo", locale="en-GB"), []
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        yield page
        browser.close()
    assert faults == []
