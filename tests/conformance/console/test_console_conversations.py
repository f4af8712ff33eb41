"""Conversations in the console."""

import re

import pytest

from tests.support.lists import answer, link, said
from tests.support.world import SECRET, ok


def lines(page):
    return [int(each) for each in re.findall(r"Line (\d+)\.</p>", page.text)]


@pytest.mark.parametrize("few", [0, 2000])
def test_paging_lists_each_conversation_once_the_last_spoken_in_first(world, ana, open_tab, monkeypatch, few):
    monkeypatch.setattr("agent_memory.store.tables.browsing._FEW", few)
    for at in range(5):
        ana.say(f"c{at}", *({"role": "user", "content": each, "at": "2029-01-01T00:00:00Z"} for each in "ab"))
    ana.say("c2", "Later.", project="shop")
    tab, found, path = open_tab(world, ana), [], "/conversations?limit=2"
    while path:
        page = tab.get(path)
        found += re.findall(r"(c\d) ana · (\d) messages", said(page))
        path = link(page, "Older")
    assert (found[0], sorted(found[1:])) == (("c2", "3"), [(f"c{at}", "2") for at in (0, 1, 3, 4)])
    assert re.findall(r"(c\d) ana", said(tab.get("/conversations", project="shop"))) == ["c2"]


def test_a_conversation_is_paged_both_ways_and_a_hit_opens_at_its_place(world, ana, open_tab):
    ok(ana.say("long", *(f"Line {at}." if at != 70 else "The walrus is blue." for at in range(110))))
    tab = open_tab(world, ana)
    first = tab.get("/conversations/long")
    second = tab.get(link(first, "Later"))
    third = tab.get(link(second, "Later"))
    assert lines(first) + lines(second) + lines(third) == [at for at in range(110) if at != 70]
    assert (link(first, "Earlier"), link(third, "Later")) == (None, None)
    assert [lines(tab.get(link(each, "Earlier"))) for each in (second, third)] == [lines(first), lines(second)]
    path, _, anchor = link(tab.get("/conversations", q="walrus"), "<bdi>Said by").partition("#")
    around = tab.get(path)
    assert (lines(around)[:4], f'id="{anchor}"' in around.text) == ([67, 68, 69, 71], True)


def test_speakers_and_withheld_parts_are_shown_and_a_secret_only_when_asked_for(world, ana, open_tab):
    named = {"role": "user", "name": "Dana", "content": f"Upload the build.\n\n{SECRET}\n\nThanks a lot."}
    ana.say("chat", named, {"role": "assistant", "content": "Done."})
    tab, value = open_tab(world, ana), SECRET.partition("=")[2]
    page = tab.get("/conversations/chat")
    assert re.search(r"Dana 01 Jan 2030.*Line 3, withheld.*Assistant", said(page))
    for each in (page, *map(tab.get, ("/conversations", "/conversations?q=upload", "/conversations/chat/erase"))):
        assert value not in each.text
    assert value in tab.get(link(page, "Reveal")).text


def test_erasing_takes_one_owners_conversation_as_it_was_shown(world, ana, ben, open_tab):
    name = "slack:C1@team.x"
    for each in (ana, ben):
        each.say(name, f"I am {each.name}.", scopes=["global"])
    tab = open_tab(world, ana)
    own, bens = (tab.get(link(tab.get("/conversations"), f"<bdi>I am {each}")) for each in ("ana", "ben"))
    assert link(bens, "Erase") is None
    assert tab.post(f"/conversations/{name}/erase?owner=ben", count="1").status_code == 403
    question = tab.get(link(own, "Erase"))
    ana.say(name, "One more thing.")
    again = answer(tab, question)
    assert (again.status_code, len(ana.said(name))) == (409, 2)
    assert "Erased the conversation for good: 2 messages." in said(answer(tab, again))
    assert (ana.said(name), ben.said(name)) == ([], ["I am ben."])
    assert [tab.get(f"/conversations/{each}").status_code for each in (name, "a%20b", "a?after=x")] == [404, 400, 400]
