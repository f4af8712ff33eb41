"""The page of an application's subjects."""

import html
import re

from tests.support.console import words


def test_a_person_pages_through_their_own_subjects_and_no_others(world, ana, ben, root, open_tab, monkeypatch):
    monkeypatch.setattr("agent_memory.console.pages.subjects._PER_PAGE", 2)
    app, empty = ana.application(), words(open_tab(world, ben).get("/subjects"))
    for name in ("a", "b ", "b  ", "c"):
        app.subject(name).remember()
    for caller in (ana, root):
        tab, found, path = open_tab(world, caller), [], ["/subjects"]
        while path:
            page = tab.get(html.unescape(path[0])).text
            found += re.findall(r"<h2><bdi>(.*?)</bdi>", page)
            path = re.findall(r'href="/console([^"]+)">More', page)
        assert found == ["a", "b ", "b  ", "c"]
    tab = open_tab(world, ben)
    assert words(tab.get("/subjects")) == empty
    assert [tab.get("/subjects/export", id="a", **more).status_code for more in ({}, {"user": "ana"})] == [404, 403]
    assert tab.post("/subjects/erase?id=a&user=ana").status_code == 403
    assert len(app.subject("a").recall()) == 1
