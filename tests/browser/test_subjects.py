"""Subjects, in a real browser."""

import json

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import log_in, press, titles
from tests.support.world import ok

ODD = "<b>zoë</b>/a&b=c " + "x" * 80


def test_a_subject_is_found_exported_and_erased_once(page, world, root):
    app = world.user("shop").application()
    for name in (ODD, "bob"):
        ok(app.subject(name).say("main", "I live in Elm Street.", "Noted."))
    log_in(page, root)
    page.set_viewport_size({"width": 390, "height": 800})
    press(page, "Subjects")
    page.get_by_label("Id", exact=True).fill("<b>")
    press(page, "Find")
    assert titles(page) == [ODD]
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert json.loads(download.value.path().read_text())["memories"][0]["content"] == "I live in Elm Street."
    for step in ("Erase", None):
        assert Axe().run(page).violations_count == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        if step:
            press(page, step)
    page.reload()
    page.get_by_role("button", name="Erase for good").dblclick()
    expect(page.get_by_role("status")).to_have_text("The subject is erased for good, with 2 memories.")
    assert titles(page) == ["bob"]
    page.go_back()
    expect(page.get_by_role("alert")).to_have_text("Nothing is stored of that subject.")
