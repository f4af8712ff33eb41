"""Tokens, users and grants."""

import re

import pytest

from agent_memory.common.times import DAY, MINUTE
from tests.support.console import PASSWORD, words
from tests.support.world import Caller, ok


def made_token(page):
    return re.search(r"amt_\w{64}", page.text)[0]


def asked(page):
    assert page.status_code == 409
    return re.findall(r'name="asked" value="([^"]*)"', page.text)


def id_of(world, caller):
    return world.service.authenticator.by_token(caller.token).principal.credential.removeprefix("token:")


def grant_of(world, holder):
    return next((each.read, each.write) for each in world.service.accounts.grants() if each.id == holder)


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
    assert tab.post("/tokens", kind="application").status_code == 403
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


def test_an_administrator_makes_sees_and_revokes_a_colleagues_token(world, ana, root, open_tab):
    tab = open_tab(world, root)
    agent = Caller(world, "ana", made_token(tab.post("/tokens", user="ana", name="Her laptop", kind="agent")))
    assert "no use recorded" in words(tab.get("/tokens", user="ana"))
    me = ok(agent.request("GET", "/whoami"))
    assert (me["id"], me["kind"]) == ("ana", "agent")
    token_id = id_of(world, agent)
    for page in (tab.get("/tokens"), open_tab(world, ana).get("/tokens")):
        assert f"Her laptop Agent ana · {token_id} · last used" in words(page)
    assert token_id not in tab.get("/tokens", user="root").text
    assert tab.post("/preview", caller=token_id, message="Hello").status_code == 404
    assert tab.post("/tokens", user="nobody", kind="agent").status_code == 404
    assert tab.post("/tokens/revoke", id=token_id).is_success
    assert agent.request("GET", "/whoami").status_code == 401


def test_anothers_token_looks_absent_to_all_but_an_administrator(world, ana, ben, root, open_tab):
    world.service.accounts.create_token("ben", name="Bens laptop")
    theirs = world.service.accounts.tokens()[-1].id
    for caller in (ana, world.token("root", "person", read=["global"])):
        tab, before = open_tab(world, caller), len(world.service.accounts.tokens())
        assert words(tab.get("/tokens", user="ben")) == words(tab.get("/tokens", user="nobody"))
        assert "Bens laptop" not in tab.get("/tokens").text
        assert (
            tab.get("/tokens/revoke", id=theirs).status_code,
            tab.post("/tokens/revoke", id=theirs).status_code,
        ) == (404, 404)
        assert [tab.post("/tokens", user=user, kind="person").status_code for user in ("ben", "nobody")] == [403, 403]
        assert len(world.service.accounts.tokens()) == before
    expiring = open_tab(world, world.token("root", "person", expires_at=world.clock.now + DAY))
    assert expiring.post("/tokens", user="ben", kind="person", days="2").status_code == 403


def test_an_applications_key_is_made_and_marked(world, ana, open_tab):
    tab = open_tab(world, ana)
    assert tab.post("/tokens", kind="application", read="global").status_code == 400
    page = words(tab.post("/tokens", kind="application", name="Support bot", audience="global"))
    assert ('.subject("alice")' in page, "Memory-Subject: alice" in page, "mcpServers" in page) == (True, True, False)
    key = world.service.accounts.tokens()[-1]
    assert (key.kind, key.for_subjects, key.audience) == ("harness", True, ["global"])
    assert "Support bot Application key" in words(tab.get("/tokens"))


@pytest.mark.parametrize("name", ["n" * 201, "a\x00b", "\x1b[2J"])
def test_a_bad_name_makes_no_token(world, ana, open_tab, name):
    assert open_tab(world, ana).post("/tokens", kind="agent", name=name).status_code == 400
    assert len(world.service.accounts.tokens()) == 1


def test_a_mistyped_label_is_asked_about_once(world, root, open_tab):
    root.remember(scopes=["customer:acme"])
    tab, accounts = open_tab(world, root), world.service.accounts
    forms = [("/tokens", {"kind": "agent", limit: "customer:acem"}) for limit in ("read", "write", "audience")]
    for path, form in [*forms, ("/grants", {"holder": "role:dev", "read": "global customer:acem"})]:
        before = len(accounts.tokens()), accounts.grants()
        page = tab.post(path, form, asked="customer:other")
        assert (asked(page), "Did you mean customer:acme ?" in words(page)) == (["customer:acem"], True)
        assert (len(accounts.tokens()), accounts.grants()) == before
        assert tab.post(path, form, asked=asked(page)).is_success
        assert (len(accounts.tokens()), accounts.grants()) != before


def test_a_grant_loses_only_the_entries_that_were_seen_removed_and_confirmed(world, ana, root, open_tab):
    tab = open_tab(world, root)
    world.grant("role:ops", ["team:ops", "team:db", "team:*"])
    assert "global team:web</textarea>" in tab.get("/grants", holder="user:ana").text
    tab.post("/grants", holder="user:ana", read="team:ops")
    assert grant_of(world, "user:ana") == (["global", "team:web", "team:ops"], ["global", "team:web"])

    seen = {"holder": "user:ana", "seen_read": ["global", "team:web", "team:ops"], "seen_write": ["global", "team:web"]}
    form = seen | {"read": "global team:*", "write": ""}
    world.grant("user:ana", ["team:web", "team:ops"], ["global", "team:web", "team:db"])
    page = tab.post("/grants", form)
    assert asked(page) == ["write global", "write team:web"]
    assert grant_of(world, "user:ana")[1] == ["global", "team:web", "team:db"]
    assert "had changed meanwhile" in tab.post("/grants", form, asked=asked(page)).text
    assert grant_of(world, "user:ana") == (["team:*"], ["team:db"])


def test_revoking_the_only_way_in_warns_first(world, ana, root, open_tab):
    tab, token_id = open_tab(world, ana), id_of(world, ana)
    for limits in ({"read": ["global"]}, {"audience": []}, {"expires_at": world.clock.now + DAY}, {"kind": "harness"}):
        world.token("ana", **{"kind": "person", **limits})
    assert "This is your only way in" in tab.get("/tokens/revoke", id=token_id).text
    assert asked(tab.post("/tokens/revoke", id=token_id)) == ["this_login", "only_way_in"]
    assert asked(open_tab(world, root).post("/tokens/revoke", id=token_id)) == ["only_way_in"]

    spare = id_of(world, world.token("ana", "person"))
    assert asked(tab.post("/tokens/revoke", id=token_id)) == ["this_login"]
    assert tab.post("/tokens/revoke", id=spare).is_success
    assert "only_way_in" in asked(tab.post("/tokens/revoke", id=token_id, asked="this_login"))
    tab.post("/password", password=PASSWORD, again=PASSWORD)
    page = tab.post("/tokens/revoke", id=token_id, asked="this_login")
    assert (page.url.path, "is revoked" in page.text) == ("/console/login", True)


def test_removing_oneself_warns_if_no_administrator_could_log_in(world, root, open_tab):
    tab = open_tab(world, root)
    assert "last super user" in tab.get("/users/remove", user="root").text
    world.service.accounts.add_user("kim", "super_user", None)
    world.service.accounts.create_token("kim", name="Nightly build")
    assert "Nightly build" in tab.get("/users/remove", user="kim").text
    assert asked(tab.post("/users/remove", user="root")) == ["this_login", "administration"]
    world.token("kim", "person")
    assert asked(tab.post("/users/remove", user="root")) == ["this_login"]
    assert "root is removed" in tab.post("/users/remove", user="root", asked="this_login").text
    assert not tab.is_logged_in


def test_members_change_their_own_password_by_giving_the_current_one(world, ana, open_tab):
    def works(password):
        return world.http.get(f"{world.url}/whoami", auth=("ana", password)).is_success

    tab, other = open_tab(world, ana), open_tab(world, ana)
    assert tab.post("/password", password="first", again="frist").status_code == 400
    assert tab.post("/password", password="", again="").status_code == 400
    assert tab.post("/password", password="first", again="first").is_success
    assert (works("first"), tab.is_logged_in, other.is_logged_in) == (True, True, False)

    new = {"password": "second", "again": "second"}
    assert [tab.post("/password", new, current="wrong").status_code for _ in range(6)] == [403] * 5 + [429]
    assert tab.post("/password", new, current="first").status_code == 429
    world.clock.now += MINUTE
    assert tab.post("/password", new, current="first").is_success
    assert (works("second"), works("first")) == (True, False)


def test_a_token_that_allows_less_than_a_password_sets_none(world, ana, open_tab):
    for limits in ({"read": ["global"]}, {"write": []}, {"expires_at": world.clock.now + DAY}):
        tab = open_tab(world, world.token("ana", "person", **limits))
        assert tab.post("/password", password="mine", again="mine").status_code == 403
    assert world.service.accounts.user("ana").password_hash is None
