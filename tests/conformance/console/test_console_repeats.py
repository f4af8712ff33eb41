"""A form that is sent twice acts once, and says what is so."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient

from agent_memory.api.app import build_app
from agent_memory.common.times import MINUTE
from agent_memory.console.context import COOKIE
from agent_memory.store.schema import tokens
from tests.support.console import PASSWORD, Tab, hidden_fields, words

SENT_ALREADY = "This form was sent already, so nothing more was done."


@pytest.fixture
def tab(open_tab, world, root):
    return open_tab(world, root)


def token_form(tab):
    return hidden_fields(tab.get("/tokens")) | {"kind": "agent", "name": "Laptop"}


def tokens_of(world):
    return len(world.query(tokens.select().filter_by(kind="agent")))


def test_a_repeat_gets_the_first_reply_and_not_a_refusal(tab, root):
    note = root.remember()
    form = hidden_fields(tab.get(f"/memories/{note}/erase"))
    first, second = (tab.post(f"/memories/{note}/erase", form) for _ in range(2))
    assert "Erased for good." in first.text
    assert (second.status_code, second.text) == (200, first.text)


def test_posts_that_arrive_together_make_one_token_and_all_show_it(tab, world):
    form = token_form(tab)
    with ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda _: tab.post("/tokens", form), range(6)))
    [token] = {re.search(r"amt_[\w-]{20,}", page.text)[0] for page in pages}
    assert tokens_of(world) == 1
    assert not any(token.encode() in each.read_bytes() for each in world.home.iterdir() if each.is_file())


def test_a_repeat_that_reaches_another_process_does_nothing(tab, world):
    form = token_form(tab)
    tab.post("/tokens", form)
    with world.another_node() as node, TestClient(build_app(node)) as client:
        client.cookies = {COOKIE: tab.http.cookies[COOKIE]}
        assert SENT_ALREADY in words(Tab("", client).post("/tokens", form))
    assert tokens_of(world) == 1


def test_a_changed_form_or_a_fresh_one_acts_again(tab, world):
    form = token_form(tab)
    for fields in (form, form | {"days": "3"}, token_form(tab)):
        assert tab.post("/tokens", fields).is_success
    assert tokens_of(world) == 3


@pytest.mark.parametrize("since", ["a wait", "another post"])
def test_an_old_reply_is_not_given_again_and_nothing_is_done_again(tab, world, root, since):
    form = token_form(tab)
    token = re.search(r"amt_[\w-]{20,}", tab.post("/tokens", form).text)[0]
    if since == "a wait":
        world.clock.now += MINUTE
    else:
        tab.post(f"/memories/{root.remember()}/pin", revision=1)
    late = tab.post("/tokens", form)
    assert (late.status_code, SENT_ALREADY in words(late), token in late.text) == (409, True, False)
    assert tokens_of(world) == 1


def test_a_token_is_not_shown_again_once_the_session_has_ended(tab, world, root):
    form = token_form(tab)
    token = re.search(r"amt_[\w-]{20,}", tab.post("/tokens", form).text)[0]
    world.service.accounts.revoke_token(root.token)
    late = tab.post("/tokens", form)
    assert (late.status_code, token in late.text) == (401, False)


def test_an_action_that_ends_the_session_is_not_said_to_have_changed_nothing(open_tab, world):
    tab = open_tab(world, world.user("kim", role="super_user"))
    form = hidden_fields(tab.get("/users")) | {"user": "kim", "password": PASSWORD}
    first, second = (tab.post("/users/password", form) for _ in range(2))
    assert (first.url.path, second.status_code, second.text) == ("/console/login", 200, first.text)


def test_a_refused_form_may_be_sent_again(open_tab, world, ana):
    tab = open_tab(world, ana)
    form = hidden_fields(tab.get("/new")) | {"title": "Rota", "content": "Kim is next.", "scopes": "team:ops"}
    assert tab.post("/new", form).status_code == 403
    world.grant("user:ana", ["team:ops"], ["team:ops"])
    assert "Saved." in tab.post("/new", form).text
