"""Selecting and tidying memories, and reading conversations, in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import audit, fill, log_in, press, press_twice, titles
from tests.support.world import SECRET, row


def test_withdrawing_thirty_of_five_hundred_takes_at_most_forty_actions(page, root):
    """The thirty are spread over the whole list, and no filter tells them from the others."""
    rows = [row("root", title=f"Note {at}", content=f"Step {at}.", scopes=["user:root"]) for at in range(500)]
    root.import_rows(*rows)
    outdated = rows[5:485:16]
    log_in(page, root)
    page.context.expose_function("count", (actions := []).append)
    page.add_init_script("for (const kind of ['pointerdown', 'keydown']) addEventListener(kind, () => count(kind))")
    page.goto("./")

    press(page, "Memories")
    press(page, "500")
    for each in outdated:
        page.locator(f"[name=pick][value='{each['id']}']").click()
    press(page, "Withdraw")
    press(page, "Withdraw 30 memories")

    expect(page.get_by_role("status")).to_have_text("Withdrew 30 memories.")
    assert 30 < len(actions) <= 40
    assert set(titles(page)) == {each["title"] for each in rows if each not in outdated}
    page.goto("memories?withdrawn=true&limit=100")
    assert set(titles(page)) == {each["title"] for each in outdated}


def test_a_selection_survives_back_and_reload_and_each_action_returns_to_the_list(page, world, ana):
    notes = {title: ana.remember(title, tags=["deploy"], sensitivity="sensitive") for title in ("A", "B", "C")}
    ana.remember("Other")
    log_in(page, ana)
    page.goto("memories")
    page.get_by_text("Filters").click()
    fill(page, With_all_of_these_tags="#Deploy")
    press(page, "Apply")
    the_list, ticked = page.url, page.locator("[name=pick]:checked")
    page.get_by_role("checkbox", name="C", exact=True).click()
    page.get_by_role("checkbox", name="B", exact=True).click(modifiers=["Shift"])

    press(page, "Withdraw")
    ana.revise(notes["A"], content="Now the first in the list.")
    page.go_back()
    press(page, "Withdraw")
    page.reload()
    press(page, "A")
    with page.expect_navigation():
        page.locator("main a", has_text="Back").click()
    assert page.locator(".applied").inner_text() == "#deploy ×"
    assert {each.get_attribute("value") for each in ticked.all()} == {notes["B"], notes["C"]}

    for button, fields, report in (
        ("Tag", {"Tags_to_add": "old"}, "Tagged"),
        ("Move", {"New_project": "shop"}, "Moved"),
        ("Reveal and release", {}, "Released"),
        ("Withdraw", {}, "Withdrew"),
    ):
        page.get_by_label("Select all").check()
        press_twice(page, button)
        fill(page, **fields)
        press_twice(page, f"{button.split()[-1].capitalize()} 3 memories")
        expect(page.get_by_role("status")).to_have_text(f"{report} 3 memories.")
        for step in (page.reload, page.go_back):
            step()
            assert (page.url, ticked.count(), page.locator(".notice").count()) == (the_list, 0, 0)
    after = ana.get(notes["B"])
    assert (after["revision"], after["tags"], after["project"]) == (5, ["deploy", "old"], "shop")


def test_all_on_a_page_can_be_selected_without_scripts(browser, world, ana):
    notes = [ana.remember(title) for title in "AB"]
    with browser.new_context(base_url=f"{world.url}/console/", java_script_enabled=False) as context:
        page = context.new_page()
        log_in(page, ana)
        page.goto("memories")
        page.get_by_label("Select all").check()
        press(page, "Withdraw")
        press(page, "Withdraw 2 memories")
        page.reload()
        expect(page.get_by_role("status")).to_have_text("Withdrew 2 memories.")
    assert [ana.get(each)["status"] for each in notes] == ["withdrawn"] * 2


def test_a_duplicate_is_kept_and_a_conversation_erased_once_on_pages_that_pass_axe(page, world, scene):
    ana, markup = scene.ana, "<img src=x onerror=alert(1)>"
    for text in ("We deploy the shop on Mondays at noon.", "We deploy the shop on Mondays at ten."):
        for _ in range(2):
            ana.remember("Shop deploys", text, project="p" * 200, tags=[markup, *"abcdefghi"])
    ana.remember("Freeze", "No merges.", validUntil="2030-01-02T00:00:00Z")
    ana.say("c" * 128, f"{markup} {'w' * 300}", f"Use this.\n\n{SECRET}\n\n**Then** upload it.", project="shop")

    def audit_all_of_it():
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        audit(page)
        assert page.locator("main img").count() == 0

    log_in(page, ana)
    page.goto("memories?mine=true")
    page.get_by_label("Select all").check()
    press(page, "Move")
    audit_all_of_it()
    fill(page, New_scopes="global")
    page.locator("main button").click()
    expect(page.get_by_role("status")).to_be_visible()
    audit_all_of_it()

    page.goto("tidy")
    audit_all_of_it()
    press_twice(page, "Keep this one")
    expect(page.get_by_role("status")).to_contain_text("Kept, in place of its duplicate.")
    for step in (page.reload, page.go_back):
        step()
        expect(page.get_by_text("2 identical notes")).to_have_count(1)

    press(page, "Conversations")
    audit_all_of_it()
    page.get_by_label("Search").fill("upload")
    press(page, "Search")
    press(page, "Said by assistant")
    expect(page.locator(":target .part").first).to_contain_text("withheld")
    audit_all_of_it()
    press(page, "Erase the conversation")
    page.reload()
    audit_all_of_it()
    press_twice(page, "Erase")
    expect(page.get_by_role("status")).to_have_text("Erased the conversation for good: 2 messages.")
    page.go_back()
    expect(page.get_by_role("alert")).to_have_text("No such conversation.")
