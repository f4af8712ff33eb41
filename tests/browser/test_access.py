"""Tokens, users and grants, in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import audit, fill, log_in, press, press_twice, reload_and_go_back
from tests.support.world import Caller, ok


def test_an_administrator_hands_a_colleague_a_token_and_revokes_it(page, world, ana, root):
    name = "<b>Laptop</b> " + "W" * 150
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    log_in(page, root)
    press(page, "Access")
    page.get_by_label("For", exact=True).select_option("ana")
    fill(page, Name=name, May_read="team:wbe", May_write="none")
    press_twice(page, "Make the token")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean team:web?")
    audit(page)
    fill(page, May_read="team:web")
    press_twice(page, "Make the token")
    agent = Caller(world, "ana", page.get_by_label("New token").input_value())
    assert ok(agent.request("GET", "/whoami")) == {"id": "ana", "kind": "agent", "read": ["team:web"], "write": []}
    page.locator(".recipe", has_text="Claude Code").get_by_role("button").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    line = f"AGENT_MEMORY_TOKEN={agent.token} agent-memory connect claude-code --url {world.url}"
    assert page.evaluate("navigator.clipboard.readText()") == line
    audit(page)
    reload_and_go_back(page)
    expect(page.locator(".rows > li")).to_have_count(3)
    assert agent.token not in page.content()

    page.get_by_label("Tokens of").select_option("ana")
    press(page, "Show")
    row = page.locator(".rows > li", has_text=name)
    expect(row).to_contain_text("last used")
    press(row, "Revoke")
    press_twice(page, "Revoke for good")
    expect(page.get_by_role("status")).to_contain_text("is revoked")
    expect(page.locator(".rows > li")).to_have_count(1)
    assert agent.request("GET", "/whoami").status_code == 401
    reload_and_go_back(page)


def test_users_and_grants_are_managed_and_no_grant_is_wiped(page, world, ana, root):
    def kim(password):
        return world.http.get(f"{world.url}/whoami", auth=("kim", password))

    log_in(page, root)
    page.goto("users")
    fill(page, Name="kim", Role="dev", Password="first")
    press_twice(page, "Add the user")
    expect(page.get_by_role("status")).to_contain_text("kim is added.")
    reload_and_go_back(page)

    world.grant("role:dev", ["global"], ["global"])
    press(page, "Grants")
    fill(page, For="role:dev")
    press(page, "Open the grant")
    expect(page.get_by_label("Reads")).to_have_value("global")
    fill(page, Reads="global team:web")
    press(page, "Users")
    world.grant("role:dev", ["global", "team:ops"], ["global"])
    page.go_back()
    expect(page.get_by_label("Reads")).to_have_value("global team:ops")
    fill(page, Reads="global team:ops\nteam:web", Writes="")
    press_twice(page, "Save the grant")
    expect(page.get_by_role("alert")).to_contain_text("will no longer write global")
    audit(page)
    press_twice(page, "Save the grant")
    expect(page.get_by_role("status")).to_have_text("The grant of role:dev is saved.")
    reload_and_go_back(page)
    me = ok(kim("first"))
    assert (me["read"], me["write"]) == (["global", "team:ops", "team:web", "user:kim"], ["user:kim"])
    assert root.log()[0]["user"] == "root"

    row = page.locator(".rows > li", has_text="kim")
    press(page, "Users")
    row.get_by_text("Manage").click()
    fill(row, New_password="second")
    press_twice(row, "Set")
    reload_and_go_back(page)
    assert kim("second").is_success
    page.reload()
    row.get_by_text("Manage").click()
    press(row, "Remove")
    audit(page)
    press_twice(page, "Remove for good")
    expect(page.get_by_role("status")).to_have_text("kim is removed.")
    reload_and_go_back(page)
    assert kim("second").status_code == 401


def test_a_member_is_warned_of_revoking_their_only_way_in_and_sets_a_password(page, world, ana):
    log_in(page, ana)
    press(page, "Access")
    press(page, "Revoke")
    expect(page.get_by_role("alert")).to_contain_text("This is your only way in.")
    audit(page)
    press(page, "set a password")
    for typed in ({"New_password": "first"}, {"Current_password": "first", "New_password": "second"}):
        fill(page, **typed, New_password_again=typed["New_password"])
        press_twice(page, "Save the password")
        expect(page.get_by_role("status")).to_contain_text("Your password is set")
        reload_and_go_back(page)
    audit(page)
    assert world.http.get(f"{world.url}/whoami", auth=("ana", "second")).is_success
    press(page, "Tokens")
    press(page, "Revoke")
    expect(page.get_by_role("alert")).to_have_text("You will be logged out at once.")
    press_twice(page, "Revoke for good")
    expect(page.get_by_role("status")).to_contain_text("is revoked")
    expect(page.locator("h1")).to_have_text("Log in")
