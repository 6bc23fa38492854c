from playwright.sync_api import expect

from tests.support.agent import ago
from tests.support.browsing import press, visit
from tests.support.programs import until


def test_setting_up_a_checker_by_trying_it(installation, page, agent, source):
    agent.write("rate", 7, entity="norda", kind="shipping.rate", observed_at=ago("30h"))
    agent.write("other", 0)
    source.says({"rates": {"rate": 8}})
    visit(page, installation, "checkers/")
    press(page, "Add a checker")
    page.get_by_label("Name", exact=True).fill("quotes")
    page.get_by_label("Type").select_option("mcp")
    expect(page.get_by_label("Tool", exact=True)).to_be_visible()
    page.get_by_label("Type").select_option("http")
    expect(page.get_by_label("CSS selector")).to_be_visible()
    page.get_by_label("URL", exact=True).fill(source.url + "/{entity}")
    page.get_by_label("Have it recheck").select_option("shipping.rate")
    expect(page.get_by_label("Entity")).to_have_value("norda")
    page.get_by_label("JSONPath").fill("$.[")
    press(page, "Try it on this fact")
    expect(page.locator("#dialog-error")).to_contain_text("isn't a valid JSONPath")

    page.get_by_label("JSONPath").fill("$.rates.{key}")
    page.get_by_label("JSONPath").press("Enter")
    expect(page.locator("#selected")).to_have_text("8")
    expect(page.locator("#trial pre")).to_contain_text('{"rates": {"rate": 8}}')
    assert agent.get("checkers")["items"] == []

    press(page, "Save")
    expect(page.locator("h1")).to_contain_text("quotes")
    expect(page.locator("#runs")).to_contain_text("Changed")
    assert agent.read("rate", entity="norda")["value"] == 8


def test_a_webhook_from_its_form_to_its_log(installation, page, agent, source):
    visit(page, installation, "settings/webhooks/")
    press(page, "Add a webhook")
    page.get_by_label("Name").fill("alerts")
    page.get_by_label("URL").fill(source.url)
    press(page, "Save")
    expect(page.locator("#new-secret")).to_contain_text("whsec_")
    press(page, "Done")

    source.says(status=500)
    agent.write("k", 1)
    agent.write("k", 2)
    expect(page.locator("#deliveries")).to_contain_text("status 500")
    source.says(status=200)
    press(page, "Test alerts")
    until(lambda: not agent.get("webhooks")["items"][0]["failures"])
    expect(page.locator("table")).to_contain_text("Working")
    press(page, "Remove alerts")
    press(page, "Remove")
    expect(page.get_by_text("There is no webhook yet")).to_be_visible()
