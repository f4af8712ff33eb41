"""A memory's page and its forms, in a real browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import fill, log_in, press, titles
from tests.support.runbook import ALLERGY, RUNBOOK, STATED, has_a_value
from tests.support.world import SECRET


def test_a_memory_is_written_found_edited_pinned_withdrawn_and_erased(page, scene):
    log_in(page, scene.ana)
    press(page, "New memory")
    fill(page, Title="Coffee", Content="The grinder is in the\nleft cupboard.", Scopes="global", Tags="office, on site")
    press(page, "Save")
    note = page.url.split("?")[0].rpartition("/")[2]
    assert scene.ben.get(note)["content"] == "The grinder is in the\nleft cupboard."

    press(page, "Edit")
    fill(page, Content="The grinder is in the\nright cupboard.")
    scene.ana.revise(note, title="Coffee beans", content="The grinder is in the\ntop cupboard.")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Someone else got there first")
    expect(page.locator(".difference :is(del, ins)")).to_have_text(["top", "right"])
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Coffee beans")
    expect(page.locator(".timeline > li").first.locator("del, ins")).to_have_text(["top", "right"])
    press(page, "Pin")
    assert scene.agent.bootstrap()["memories"][0]["id"] == note

    press(page, "Memories")
    fill(page, Search="when do releases go out")
    page.get_by_text("Filters").click()
    fill(page, In_any_of_these_scopes="global", With_all_of_these_tags="deploy")
    page.get_by_label("Also superseded").check()
    press(page, "Apply")
    assert sorted(titles(page)) == ["Deploy day", "Deploy day has moved"]
    page.goto("?pinned=true&q=deploy")
    assert titles(page) == ["Coffee beans"]

    press(page, "Coffee beans")
    press(page, "Withdraw")
    fill(page, Reason="It broke.")
    press(page, "Withdraw")
    assert (scene.ben.sees(note), scene.ana.get(note)["withdrawnReason"]) == (False, "It broke.")
    press(page, "Erase")
    press(page, "Erase")
    expect(page.locator("main")).not_to_contain_text("grinder")
    assert scene.ana.get(note)["erased"]


def test_a_memorys_page_draws_its_lineage_and_masks_a_credential(page, scene):
    log_in(page, scene.ana)
    press(page, "Deploy day has moved")
    expect(page.locator(".lineage :is(h3, a)")).to_have_text(
        ["It replaced", "Deploy day", "It cites", "Rolling back", "Cited by", "On-call handover"]
    )
    press(page.locator(".lineage"), "Deploy day")
    expect(page.locator(".after .replacing a")).to_have_text("Deploy day has moved")
    press(page, "Restore")
    press(page, "Replace")
    fill(page, Title="Deploy any day", Content="We ship when it is ready.")
    press(page, "Save")
    expect(page.locator(".before .replacing a")).to_have_text("Deploy day")

    page.goto(f"memories/{scene.staging}")
    assert SECRET not in page.content()
    press(page, "Reveal credentials")
    expect(page.locator("main")).to_contain_text(SECRET)
    press(page, "Release to agents")
    press(page, "Release")
    assert scene.agent.sees(scene.staging)


def test_withheld_lines_are_marked_revealed_and_released(page, world):
    ana = world.user("ana", "global")
    note = ana.share("Runbook", content := f"{RUNBOOK}\n\n{ALLERGY}")
    log_in(page, ana)
    press(page, "Runbook")
    expect(page.locator(".part .why")).to_contain_text(["Line 3", "Lines 7-8", "Line 10"])
    assert not has_a_value(page.content())
    assert Axe().run(page).violations_count == 0

    press(page, "Reveal credentials")
    expect(page.locator(".part").first).to_contain_text(STATED)
    press(page, "Release the withheld lines")
    press(page, "Release")
    expect(page.locator(".part")).to_have_count(0)
    assert ana.agent().get(note)["content"] == content
