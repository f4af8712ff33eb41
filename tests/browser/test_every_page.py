"""What holds on every page, in a real browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import fill, log_in, press
from tests.support.console import DINNER, PASSWORD
from tests.support.world import SECRET, citing, ok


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
    page.goto("memories")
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
        "memories",
        f"memories?q={name}&tag={name}",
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
    for path in ("memories", "memories?q=nothing", "inbox", "log"):
        page.goto(path)
        expect(page.locator(".empty a").first).to_be_visible()
    audit()

    log_in(page, scene.ana)
    own = [f"memories/{each}" for each in (scene.deploys, scene.leave, f"{scene.flagged}/rescope", "no-such-memory-0")]
    for path in ["./", "memories", *own, "inbox", "log?user=ben", "users", "grants", f"memories/{scene.deploys}/edit"]:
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
