"""What all pages share, in a real browser: forms that act once, the login, notices and rendered Markdown."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from agent_memory.common.times import DAY, format_time, to_datetime
from agent_memory.store.schema import sessions, tokens
from tests.support.browser import fill, log_in, press
from tests.support.console import PASSWORD
from tests.support.markdown import HOSTILE
from tests.support.world import DIVORCE, SECRET, ok


def click_twice(page, name):
    """Click again when the server has acted on the first click, and before its reply has arrived."""
    posts = []

    def hold_the_first(route):
        if route.request.method == "POST" and not posts:
            posts.append(route.fetch(max_redirects=0))
            # Fetching has stored the reply's cookies, which the browser would not have seen yet.
            page.context.clear_cookies()
            page.context.add_cookies(cookies)
            page.mouse.click(*middle)
        else:
            route.continue_()

    button, cookies = page.get_by_role("button", name=name, exact=True), page.context.cookies()
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.route("**/*", hold_the_first)
    with page.expect_event("load"):
        page.mouse.click(*middle)
    page.unroute_all(behavior="ignoreErrors")
    assert len(posts) == 1


@pytest.mark.parametrize("javascript", [False])
def test_with_no_script_a_second_click_or_a_reload_has_no_second_effect(page, world):
    note = world.user("kim", password=PASSWORD).remember("Old rota")
    page.goto(f"memories/{note}/erase")
    fill(page, Name="kim", Password=PASSWORD)
    click_twice(page, "Log in")
    assert len(world.query(sessions.select())) == 1
    click_twice(page, "Erase")
    expect(page.locator(".notice.good")).to_contain_text(f"The erased memory {note}")
    page.reload()
    expect(page.locator(".notice.good, .notice.bad")).to_have_count(0)

    page.goto("tokens")
    click_twice(page, "Make the token")
    assert "amt_" in page.content()
    page.reload()
    assert len(world.query(tokens.select().filter_by(kind="agent"))) == 1
    click_twice(page, "Log out")
    expect(page.locator(".notice")).to_have_text("You are logged out.")


def test_logging_in_and_out_bears_a_double_click_a_reload_and_back(page, world):
    kim, posts = world.user("kim", password=PASSWORD), []
    kim.remember("Kim's rota")
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))
    page.goto("memories")
    fill(page, Name="kim", Password="wrong")
    press(page, "Log in")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("is not valid")

    posts.clear()
    fill(page, Password=PASSWORD)
    page.get_by_role("button", name="Log in", exact=True).dblclick(delay=40)
    expect(page.get_by_text("Kim's rota")).to_be_visible()
    page.reload()
    assert len(posts) == 1
    page.get_by_role("button", name="Log out").dblclick(delay=40)
    expect(page.locator(".notice")).to_have_text("You are logged out.")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Log in")

    page.get_by_label("Person token").fill(kim.token)
    page.get_by_role("button", name="Log in with the token").dblclick(delay=40)
    expect(page.get_by_text("Kim's rota")).to_be_visible()
    page.go_back()
    page.get_by_label("Person token").fill("amt_wrong")
    press(page, "Log in with the token")
    expect(page.get_by_role("alert")).to_contain_text("is not valid")
    assert len(world.query(sessions.select())) == 1


def test_a_second_click_that_lands_on_the_next_page_does_nothing(page, world):
    kim = world.user("kim")
    note = kim.remember()
    log_in(page, kim)
    page.goto(f"memories/{note}/erase")
    page.get_by_role("button", name="Erase").hover()
    page.evaluate("addEventListener('submit', () => sessionStorage.sent = true)")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("sessionStorage.sent") is None
    assert "erased" not in kim.get(note)


def test_hostile_markdown_in_any_field_runs_nothing_and_loads_nothing(page, world):
    """The fixture `page` fails on a request to another host, and on whatever the security policy had to stop."""
    root, dialogs = world.user("root", role="super_user"), []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    text, line = "\n\n".join(HOSTILE), HOSTILE[0]
    evidence = [{"kind": "text", "ref": each, "note": each} for each in HOSTILE]
    fields = {"tags": ["![a](//elsewhere.invalid/t)"], "source": line, "evidence": evidence}
    note = root.remember(line, text, **fields)
    guided = root.agent().remember(HOSTILE[1], text, sensitivity="sensitive", guidance="![Be brief](//far.test/g)")
    root.withdraw(gone := root.remember(HOSTILE[3], f"{text}\n\n{SECRET}\n\n{text}"), reason=line)
    message = ok(root.say("chat", text, text))["messages"][0]["id"]
    ok(root.agent().warrant("escalations", need=line))

    log_in(page, root)
    own = [f"memories/{each}" for each in (f"{guided}?reveal=true", gone, message, f"{note}/erase", note)]
    for path in ["./", "memories", "memories?q=alert", "inbox", *own]:
        assert page.goto(path).ok, path
        active = "main :is(script, img, iframe, style, link, meta, [onerror], [onload], [onfocus], [onclick], [style])"
        assert page.locator(f"{active}, .markdown a:not([href^='http://'])").count() == 0, path
    expect(page.locator(".markdown table")).to_be_visible()
    expect(page.locator(".markdown")).to_contain_text("javascript:alert(1)")
    assert dialogs == []


def test_markdown_is_readable_on_a_phone_and_a_row_stays_short(page, world):
    kim, wide = world.user("kim"), " | ".join(["Environment"] * 12)
    text = (
        f"#### Steps\n\n# Deploy\n\n| {wide} |\n{'| - ' * 12}|\n| {wide} |\n\n```sh\n{'x' * 300}\n```\n\n{SECRET}\n\n"
        "> See [the guide](https://example.invalid/guide).\n\n" + "- a step\n" * 30
    )
    note = kim.remember("Runbook", text)
    kim.remember("About Dave", DIVORCE, sensitivity="sensitive")
    kim.remember("Login for postgres15", SECRET, source=".env")
    expired = kim.remember("Freeze", validUntil=format_time(to_datetime(world.clock.now + DAY)))
    world.clock.now += DAY
    page.set_viewport_size({"width": 320, "height": 640})
    log_in(page, kim)

    page.goto("memories")
    assert max(each.bounding_box()["height"] for each in page.locator(".excerpt").all()) < 70
    expect(page.locator("main")).to_contain_text("Login for postgres15")
    assert "Thompson" not in page.content()
    for link in page.get_by_role("navigation", name="Main").get_by_role("link").all():
        expect(link).to_be_in_viewport(ratio=1)
    page.goto(f"memories/{expired}")
    expect(page.locator(".badge", has_text="Expired").first).to_be_visible()

    page.goto(f"memories/{note}")
    press(page, "Pin")
    expect(page.locator(".notice.good").get_by_role("link")).to_have_text("Runbook")
    expect(page.locator(".part").first).to_contain_text("withheld")
    page.get_by_text("As written").first.click()
    expect(page.get_by_text("#### Steps").first).to_be_visible()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert [(each["id"], each["nodes"][0]["html"]) for each in Axe().run(page).response["violations"]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
