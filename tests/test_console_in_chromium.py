"""Each task of the console in a real browser. The browser lives for this module alone, as it owns an event loop."""

import os
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.console import CUSTOMERS, DINNER, GUIDANCE, PASSWORD, furnish
from tests.support.runbook import ALLERGY, RUNBOOK, STATED, has_a_value
from tests.support.world import SECRET, Caller, citing, ok

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM_BIN") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Install Chromium (apt-get install chromium), or set CHROMIUM_BIN to it or to Chrome.")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture
def world(open_world):
    return open_world(**CUSTOMERS)


@pytest.fixture
def scene(world):
    return furnish(world)


@pytest.fixture
def page(browser, world):
    """No script may fail, and nothing may run into the content security policy."""
    faults = []
    with browser.new_context(base_url=f"{world.url}/console/") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


def log_in(page, caller):
    page.goto("login")
    page.get_by_label("Person token").fill(caller.token)
    press(page, "Log in with the token")


def press(within, name):
    """A button or a link that leads to another page."""
    with getattr(within, "page", within).expect_navigation():
        within.locator("a, button").filter(has_text=re.compile(rf"^\s*{re.escape(name)}\s*$")).first.click()


def fill(page, **texts):
    for label, text in texts.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def titles(page):
    return page.locator(".rows h2").all_inner_texts()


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


def test_the_inbox_updates_by_itself_and_each_item_can_be_decided(page, scene):
    log_in(page, scene.ana)
    page.goto("inbox")
    tick = page.get_by_label("Only FTP_PASS")
    tick.check()
    second = ok(scene.agent.warrant("escalations", need="Why is Noor away?"))["id"]
    expect(page.locator("#waiting")).to_have_text("6")
    expect(page.get_by_text("Why is Noor away?")).to_be_visible()
    expect(tick.first).to_be_checked()
    expect(tick.first).to_be_focused()

    press(page.locator(f"#escalation-{scene.asked}"), "Approve what is ticked")
    press(page, "Deny")
    given, denied = (ok(scene.agent.request("GET", f"/Warrant/escalations/{each}")) for each in (scene.asked, second))
    assert ([each["content"] for each in given["memories"]], denied["memories"]) == ([SECRET], [])

    expect(page.locator("article", has_text="Build tip")).to_contain_text("‹U+200B›")
    expect(page.locator("article", has_text="Build tip")).to_contain_text("addresses the instructions")
    staying = scene.ben.share("Status page", "Ours is modelled on status.acme.example.")
    for name in (
        "Lift the hold",
        "Let it stay",
        "Move to the customer",
        "Move",
        "It still holds",
        "Approve the guidance",
    ):
        press(page, name)
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert scene.agent.sees(scene.held)
    assert scene.ana.get(staying)["scopeConfirmed"]["by"] == "ana"
    assert scene.ana.get(scene.flagged)["scopes"] == ["customer:acme"]
    assert scene.ana.get(scene.checklist)["needsReview"] is None
    assert scene.ana.get(scene.leave)["guidanceApproved"]

    scene.ana.world.service.accounts.revoke_token(scene.ana.token)
    expect(page.get_by_text("may be out of date")).to_be_visible()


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


def test_tokens_users_and_grants_are_managed(page, world, root):
    log_in(page, root)
    press(page, "Access")
    fill(page, May_read="global", May_write="none")
    press(page, "Make the token")
    agent = Caller(world, "root", page.get_by_label("New token").input_value())
    assert ok(agent.request("GET", "/whoami")) == {"id": "root", "kind": "agent", "read": ["global"], "write": []}
    page.reload()
    expect(page.locator(".rows > li")).to_have_count(2)
    assert agent.token not in page.content()
    page.get_by_text("Revoke", exact=True).first.click()
    press(page, "Revoke for good")
    assert agent.request("GET", "/whoami").status_code == 401

    def kim(password):
        return world.http.get(f"{world.url}/whoami", auth=("kim", password))

    press(page, "Users")
    fill(page, Name="kim", Role="dev", Password="first")
    press(page, "Add the user")
    press(page, "Grants")
    fill(page, For="role:dev", Reads="global\nteam:*", Writes="team:web")
    press(page, "Save the grant")
    assert ok(kim("first"))["read"] == ["global", "team:*", "user:kim"]
    assert root.log()[0]["user"] == "root"

    row = page.locator(".rows > li", has_text="kim")
    press(page, "Users")
    row.get_by_text("Manage").click()
    fill(row, New_password="second")
    press(row, "Set")
    assert kim("second").is_success
    row.get_by_text("Manage").click()
    row.get_by_role("checkbox").check()
    press(row, "Remove")
    assert kim("second").status_code == 401


def test_it_works_by_keyboard_alone(page, world):
    def reach(text):
        name = "(document.activeElement.labels?.[0] ?? document.activeElement).textContent.trim()"
        assert any(page.keyboard.press("Tab") or page.evaluate(name) == text for _ in range(30))
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"

    def enter(*steps):
        for name, text in steps:
            reach(name)
            page.keyboard.type(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    kim = world.user("kim", password=PASSWORD)
    page.goto("./")
    enter(("Name", "kim"), ("Password", PASSWORD))
    assert page.evaluate("document.cookie") == ""
    enter(("Write the first one", ""))
    enter(("Title", "Keys"), ("Content", "No mouse."), ("Save", ""))
    enter(("Withdraw", ""))
    enter(("Reason", "Done."))
    assert kim.get(page.url.split("?")[0].rpartition("/")[2])["withdrawnReason"] == "Done."
    enter(("Log out", ""))
    expect(page.locator("h1")).to_have_text("Log in")


def test_markup_and_script_links_in_any_field_stay_text(page, world):
    name, link = "\"'><img/src=x/onerror=alert(1)>", "javascript:alert(1)"
    text = f"</textarea></title>{name}<script>alert(1)</script><a href={link}>x</a>{{{{7*7}}}}"
    user = world.user(name, role="super_user")
    world.user(f"{name}2", f"a:{name}", role=name)
    agent = user.agent(audience=[f"a:{name}"])
    evidence = [{"kind": "url", "ref": link, "note": text}, *citing(cited := user.remember(text, text))]
    fields = {"tags": [name, link], "scopes": [f"a:{name}"], "source": link, "evidence": evidence}
    note = user.agent().remember(text, "Mild.", sensitivity="sensitive", guidance=f"Be brief {name}", **fields)
    user.revise(note, content=f"Mild. {link}", tags=[f"{name}2"])
    user.withdraw(cited, reason=text)
    agent.fetch(note)
    ok(agent.warrant("escalations", need=text))

    def is_inert():
        assert (
            page.locator("body script, img[src=x], [onerror], [href*=javascript]:not([href^='/console/'])").count() == 0
        )
        return name in page.locator("main").inner_html().replace("&lt;", "<").replace("&gt;", ">").replace(
            "&quot;", '"'
        )

    log_in(page, user)
    own = [f"memories/{note}", f"memories/{cited}", f"memories/{note}/edit", f"memories/{note}/erase"]
    for path in [
        "./",
        f"?q={name}&tag={name}",
        *own,
        "inbox",
        f"log?user={name}",
        "tokens",
        "users",
        "grants",
        "preview",
    ]:
        page.goto(path)
        assert is_inert(), path
    fill(page, Your_message=text)
    press(page, "Show what it gets")
    assert is_inert()
    expect(page.get_by_label("Your message")).to_have_value(text)


def test_axe_finds_no_fault_in_light_or_dark_and_nothing_overflows_a_phone(page, world, scene):
    axe, kim = Axe(), world.user("kim", password=PASSWORD)
    scene.ana.share("W" * 200, "w" * 3000, tags=["t" * 64])

    def audit():
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1200, "height": 800})
        found = axe.run(page).response["violations"]
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 320, "height": 640})
        found += page.evaluate("axe.run({runOnly: ['color-contrast', 'link-in-text-block', 'target-size']})")[
            "violations"
        ]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, page.url

    page.goto("login")
    audit()
    log_in(page, kim)
    for path in ("./", "?q=nothing", "inbox", "log"):
        page.goto(path)
        expect(page.locator(".empty a").first).to_be_visible()
    audit()

    log_in(page, scene.ana)
    own = [f"memories/{each}" for each in (scene.deploys, scene.leave, f"{scene.flagged}/rescope", "no-such-memory-0")]
    for path in ["./", *own, "inbox", "log?user=ben", "users", "grants", f"memories/{scene.deploys}/edit"]:
        page.goto(path)
        if path.endswith("edit"):
            fill(page, Content="Fridays.")
            scene.ana.revise(scene.deploys, content="Tuesdays.")
            press(page, "Save")
        audit()
    page.goto("tokens")
    press(page, "Make the token")
    audit()
    page.goto("preview")
    page.get_by_text("Check a draft too").click()
    fill(page, Your_message=DINNER, Draft=SECRET)
    press(page, "Show what it gets")
    audit()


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
