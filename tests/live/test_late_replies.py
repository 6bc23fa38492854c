"""The page moves on while a change is on its way, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import ago
from tests.support.browsing import press, visit


class Delay:
    """The server gets the next POST at once, and the page gets its reply when it is released."""

    def __init__(self, page):
        self.page, self.held = page, []
        page.route("**/spaces/**", self._hold)

    def _hold(self, route):
        if self.held or route.request.method != "POST":
            route.continue_()
        else:
            self.held += [route, route.fetch()]

    def wait(self):
        while not self.held:
            self.page.wait_for_timeout(10)

    def release(self):
        route, response = self.held
        route.fulfill(response=response)


@pytest.fixture
def delay(installation, page, agent):
    agent.batch({"key": key, "value": key, "observed_at": ago("40d")} for key in ("a", "b", "c"))
    visit(page, installation, "review/")
    return Delay(page)


def refresh(page, agent):
    """The last row's new value shows that it has landed."""
    agent.write("c", "moved", observed_at=ago("39d"))
    page.evaluate("htmx.trigger(document.body, 'changed')")
    expect(page.locator(".item").last).to_contain_text("moved")


def test_a_refresh_that_overtakes_a_reply_leaves_the_decision_undoable(page, agent, delay):
    page.keyboard.press("s")
    delay.wait()
    refresh(page, agent)
    delay.release()
    page.locator(".toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".toast")).to_contain_text("Undone")
    expect(page.locator(".item.settled, .item.under-way")).to_have_count(0)
    assert agent.keys(state="stale") == ["a", "b", "c"]


def test_a_waiting_decision_is_about_the_value_that_was_on_screen(page, agent, delay):
    page.keyboard.type("ss")
    delay.wait()
    agent.write("b", "unseen", observed_at=ago("39d"))
    refresh(page, agent)
    delay.release()
    expect(page.locator(".toast.failed")).to_contain_text("It is now: unseen")
    assert agent.keys(state="stale") == ["b", "c"]


def test_a_search_waits_for_the_decisions_before_it(page, agent, delay):
    page.evaluate("addEventListener('htmx:confirm', (e) => (window.last = e.detail.ctx.request))")
    page.keyboard.type("ss/c")
    delay.wait()
    page.wait_for_function("() => window.last?.method === 'GET'")
    delay.release()
    expect(page.locator(".item")).to_have_count(1)
    expect(page.locator(".toast").get_by_role("button", name="Undo")).to_be_visible()
    assert agent.keys(state="stale") == ["c"]


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_dialog_closed_while_it_saves_still_tells_how_that_ended(page, agent, delay, is_refused):
    page.keyboard.press("c")
    page.locator("dialog textarea").fill("corrected")
    if is_refused:
        agent.write("a", "unseen", observed_at=ago("39d"))
    page.keyboard.press("Control+Enter")
    delay.wait()
    press(page, "Cancel")
    expect(page.locator("#dialog-form")).to_have_count(0)
    delay.release()
    expect(page.locator("#not-saved" if is_refused else ".toast")).to_be_visible()
    expect(page.locator(".item").first).to_contain_text("unseen" if is_refused else "corrected")
