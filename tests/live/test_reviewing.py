"""The operator's day, in Chromium."""

from playwright.sync_api import expect

from tests.support.agent import ago, on, reasons
from tests.support.browsing import press, visit
from tests.support.live import RemoteAgent
from tests.support.programs import until


def stale(agent, *keys, **fields):
    agent.batch([{"key": key, "value": key, "observed_at": ago("40d"), **fields} for key in keys])


def settled(page):
    return page.locator(".item.settled")


def test_the_whole_keyboard_flow(installation, page, agent, source):
    writer = installation.agent("--scopes", "write")
    source.says(status=500)
    agent.checker("failing", url=source.url)
    for key in ("accepted", "rejected"):
        writer.write(key, key, 202, kind="goal")
    stale(agent, "true", "corrected", "wrong", "pinned", "retracted", "snoozed")
    stale(agent, "rechecked", check={"checker": "failing"})
    until(lambda: agent.get("review")["items"][-1]["explanation"].endswith("500."))
    visit(page, installation, "review/")
    cursor = page.locator(".cursor")

    page.keyboard.type("jjk")
    expect(cursor).to_contain_text("rejected")
    page.keyboard.type("kansc")
    expect(page.locator("dialog textarea")).to_be_focused()
    page.keyboard.type("new words")
    page.keyboard.press("Control+Enter")
    expect(cursor).to_contain_text("wrong")
    page.keyboard.type("wpdz")
    expect(settled(page)).to_have_count(8)
    source.says("rechecked")
    page.keyboard.press("r")
    expect(settled(page)).to_have_count(9)

    assert agent.keys(pinned=True) == ["accepted", "pinned"]
    assert agent.keys(verdict="out") == ["wrong", "retracted"]
    assert agent.keys(state="stale", verdict="in") == ["snoozed"]
    assert agent.read("corrected")["value"] == "new words"
    page.keyboard.type("uu")
    expect(settled(page)).to_have_count(7)
    expect(cursor).to_contain_text("retracted")

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("/snoozed")
    expect(page.locator(".item")).to_have_count(1)
    assert page.evaluate("window.neverReloaded")
    page.go_back()
    expect(page.locator(".item")).to_have_count(2)
    page.wait_for_load_state()
    page.keyboard.press("o")
    expect(page.locator("h1")).to_contain_text("retracted")


def test_a_hundred_keys_as_fast_as_they_come_decide_a_hundred_rows(installation, page, agent):
    stale(agent, *map(str, range(103)))
    visit(page, installation, "review/")
    page.keyboard.type("sw" * 50)
    expect(page.locator(".item")).to_have_count(3, timeout=60_000)
    assert agent.keys(verdict="out") == [str(n) for n in range(1, 100, 2)]
    assert agent.keys(state="fresh") == [str(n) for n in range(0, 100, 2)]


def test_bulk_over_all_that_match_with_a_preview_and_one_undo(installation, page, agent):
    stale(agent, *map(str, range(120)))
    agent.write("answer", 1, inputs=on("119"))
    visit(page, installation, "review/")
    page.keyboard.type("xjx")
    expect(page.locator("#bulk-count")).to_have_text("2 selected")
    page.keyboard.type("XX")
    expect(page.locator("#bulk-count")).to_have_text("120 selected")
    page.keyboard.press("w")
    expect(page.locator("dialog[open]")).to_contain_text("120 facts would go out")
    expect(page.locator("dialog[open]")).to_contain_text("1 answer would go out")
    assert agent.keys(verdict="out") == []
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert agent.keys(verdict="in") == []
    press(page, "Undo")
    expect(page.locator("#bulk-count")).to_have_text("120 to review")
    assert agent.keys(verdict="out") == []


def test_undo_brings_back_the_rows_of_a_page_that_has_turned(installation, page, agent):
    stale(agent, *map(str, range(103)))
    visit(page, installation, "review/")
    page.keyboard.type("wXs")
    expect(page.locator("dialog[open]")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator(".item")).to_have_count(3)
    page.keyboard.type("uu")
    expect(page.locator("#bulk-count")).to_have_text("103 to review")
    page.locator(".item").last.scroll_into_view_if_needed()
    press(page, "Show what is left")
    page.wait_for_function("() => scrollY === 0")


def test_two_operators_clash(installation, page, agent):
    stale(agent, "k")
    installation.run("user", "create", "second", input="correct horse battery\n")
    link = installation.run("user", "link", "second", "--port", str(installation.port)).stdout
    other = page.context.browser.new_page()
    other.clock.install()
    other.goto(link.strip())
    visit(other, installation, "review/")
    other.clock.pause_at(other.evaluate("Date.now() / 1000 + 1"))  # So that it doesn't refresh.

    visit(page, installation, "review/")
    page.keyboard.press("w")
    expect(settled(page)).to_have_count(1)
    other.keyboard.press("s")
    expect(other.locator(".toast")).to_contain_text("someone else decided it")
    assert reasons(agent.read("k")) == [("k", "refuted")]


def test_a_refresh_keeps_the_cursor_the_selection_and_a_half_typed_note(installation, page, agent):
    stale(agent, "a", "b", "c")
    visit(page, installation, "review/")
    page.keyboard.type("jxjs")
    page.get_by_label("Reason").fill("half typ")
    place = page.locator(".cursor").bounding_box()
    agent.act("confirm", "a")
    stale(agent, "newer", kind="location")
    expect(settled(page)).to_have_count(1)

    expect(page.get_by_label("Reason")).to_have_value("half typ")
    expect(page.get_by_label("Reason")).to_be_focused()
    expect(page.get_by_label("Select e b")).to_be_checked()
    expect(page.locator(".cursor .value")).to_have_text("c")
    assert page.locator(".cursor").bounding_box() == place


def test_from_an_empty_space_to_a_connected_agent_and_its_settings(installation, page, agent):
    visit(page, installation, "")
    press(page, "Create a token and connect an agent")
    connected = RemoteAgent(installation.url, page.locator("#new-token").inner_text())
    connected.write("k", 1, observed_at=ago("2h"))
    press(page, "Done")
    expect(page.locator(".stat.fresh b")).to_have_text("1")

    visit(page, installation, "settings/kinds/")
    press(page, "Edit general")
    page.get_by_label("Stale after", exact=True).fill("1")
    press(page, "Preview")
    expect(page.locator("#dialog-error")).to_contain_text("unit")
    page.get_by_label("Stale after", exact=True).fill("1h")
    press(page, "Preview")
    expect(page.locator("dialog[open]")).to_contain_text("1 fact would turn stale")
    expect(page.locator("#dialog-error")).to_be_empty()
    press(page, "Save")
    expect(page.locator("tr", has_text="general")).to_contain_text("1h")


def test_a_suggestion_is_previewed_again_after_an_edit_and_then_accepted(installation, page, agent):
    agent.kind("rate", fresh_for="1h", expire_after="never")
    agent.batch(
        {"key": str(n), "value": 1, "kind": "rate", "observed_at": ago(age)}
        for age in ("900d", "2d")
        for n in range(40)
    )
    suggestion = until(lambda: agent.get("kinds/rate/lifetime")["suggestion"])
    visit(page, installation, "settings/kinds/rate/")
    effects = page.locator("#suggestion .effects")
    expect(effects).to_have_text("40 facts would turn fresh")
    press(page, "Edit")
    page.get_by_label("Expires after", exact=True).fill("1d")
    press(page, "Preview")
    press(page, "Save")
    expect(effects).to_have_text("40 facts would come back")
    press(page, "Accept")
    expect(page.locator("#suggestion h2")).to_have_text("Thresholds")
    [kind] = [each for each in agent.get("kinds")["items"] if each["name"] == "rate"]
    assert kind["fresh_for"] == suggestion["fresh_for"]


def test_times_are_typed_in_the_viewers_zone(installation, page, agent):
    visit(page, installation, "pins/")
    press(page, "Add a pin")
    page.get_by_label("Instruction or goal").fill("Be brief")
    page.get_by_label("Ends").fill("2090-01-01T09:00")
    press(page, "Save")
    expect(page.locator(".pin")).to_contain_text("ends 1 Jan 2090, 09:00:00")
    assert agent.get("facts")["items"][0]["expires_at"] == "2090-01-01T00:00:00Z"
    press(page, "End date")
    expect(page.get_by_label("Ends")).to_have_value("2090-01-01T09:00")
    press(page, "Cancel")

    page.get_by_role("link", name="Be brief").click()
    page.get_by_text("As of now").click()
    page.get_by_label("Any time").fill("2090-01-01T09:30")
    press(page, "Show")
    expect(page.locator("#verdict")).to_contain_text("expired 30 minutes ago")


def test_a_branch_opened_by_hand_stays_open_through_a_refresh(installation, page, agent):
    agent.write("deep", "first")
    agent.write("middle", 1, inputs=on("deep"))
    agent.write("top", 1, inputs=on("middle"))
    visit(page, installation, "fact/?entity=e&key=top")
    press(page, "1 more input")
    expect(page.locator("#tree")).to_contain_text("first")
    agent.write("deep", "second")
    expect(page.locator("#verdict")).to_contain_text("e deep changed")
    press(page, "Accept with the new inputs")
    expect(page.locator("h1 .badge")).to_have_text("Fresh")
    expect(page.locator("#tree")).to_contain_text("second")
    assert page.evaluate("window.neverReloaded")


def test_a_key_pressed_before_a_search_has_landed_decides_nothing(installation, page, agent):
    stale(agent, "alpha", "gamma")
    visit(page, installation, "review/")
    page.keyboard.type("/gamma\nw")
    expect(page.locator(".item")).to_have_count(1)
    page.keyboard.press("d")
    expect(settled(page)).to_have_count(1)
    assert agent.keys(verdict="out") == ["gamma"]


def test_a_refusal_stays_on_its_row_and_undo_spares_the_decision_before_it(
    installation, page, agent
):
    stale(agent, "a", "b", "c")
    page.clock.install()
    visit(page, installation, "review/")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    agent.write("b", "moved", observed_at=ago("35d"))
    page.keyboard.type("ws")
    expect(page.locator(".refused")).to_contain_text("moved")
    page.keyboard.press("u")
    expect(page.locator(".cursor.refused")).to_be_visible()
    page.keyboard.type("js")
    expect(settled(page)).to_have_count(2)
    expect(page.locator(".refused .refusal")).to_be_visible()
    assert (agent.keys(verdict="out"), agent.keys(state="stale", verdict="in")) == (["a"], ["b"])


def test_an_empty_queue_fills_and_many_answers_are_previewed(installation, page, agent):
    agent.write("k", 1)
    agent.batch([{"key": f"answer{n}", "value": n, "inputs": on("k")} for n in range(3)])
    visit(page, installation, "review/")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    agent.write("k", 2)
    expect(page.locator(".cursor")).to_contain_text("e answer0: 0")
    page.keyboard.press("s")
    expect(page.locator("#dialog")).to_contain_text("3 answers would come back")
    page.keyboard.press("Enter")
    expect(settled(page)).to_have_count(1)
    assert agent.keys(verdict="out") == []
