"""What a person does in a browser."""

import re

from axe_playwright_python.sync_playwright import Axe


def log_in(page, caller):
    page.goto("login")
    page.get_by_label("Person token").fill(caller.token)
    press(page, "Log in with the token")


def press(within, name):
    """A button or a link that leads to another page."""
    with getattr(within, "page", within).expect_navigation():
        within.locator("a, button").filter(has_text=re.compile(rf"^\s*{re.escape(name)}\s*$")).first.click()


def press_twice(within, name):
    """A double click on a button. Returns the notice of success on the next page."""
    page = getattr(within, "page", within)
    with page.expect_navigation():
        within.get_by_role("button", name=name, exact=True).first.dblclick()
    return page.locator(".notice.good")


def reload_and_go_back(page):
    """Neither may end on the browser's own page about sending a form again."""
    for step in (page.reload, page.go_back, page.go_forward):
        step()
        assert page.locator(".brand").is_visible()


def audit(page):
    """The page passes axe in dark and in light, and fits a phone."""
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found = [(each["id"], each["nodes"][0]["html"]) for each in Axe().run(page).response["violations"]]
        assert found == [], (page.url, found)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url


def fill(page, **texts):
    for label, text in texts.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def titles(page):
    return page.locator(".rows h2").all_inner_texts()
