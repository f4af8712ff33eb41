"""Tokens, users and grants, in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import fill, log_in, press
from tests.support.world import Caller, ok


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
