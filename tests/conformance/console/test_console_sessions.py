"""Who gets into the console, for how long, and what a cookie or a form from elsewhere can do."""

import re

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from agent_memory import HostUser, set_principal_resolver
from agent_memory.api.app import build_app
from agent_memory.common.times import DAY, HOUR
from agent_memory.console.app import all_pages
from agent_memory.console.context import COOKIE
from tests.support.console import PASSWORD, Tab, hidden_fields, words
from tests.support.world import new_id, refusal


def test_only_a_person_logs_in(world, ana, open_tab):
    tab = open_tab(world)
    gated = [ana.agent(), ana.harness(), world.token("ana", "person", audience=["global"])]
    for token, status in [*((each.token, 403) for each in gated), ("amt_wrong", 401), ("", 401)]:
        refused = tab.post("/login", token=token)
        assert (refused.status_code, tab.is_logged_in) == (status, False)
        assert not token or token not in refused.text
    for path in all_pages():
        assert tab.get(path.format(id=new_id(), action="erase")).url.path in ("/console/login", "/console/logout")
    assert tab.log_in(ana).is_logged_in


def test_wrong_passwords_are_slowed(world, open_tab):
    world.user("kim", password=PASSWORD)
    tab = open_tab(world)
    assert [tab.post("/login", name="kim", password="wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    slowed = tab.post("/login", name="kim", password=PASSWORD)
    assert (slowed.status_code, slowed.headers["Retry-After"], tab.is_logged_in) == (429, "1", False)
    assert 'value="kim"' in slowed.text
    world.clock.now += 2000
    assert tab.post("/login", name="kim", password=PASSWORD).is_success
    assert tab.is_logged_in


def test_a_session_works_on_any_node_and_ends_with_what_it_came_from(world, open_tab):
    accounts, kim = world.service.accounts, world.user("kim", password=PASSWORD)

    def wait(hours):
        world.clock.now += hours * HOUR

    endings = [
        ({}, lambda tab, _: tab.post("/logout")),
        ({}, lambda tab, _: tab.log_in(kim)),
        ({}, lambda _, token: accounts.revoke_token(token)),
        ({"expires_at": world.clock.now + HOUR}, lambda *_: wait(1)),
        ({}, lambda *_: wait(12)),
        (None, lambda *_: accounts.set_password("kim", PASSWORD)),
        ({}, lambda *_: accounts.set_password("kim", PASSWORD)),
        (None, lambda *_: accounts.remove_user("kim")),
    ]
    with world.another_node() as node, TestClient(build_app(node)) as client:
        elsewhere = Tab("", client)
        for limits, end in endings:
            tab, token = open_tab(world), limits is not None and world.token("kim", "person", **limits).token
            tab.post("/login", {"token": token} if token else {"name": "kim", "password": PASSWORD})
            client.cookies = {COOKIE: tab.http.cookies[COOKIE]}
            saved = elsewhere.post("/new", hidden_fields(tab.get("/new")), title="A", content="B", scopes="user:kim")
            assert "Saved." in saved.text
            end(tab, token)
            assert not elsewhere.is_logged_in


def test_the_cookie_is_guarded_and_opens_no_other_door(world, ana, open_tab):
    for headers, is_secure in (({}, False), ({"X-Forwarded-Proto": "https"}, True)):
        cookie = open_tab(world).http.get(f"{world.url}/console/login", headers=headers).headers["Set-Cookie"]
        assert set(cookie.split("; ")[1:]) == {"HttpOnly", "Path=/console", "SameSite=lax", *["Secure"] * is_secure}
    tab = open_tab(world)
    tab.get()
    before = tab.http.cookies[COOKIE]
    secret = tab.log_in(ana).http.cookies[COOKIE]
    assert secret != before
    assert secret not in tab.get().text
    for headers in ({"Cookie": f"{COOKIE}={secret}"}, {"Authorization": f"Bearer {secret}"}):
        for method, path in (("GET", "/whoami"), ("GET", "/Memory"), ("POST", "/mcp")):
            assert refusal(world.http.request(method, world.url + path, headers=headers)) == (401, "principal_required")


def test_every_change_needs_the_csrf_token_and_every_reply_has_the_policy(world, root, open_tab):
    note, tab = root.remember(), open_tab(world, root)
    own, others = (hidden_fields(each.get("/login"))["csrf"] for each in (tab, open_tab(world, root)))
    forgeries = [("", {}), ("é", {}), (others, {}), (own, {"Sec-Fetch-Site": "same-site"})]
    replies = [tab.get(path) for path in ("/", "/nowhere", "/static/console.css", f"/memories/{note}/erase")]
    for path in (path.format(id=note, action="erase") for path, (_, action) in all_pages().items() if action):
        for csrf, headers in forgeries:
            replies.append(tab.http.post(tab.url + path, data={"csrf": csrf, "revision": 1}, headers=headers))
            assert replies[-1].status_code == 403
    assert root.get(note)["revision"] == 1
    [policy] = {each.headers["Content-Security-Policy"] for each in replies}
    assert policy.startswith("default-src 'none';")
    assert "unsafe-" not in policy
    assert replies[0].headers["Cache-Control"] == "no-store"
    assert tab.post("/new", content="x" * (2 << 20)).status_code == 413


def test_a_login_leads_back_to_the_page_and_never_to_another_site(world, ana, open_tab):
    tab = open_tab(world)
    asked = tab.get("/log", user="ana")
    assert str(tab.post("/login", hidden_fields(asked), token=ana.token).url) == f"{tab.url}/log?user=ana"
    for target in ("https://example.invalid/", "//example.invalid", "/../whoami", "/\r\nX: y"):
        csrf = hidden_fields(tab.get())["csrf"]
        reply = tab.http.post(f"{tab.url}/login", data={"csrf": csrf, "token": ana.token, "next": target})
        assert reply.headers["Location"] == "/console/"


def test_a_form_sent_after_the_session_ended_gets_its_text_back(world, ana, open_tab):
    tab = open_tab(world, ana)
    form = hidden_fields(tab.get("/new"))
    world.clock.now += DAY
    late = tab.post("/new", form, title="Long", content="An hour of typing.")
    assert late.status_code == 401
    assert "An hour of typing." in words(late)
    assert ana.recall() == []


def test_a_form_from_before_the_last_login_gets_its_text_back(world, ana, open_tab):
    tab = open_tab(world, ana)
    form = hidden_fields(tab.get("/new")) | {"title": "An hour of typing", "content": "More.", "scopes": "global"}
    tab.log_in(ana)
    for site, is_ours in (("same-origin", True), ("same-site", False)):
        late = tab.http.post(f"{tab.url}/new", data=form, headers={"Sec-Fetch-Site": site})
        assert (late.status_code, form["title"] in late.text) == (403, is_ours)
    assert ana.recall() == []


@pytest.fixture
def mounted(world):
    host = Starlette(routes=[Mount("/apps/memory", build_app(world.service))])
    with TestClient(host, "https://testserver") as client:
        yield Tab("/apps/memory", client)


def test_it_works_under_a_prefix_over_https(ana, mounted):
    note = ana.remember(tags=["deploy"])
    asked = mounted.get(f"/memories/{note}")
    page = mounted.post("/login", hidden_fields(asked), token=ana.token)
    assert page.url.path == f"/apps/memory/console/memories/{note}"
    [cookie] = mounted.http.cookies.jar
    assert (cookie.path, cookie.secure) == ("/apps/memory/console", True)
    for link in set(re.findall(r'(?:href|src|action|data-state)="([^"#]+)"', page.text + mounted.get("").text)):
        assert link.startswith("/apps/memory/console/")
        assert mounted.http.get(link).is_success


def test_a_hosts_resolver_decides_here_too(ana, mounted, request):
    mounted.log_in(ana)
    named = [None]
    request.addfinalizer(set_principal_resolver(lambda _request, _next: named[0]))
    assert not mounted.is_logged_in
    named[0] = HostUser("kim")
    assert mounted.get().status_code == 403
    named[0] = HostUser("kim", kind="person")
    assert "kim" in words(mounted.get())
    assert mounted.post("/tokens", kind="person").status_code == 403


def test_it_can_be_turned_off(open_world, open_tab):
    assert refusal(open_tab(open_world(console=False)).get()) == (404, "not_found")


def test_a_hosts_administrator_gets_no_way_in_that_outlasts_the_hosts_word(world, ana, mounted, request):
    request.addfinalizer(set_principal_resolver(lambda *_: HostUser("kim", role="super_user", kind="person")))
    for path, fields in (("/users/password", {"user": "ana"}), ("/users", {"name": "spare", "role": "super_user"})):
        assert mounted.post(path, fields, password=PASSWORD).status_code == 403
    assert not any(each.password_hash for each in world.service.accounts.users())


def test_a_user_sees_in_the_log_who_made_a_way_in_for_them(world, root, ana, open_tab):
    tab = open_tab(world, root)
    for user in ("root", "ana"):
        tab.post("/tokens", user=user, kind="person")
    tab.post("/users/password", user="ana", password=PASSWORD)
    token = world.service.accounts.tokens("ana")[-1]
    made = [("root", "a new password acts as ana"), ("root", f"the person token {token.id} acts as ana")]
    for person in (ana, root):
        assert [(each["user"], each["reason"]) for each in person.log() if each["user"]] == made


def test_a_login_leads_on_to_a_page_with_any_id(world, ana, open_tab):
    ana.say("chat.2:a", "Hello.")
    tab = open_tab(world)
    page = tab.post("/login", hidden_fields(tab.get("/conversations/chat.2:a")), token=ana.token)
    assert page.url.path == "/console/conversations/chat.2:a"
