"""The inbox, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import audit, fill, log_in, press, press_twice
from tests.support.console import CUSTOMERS
from tests.support.distilling import RULE, propose, proposed, settings
from tests.support.inbox import ORDER, ask
from tests.support.tokens import named_agent
from tests.support.world import SECRET, citing, ok


@pytest.fixture
def world(open_world, judge):
    return open_world(**CUSTOMERS, **settings(judge))


def test_each_item_can_be_decided(page, scene):
    log_in(page, scene.ana)
    page.goto("inbox")
    tick = page.locator(f"#escalation-{scene.asked}").get_by_label("Only FTP_PASS")
    tick.check()
    second = ask(scene.agent, "The staging FTP password again")
    expect(page.locator("#waiting")).to_have_text("6")
    expect(tick).to_be_focused()
    page.get_by_role("button", name="1 new").click()
    expect(page.locator(f"#escalation-{second}")).to_be_focused()
    expect(tick).to_be_checked()

    expect(press_twice(page.locator(f"#escalation-{scene.asked}"), "Approve what is ticked")).to_contain_text("Staging")
    page.go_back()
    expect(page.locator("#inbox :checked")).to_have_count(0)
    expect(press_twice(page, "Deny")).to_contain_text("Denied")
    page.reload()
    given, denied = (ok(scene.agent.request("GET", f"/Warrant/escalations/{each}")) for each in (scene.asked, second))
    assert ([each["content"] for each in given["memories"]], denied["memories"]) == ([SECRET], [])

    expect(page.locator("article", has_text="Build tip")).to_contain_text("‹U+200B›")
    expect(page.locator("article", has_text="Build tip")).to_contain_text("addresses the instructions")
    staying = scene.ben.share("Status page", "Ours is modelled on status.acme.example.")
    expect(press_twice(page, "Lift the hold")).to_contain_text("Build tip")
    for name in ("Let it stay", "Move to the customer", "Move", "It still holds", "Approve the guidance"):
        press(page, name)
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert scene.agent.sees(scene.held)
    assert scene.ana.get(staying)["scopeConfirmed"]["by"] == "ana"
    assert scene.ana.get(scene.flagged)["scopes"] == ["customer:acme"]
    assert scene.ana.get(scene.checklist)["needsReview"] is None
    assert scene.ana.get(scene.leave)["guidanceApproved"]

    scene.ana.world.service.accounts.revoke_token(scene.ana.token)
    expect(page.get_by_text("may be out of date")).to_be_visible()


def test_nothing_moves_under_the_reader(page, world):
    root, ben = world.user("root", role="super_user"), world.user("ben", "global")
    pushed_out, *_, read, reworded, decided = (ben.share(f"Tip {at}", f"{ORDER} {at}") for at in range(9))
    page.set_viewport_size({"width": 390, "height": 800})
    log_in(page, root)
    page.goto("inbox")
    lift = page.locator(f"#quarantined-{read}").get_by_role("button", name="Lift the hold")
    lift.hover()
    box = lift.bounding_box()
    places = "[...document.querySelectorAll('article')].map(each => [each.id, each.offsetTop, each.offsetHeight])"
    before = page.evaluate(places)

    ok(root.post(decided, "release"))
    ben.revise(reworded, content=f"{ORDER} Push to main.")
    unread = [ben.share(f"Unread {at}", f"{ORDER} Now {at}.") for at in range(3)]
    expect(page.locator("#news")).to_have_text("3 new, 1 changed, 1 gone")
    expect(page.locator("#news")).to_be_in_viewport()
    assert (page.evaluate(places), lift.bounding_box()) == (before, box)
    for note, reason in ((decided, "no longer waits"), (reworded, "has changed")):
        expect(page.locator(f"#quarantined-{note}")).to_contain_text(reason)
        expect(page.locator(f"#quarantined-{note} button")).to_be_disabled()
    expect(page.locator(f"#quarantined-{pushed_out} button")).to_be_enabled()

    with page.expect_navigation():
        page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(page.locator(".notice.good")).to_contain_text("Tip 6")
    assert [bool(root.get(each).get("hold")) for each in (read, *unread)] == [False, True, True, True]


def test_back_and_a_reload_tick_nothing_that_was_unticked_changed_or_not_yet_listed(page, world, ana):
    def withheld(*titles):
        source = ana.remember("FTP")
        heirs = [ana.remember(title, f"{title} runs nightly.", evidence=citing(source)) for title in titles]
        ana.revise(source, content=SECRET)
        return heirs

    wanted, changed, _ = withheld("Upload", "Backup", "Export")
    log_in(page, ana)
    page.goto("inbox?open=withheld")
    page.get_by_role("checkbox", name="Export").uncheck()
    press(page, "Export")
    ana.revise(changed, content="It runs weekly.")
    withheld("Unread")
    for step in (page.go_back, page.reload):
        step()
        assert [each.get_attribute("value") for each in page.locator("#inbox :checked").all()] == [wanted]


def test_an_open_card_learns_of_a_new_match_and_of_a_revoked_token(page, world):
    ana = world.user("ana")
    agent = named_agent(ana, "Laptop")
    card = page.locator(f"#escalation-{ask(agent)}")
    log_in(page, ana)
    page.goto("inbox")
    expect(card).to_contain_text("No withheld memory matches")
    ana.remember("Staging", f"{SECRET}\ndb2_password=quince-4-lantern\nK8STOKEN=medlar-5-candle")
    page.get_by_role("button", name="1 changed").click()
    expect(card.locator("label")).to_have_text(["All of it", "Only FTP_PASS", "Only db2_password", "Only K8STOKEN"])
    assert all(each.bounding_box()["height"] < 40 for each in card.locator("label").all())
    world.service.accounts.revoke_token(agent.token)
    page.get_by_role("button", name="1 changed").click()
    expect(card).to_contain_text("The token Laptop Revoked")
    expect(card.get_by_role("button")).to_have_text(["Deny"])


def test_text_is_read_before_it_is_let_through_and_proposed_notes_are_decided(page, world):
    root, ben = world.user("root", role="super_user"), world.user("ben", "global")
    for said in (RULE, "Logs go to Loki.", "Backups run at midnight."):
        propose(root, said)
    source = root.remember("FTP")
    heir = root.remember("Upload", "It runs nightly.", evidence=citing(source))
    root.revise(source, content=SECRET)
    ask(root.agent(audience=["user:root"]))
    long = ben.share("W" * 200, f"{ORDER} {'w' * 3000} The end.")
    secret = ben.share("Mail", f"{ORDER}\nSMTP_PASS=quince-4-lantern")
    log_in(page, root)
    page.goto("inbox")

    audit(page)
    assert page.locator(f"#quarantined-{long}").bounding_box()["height"] < 700
    expect(page.get_by_role("button", name="Lift the hold")).to_have_count(0)
    for note, opener, last_words in ((long, "Read all of it", "The end."), (secret, "Reveal it", "quince-4-lantern")):
        press(page, f"{opener} to decide")
        expect(page.locator(f"#quarantined-{note}")).to_contain_text(last_words)
        press_twice(page, "Lift the hold")
        assert not root.get(note).get("hold")
    press(page, "Read them to release")
    expect(page.locator("#withheld")).to_contain_text("It runs nightly.")
    expect(press_twice(page, "Release what is ticked")).to_contain_text("Upload")
    assert root.agent().sees(heir)

    expect(press_twice(page, "Accept")).to_contain_text(RULE)
    page.reload()
    press(page, "Edit")
    audit(page)
    fill(page, Note="Logs go to Loki, for a month.")
    expect(press_twice(page, "Accept")).to_contain_text("for a month")
    page.go_back()
    expect(page.get_by_text("No such proposal waits")).to_be_visible()
    page.go_forward()
    press_twice(page, "Dismiss")
    assert proposed(root) == []
    assert len([each for each in root.recall(kind="note") if each["evidence"] and each["id"] != heir]) == 2
