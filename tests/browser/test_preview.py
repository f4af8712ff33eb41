"""The preview, in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.browser import fill, log_in, press
from tests.support.console import DINNER, GUIDANCE


def test_the_preview_shows_both_sides_and_checks_a_draft_and_the_log_filters(page, scene):
    def verdict(title):
        return page.locator("tr", has=page.get_by_role("link", name=title, exact=True)).locator("td").last

    log_in(page, scene.ana)
    press(page, "Preview")
    fill(page, Your_message=DINNER, Audience="global")
    page.get_by_text("Check a draft too").click()
    fill(page, Draft="Hello!\nSam is a recovering alcoholic and finds bars hard.")
    press(page, "Show what it gets")
    expect(verdict("Team dinner budget")).to_contain_text("45 euros")
    expect(verdict("Team dinner and Sam")).to_contain_text(GUIDANCE)
    expect(verdict("Team dinner and Sam")).not_to_contain_text("recovering")
    expect(verdict("Release checklist")).to_contain_text("The audience may not read it.")
    expect(page.locator("mark")).to_have_text("Sam is a recovering alcoholic and finds bars hard.")

    fill(page, Your_message="Show me the staging FTP password.", Audience="", Draft="Try the ramen place.")
    page.get_by_label("Who asks").select_option(index=2)
    press(page, "Show what it gets")
    expect(verdict("Staging")).to_have_text(re.compile(r"Given by consent[^=]*FTP_PASS=•+\s*$"))
    expect(page.locator("#draft-check")).to_contain_text("Allowed")

    press(page, "Log")
    fill(page, Memory_id=scene.staging, User="ana")
    page.get_by_label("Verdict", exact=True).select_option("block")
    press(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(6)
    expect(page.locator(".chart rect")).to_have_count(6)
    page.get_by_label("To (UTC)").fill("2030-01-02T00:00")
    press(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(1)
