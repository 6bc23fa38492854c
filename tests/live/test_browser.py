from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.agent import ago, on
from tests.support.browsing import press, visit

SERIOUS = ("serious", "critical")


def test_with_no_clicks_the_demo_fades_finds_a_change_and_names_the_culprit(installation, page):
    installation.serve(demo=True)
    page.goto(installation.link())
    expect(page.get_by_text("This is a recording")).to_be_visible()
    causes = page.locator("#causes")
    expect(causes).to_contain_text("No answer is out")
    percent = page.locator("#fading .percent").first
    expect(percent).not_to_have_text(percent.inner_text())
    expect(page.locator("#rechecks")).to_contain_text("Changed", timeout=90_000)
    culprit = causes.locator("li", has_text="roomiest_car_park").first
    expect(culprit).to_contain_text("changed", timeout=90_000)
    expect(culprit).to_contain_text("city guide where to park")


def test_each_decision_without_a_page_load(installation, page, agent, source):
    agent.checker("prices", url=source.url, select="$.price")
    agent.kind("lasting", fresh_for="never", checker="prices")
    agent.write("k", "old", observed_at="2026-01-01T00:00:00Z", kind="lasting")
    agent.write("answer", 1, inputs=on("k"))
    visit(page, installation, "fact/?entity=e&key=k")
    badge, value = page.locator("h1 .badge"), page.locator("#value .whole")
    expect(page.locator("#history")).to_contain_text("1 Jan 2026, 09:00:00")

    press(page, "Wrong")
    expect(badge).to_have_text("Out")
    expect(page.locator("#dependents")).to_contain_text("Out")
    press(page, "Still true")
    expect(badge).to_have_text("Fresh")
    press(page, "Pin")
    expect(badge).to_have_text("Pinned")
    press(page, "Undo")
    expect(badge).to_have_text("Fresh")
    press(page, "Correct…")
    page.locator("dialog textarea").fill("new\nlines")
    press(page, "Save")
    expect(page.locator("#dialog")).to_be_hidden()
    expect(value).to_have_text("new lines")
    assert agent.read("k")["value"] == "new\nlines"
    press(page, "Recheck")
    expect(value).to_have_text("1")
    assert page.evaluate("window.neverReloaded")


def test_a_refresh_keeps_the_rows_and_what_is_being_typed(installation, page, agent):
    agent.batch([{"key": key, "value": key, "observed_at": ago("40d")} for key in ("oak", "elm")])
    visit(page, installation, "facts/")
    page.get_by_label("Search").fill("oak")
    page.get_by_label("Stale", exact=True).check()
    expect(page.locator(".row")).to_have_count(1)
    page.wait_for_url("**show=stale**")

    press(page, "Correct…")
    page.locator("dialog textarea").fill("half typ")
    agent.write("oak", "moved")
    agent.write("oak tree", 1, observed_at=ago("40d"))
    expect(page.locator(".row")).to_contain_text(["moved"])
    expect(page.locator(".row")).to_have_count(1)
    press(page, "Save")
    expect(page.locator("#dialog")).to_contain_text("It is now: moved")
    expect(page.locator("dialog textarea")).to_have_value("half typ")
    press(page, "Save")
    expect(page.locator(".row")).to_contain_text("half typ")


def test_a_repeated_press_never_lands_on_another_decision(installation, page, agent):
    writer = installation.agent("--scopes", "write")
    for key in "ab":
        writer.write(key, 1, 202, kind="goal")
    visit(page, installation, "review/")
    page.get_by_role("button", name="Accept").first.click()
    expect(page.locator(".item.settled")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    visit(page, installation, "fact/?entity=e&key=b")
    page.get_by_role("button", name="Pin", exact=True).focus()
    for state in ("Pinned", "Fresh"):
        page.keyboard.press("Enter")
        expect(page.locator("h1 .badge")).to_have_text(state)
    assert agent.keys(pinned=True) == ["a"]


def test_trouble_is_said_on_the_page(installation, page, agent):
    agent.write("k", 1)
    visit(page, installation, "facts/")
    page.get_by_label("Search").fill("x" * 2001)
    expect(page.locator(".toast")).to_contain_text("at most 2,000")
    page.context.clear_cookies()
    expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
    installation.kill(installation.processes[0])
    expect(page.get_by_text("The last request failed")).to_be_visible()


def test_a_failure_changes_neither_the_rows_nor_the_address(installation, page, agent):
    agent.write("k", 1)
    visit(page, installation, "facts/")
    address = page.url
    page.get_by_label("Search").fill("x" * 2001)
    expect(page.locator(".toast")).to_contain_text("at most 2,000")
    page.route("**/spaces/**", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    page.get_by_label("Search").fill("k")
    expect(page.locator(".toast")).to_have_count(0)
    press(page, "Wrong")
    expect(page.locator("#not-saved")).to_be_visible()
    expect(page.locator("#unreachable")).to_be_visible()
    expect(page.locator(".row")).to_have_count(1)
    assert page.url == address
    page.unroute("**/spaces/**")
    expect(page.locator("#unreachable")).to_be_hidden()


def test_a_filter_out_of_range_is_refused_without_taking_the_focus(installation, page, agent):
    visit(page, installation, "prompt/?query=oak")
    page.get_by_label("Tokens").fill("0")
    page.get_by_label("Query").fill("elm")
    expect(page.locator(".toast.failed")).to_be_visible()
    expect(page.get_by_label("Query")).to_be_focused()


def test_what_was_unfolded_stays_so_through_a_refresh(installation, page, agent):
    agent.batch({"key": key, "value": key, "observed_at": ago("40d")} for key in "abcd")
    visit(page, installation, "review/")
    page.keyboard.type("Xs")
    expect(page.locator("dialog[open]")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator(".item.settled")).to_have_count(4)
    visit(page, installation, "audit/")
    page.get_by_text("Show them").click()
    press(page, "Undo")
    expect(page.locator(".record .tag", has_text="undone")).to_be_visible()
    expect(page.locator("#live details[open]")).to_have_count(1)


def test_no_page_has_a_serious_accessibility_fault_or_overflows_a_phone(installation, page):
    installation.serve(demo=True)
    page.goto(installation.link())
    agent = installation.agent("--space", "demo", "--scopes", "write")
    agent.act("refute", "free_spaces", entity="parking:PH Theater")
    agent.write("x" * 200, "y" * 5000, observed_at=ago("40d"))
    agent.write("tone", "z" * 5000, 202, entity="support agent")
    page.goto(f"{installation.url}/spaces/demo/review/")
    page.keyboard.press("s")
    expect(page.locator(".item.settled")).to_have_count(1)

    def inspect(what, width):
        found = Axe().run(page).response["violations"]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in SERIOUS]
        assert serious == [], what
        assert page.evaluate("document.documentElement.scrollWidth") <= width, what

    facts = ["city+guide&key=where_to_park", f"e&key={'x' * 200}", "software:django&key=5.2"]
    in_demo = [
        *[
            "",
            "facts/",
            "review/",
            "pins/",
            "audit/",
            "checkers/",
            "checkers/recording/",
            "prompt/?query=theater+parking",
        ],
        "settings/webhooks/",
        "settings/kinds/parking.free/",
        *[f"settings/{name}/" for name in ("kinds", "sources", "tokens", "members", "spaces")],
        *[f"fact/?entity={address}" for address in facts],
    ]
    dialogs = [("review/", "?"), ("review/", "Xs"), ("facts/", "jc")]
    for scheme, width in [("light", 1280), ("dark", 375)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for path in [
            *(f"spaces/demo/{each}" for each in in_demo),
            "spaces/default/",
            "login/",
            "password/",
        ]:
            assert page.goto(f"{installation.url}/{path}").ok, path
            inspect(path, width)
        for path, keys in dialogs:
            page.goto(f"{installation.url}/spaces/demo/{path}")
            page.keyboard.type(keys)
            expect(page.locator("dialog[open]")).to_be_visible()
            inspect(keys, width)
        for path, button in [
            ("checkers/", "Add a checker"),
            ("settings/webhooks/", "Add a webhook"),
        ]:
            page.goto(f"{installation.url}/spaces/demo/{path}")
            page.get_by_role("button", name=button).click()
            expect(page.locator("dialog[open]")).to_be_visible()
            inspect(button, width)


def test_the_api_docs_need_no_other_host(installation, page):
    installation.serve()
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{installation.url}/api/v1/docs")
    expect(page.locator('[data-path="/api/v1/facts/lookup"]')).to_be_visible()
    assert all(url.startswith((installation.url, "data:")) for url in fetched)
