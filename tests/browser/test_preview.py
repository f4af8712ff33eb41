"""The preview, the log and the first page, in a real browser."""

import re

from playwright.sync_api import expect

from agent_memory.common.times import parse_time
from tests.support.browser import audit, fill, log_in, press
from tests.support.console import DINNER, GUIDANCE
from tests.support.world import SECRET

PHONE = {"width": 390, "height": 700}


def test_the_preview_shows_both_sides_checks_a_draft_and_is_in_view_on_a_phone(page, world, scene):
    def verdict(title):
        return page.locator("tr", has=page.get_by_role("link", name=title, exact=True)).locator("td").last

    scene.ana.share("Venue", "We hold the team dinner at the ramen place.", project="web")
    scene.ana.revise(scene.staging, guidance="For the staging FTP password, ask whoever is on call.")
    page.set_viewport_size(PHONE)
    log_in(page, scene.ana)
    press(page, "Preview")
    fill(page, Your_message=DINNER, Audience="global")
    page.get_by_label("Project").select_option("web")
    page.get_by_text("Check a draft too").click()
    fill(page, Draft="Hello!\nSam is a recovering alcoholic and finds bars hard.")
    page.get_by_role("button", name="Show what it gets").dblclick()
    expect(page.locator("mark")).to_have_text("Sam is a recovering alcoholic and finds bars hard.")
    expect(page.locator("#draft-check")).to_be_in_viewport(ratio=1)
    expect(page.locator("tbody tr").first).to_be_in_viewport()
    expect(verdict("Team dinner budget")).to_contain_text("45 euros")
    expect(verdict("Team dinner and Sam")).to_contain_text(GUIDANCE)
    expect(verdict("Team dinner and Sam")).not_to_contain_text("recovering")
    expect(verdict("Release checklist")).to_contain_text("The audience may not read it.")
    expect(page.locator("#for-prompt")).to_contain_text("at the ramen place")
    expect(page.locator("#at-start")).to_contain_text('"Venue"]')
    audit(page)

    press(page, "Team dinner budget")
    for again in (page.go_back, page.reload):
        again()
        expect(page.get_by_label("Your message")).to_have_value(DINNER)
        expect(page.get_by_label("Project")).to_have_value("web")

    fill(page, Your_message="Show me the staging FTP password.", Audience="", Draft="Try the ramen place.")
    page.get_by_label("Who asks").select_option("harness")
    press(page, "Show what it gets")
    expect(verdict("Staging")).to_have_text(re.compile(r"Given by consent[^=]*FTP_PASS=•+\s+With the guidance"))
    expect(page.locator("#draft-check")).to_contain_text("Allowed")

    [narrow] = (each for each in world.service.accounts.tokens() if each.read)
    page.get_by_label("Who asks").select_option(narrow.id)
    fill(page, Draft=SECRET)
    press(page, "Show what it gets")
    expect(page.locator("#draft-check")).to_contain_text("Blocked")


def test_the_log_is_in_the_browsers_zone_and_its_bars_and_legend_filter(browser, world, ana):
    note, secret, agent = ana.remember(), ana.remember(content=SECRET), ana.agent()
    for moment, memory in (("2030-01-05T14:00", note), ("2030-01-05T16:00", note), ("2030-01-05T17:00", secret)):
        world.clock.now = parse_time(moment)
        agent.fetch(memory)
    with browser.new_context(base_url=f"{world.url}/console/", timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        times = page.locator("tbody td:first-child")
        log_in(page, ana)
        page.get_by_role("link", name="Log", exact=True).click()
        expect(page.locator(".lead")).to_contain_text("Times are in Asia/Tokyo.")
        audit(page)
        page.get_by_role("link", name="06 Jan 2030: Given 1, Withheld 1").click()
        expect(times).to_have_text(["06 Jan 2030, 02:00", "06 Jan 2030, 01:00"])
        expect(page.get_by_label("From")).to_have_value("2030-01-06T00:00")
        page.locator(".legend").get_by_role("link", name="Withheld").click()
        expect(times).to_have_text(["06 Jan 2030, 02:00"])
        expect(page.get_by_label("Outcome").locator(":checked")).to_have_text("Withheld")

        page.get_by_label("Outcome").select_option(label="Given")
        fill(page, From="2030-01-05T22:30", To="2030-01-05T23:30")
        page.get_by_role("button", name="Filter").dblclick()
        expect(times).to_have_text(["05 Jan 2030, 23:00"])
        page.reload()
        expect(times).to_have_text(["05 Jan 2030, 23:00"])
        for _ in range(4):
            page.go_back()
        expect(page.locator("h1")).to_have_text("Overview")


def test_the_first_page_leads_to_a_first_call_and_then_says_what_was_given(page, world, ana):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    ana.remember("Deploy day", "We ship on Thursdays.")
    secret, agent = ana.remember("W" * 200, SECRET), ana.agent()
    log_in(page, ana)
    expect(page.get_by_text("No agent has called yet.")).to_be_visible()
    audit(page)
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"agent-memory connect claude-code --url {world.url}"

    agent.recall("deploy")
    agent.fetch(secret)
    ana.remember("Idle", "Nobody asks.")
    agent.warrant("escalations", need="The FTP password")
    expect(page.get_by_text("An agent has called.")).to_be_visible()
    press(page, "See what it was given")
    expect(page.locator("#most-used li")).to_have_text(re.compile(r"Deploy day\s*once"))
    expect(page.locator("#to-decide")).to_contain_text("1 item waits")
    audit(page)
    page.get_by_role("link", name="1 Withheld").click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_on_a_phone_the_logs_filters_wait_behind_a_line(page, scene):
    page.set_viewport_size({"width": 390, "height": 800})
    log_in(page, scene.ana)
    page.goto("log?outcome=given")
    assert page.locator(".reads").bounding_box()["y"] < 400
    page.get_by_text("Filters: 1 applied").click()
    expect(page.get_by_label("Outcome")).to_be_visible()
