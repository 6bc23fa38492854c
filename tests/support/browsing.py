"""Steps in a real browser."""


def visit(page, installation, path):
    page.goto(f"{installation.url}/spaces/default/{path}")
    page.evaluate("window.neverReloaded = true")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
