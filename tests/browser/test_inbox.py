"""The inbox, in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import log_in, press
from tests.support.world import SECRET, ok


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
