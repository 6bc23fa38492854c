"""The page moves on while a change is on its way, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import ago
from tests.support.browsing import press, visit
from tests.support.programs import until


class Delay:
    """The server gets one request at once, and the page gets its reply when it is released."""

    def __init__(self, page):
        self.page, self.held = page, []
        self.applies_to = lambda request: request.method == "POST"
        page.route("**/spaces/**", self._hold)

    def _hold(self, route):
        if self.held or not self.applies_to(route.request):
            route.continue_()
        else:
            self.held += [route, route.fetch()]

    def wait(self):
        # Playwright runs the route's handler only during one of its own calls.
        until(lambda: self.page.wait_for_timeout(10) or self.held)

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


def test_a_closed_dialogs_reply_leaves_the_cursor_where_it_is(page, delay):
    page.keyboard.press("c")
    page.locator("dialog textarea").fill("corrected")
    page.keyboard.press("Control+Enter")
    delay.wait()
    press(page, "Cancel")
    expect(page.locator("#dialog-form")).to_have_count(0)
    page.keyboard.press("j")
    delay.release()
    expect(page.locator(".item.settled")).to_have_count(1)
    expect(page.locator(".cursor .value")).to_have_text("b")


def test_words_for_a_late_dialog_decide_nothing_even_after_a_refresh(page, agent, delay):
    delay.applies_to = lambda request: "/correct/" in request.url
    page.keyboard.press("c")
    delay.wait()
    refresh(page, agent)
    page.keyboard.type("wd")
    delay.release()
    expect(page.locator("dialog textarea")).to_be_focused()
    expect(page.locator(".item.settled, .item.under-way")).to_have_count(0)
    assert agent.keys(verdict="out") == []


def test_a_key_behind_a_waiting_undo_decides_nothing(page, agent, delay):
    page.keyboard.type("suw")
    delay.wait()
    delay.release()
    expect(page.locator(".toast")).to_contain_text("Undone")
    expect(page.locator(".item.settled, .item.under-way")).to_have_count(0)
    assert agent.keys(state="stale", verdict="in") == ["a", "b", "c"]


def test_a_reply_that_never_comes_holds_up_no_later_decision(page, agent, delay):
    page.evaluate("htmx.config.defaultTimeout = 3000")
    page.keyboard.type("sw")
    expect(page.locator(".item.refused .value")).to_have_text("a")
    until(lambda: page.wait_for_timeout(10) or agent.keys(verdict="out") == ["b"])


def test_undo_pressed_twice_is_sent_once(page, agent, delay):
    undos = []
    page.on("request", lambda request: "/undo/" in request.url and undos.append(request))
    delay.applies_to = lambda request: "/undo/" in request.url
    page.keyboard.press("w")
    page.locator(".toast").get_by_role("button", name="Undo").dblclick()
    delay.wait()
    delay.release()
    expect(page.locator(".toast")).to_contain_text("Undone")
    expect(page.locator(".item.settled, .item.under-way")).to_have_count(0)
    assert len(undos) == 1
    page.keyboard.press("d")
    expect(page.locator(".item.settled")).to_have_count(1)


def test_a_late_form_does_not_reopen_its_dialog(installation, page, delay):
    visit(page, installation, "checkers/")
    delay.applies_to = lambda request: "type=mcp" in request.url
    press(page, "Add a checker")
    page.get_by_label("Type").select_option("mcp")
    delay.wait()
    press(page, "Cancel")
    expect(page.locator("#dialog-form")).to_have_count(0)
    page.evaluate("""addEventListener('htmx:finally:request', ({ detail }) => {
        window.hasEnded ||= detail.ctx.request.action.includes('type=mcp')
    })""")
    delay.release()
    page.wait_for_function("() => window.hasEnded")
    expect(page.locator("#dialog")).to_be_hidden()
