"""Tokens, users and grants."""

import re

from agent_memory.common.times import DAY
from tests.support.console import PASSWORD
from tests.support.world import Caller, ok


def made_token(page):
    return re.search(r"amt_\w{64}", page.text)[0]


def test_setting_ones_own_password_says_why_the_session_ended(world, root, open_tab):
    page = open_tab(world, root).post("/users/password", user="root", password=PASSWORD)
    assert (page.url.path, "The password is set" in page.text) == ("/console/login", True)


def test_a_narrowed_token_gets_no_wider_session_and_makes_no_wider_token(world, root, open_tab):
    hidden = root.remember("Payroll")
    narrow = world.token("root", "person", read=["global", "team:*"], write=[], expires_at=world.clock.now + 2 * DAY)
    wide = world.service.accounts.tokens()[0].id
    tab = open_tab(world, narrow)
    assert hidden not in tab.get().text + tab.post("/preview", caller="harness", message="Payroll?").text
    assert [tab.get(path).status_code for path in (f"/memories/{hidden}", "/users", "/log")] == [404, 403, 403]
    for wider in ({"read": "user:root"}, {"read": "*"}, {"write": "global"}, {"days": "3"}):
        assert tab.post("/tokens", kind="person", **wider).status_code == 403
    assert tab.post("/tokens/revoke", id=wide).status_code == 404
    assert tab.post("/preview", caller=wide, message="Hello").status_code == 404

    child = Caller(world, "root", made_token(tab.post("/tokens", kind="person")))
    assert ok(child.request("GET", "/whoami")) == ok(narrow.request("GET", "/whoami"))
    world.clock.now += 2 * DAY
    assert child.request("GET", "/whoami").status_code == 401


def test_users_and_grants_are_for_administrators(world, ana, root, open_tab):
    fields = {"name": "kim", "role": "super_user", "user": "root", "password": "x", "holder": "user:ana", "read": "a:*"}
    before = world.service.accounts.users(), world.service.accounts.grants()
    tab = open_tab(world, ana)
    for path in ("/users", "/users/password", "/users/remove", "/grants"):
        assert (tab.get(path).status_code, tab.post(path, fields).status_code) == (403, 403)
    expiring = open_tab(world, world.token("root", "person", expires_at=world.clock.now + DAY))
    assert [expiring.post(path, fields).status_code for path in ("/users", "/users/password")] == [403, 403]
    assert (world.service.accounts.users(), world.service.accounts.grants()) == before
