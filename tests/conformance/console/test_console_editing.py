"""A memory's page, and the forms that change it."""

import html
import re

import pytest

from agent_memory.console.differences import between_texts
from agent_memory.console.fields import as_fields
from agent_memory.contract.memory import MemoryView
from tests.support.console import hidden_fields, words
from tests.support.world import DIVORCE, citing


def edit_form(tab, caller, memory_id):
    """As a browser would send it untouched."""
    texts = as_fields(MemoryView.model_validate(caller.get(memory_id)))
    form = hidden_fields(tab.get(f"/memories/{memory_id}/edit"))
    return form | {name: text.replace("\n", "\r\n") for name, text in texts.items()}


def test_lineage_and_history_name_nothing_hidden(world, ben, eve, open_tab):
    source = ben.remember("Merger", "The merger is off.", scopes=["team:web"])
    note = ben.remember("Merger plan", "After the merger.", scopes=["team:web"], evidence=citing(source))
    ben.revise(note, title="Plan", content="In spring.", scopes=["global"])
    ben.revise(note, evidence=citing(source, derived=False, note="Merger"))
    citer = ben.remember("Merger news", evidence=citing(note))
    ben.withdraw(source)
    newer = ben.share("Merger again", supersedes=[note])
    ben.withdraw(newer)
    tab, paths = open_tab(world, eve), [f"/memories/{note}{end}" for end in ("", "?reveal=true", "?before=3", "/edit")]
    hidden = f"(?i)merger|{source}|{citer}|{newer}|Lineage|Needs review"
    for page in map(tab.get, [*paths, "/memories?includeSuperseded=true", "/inbox"]):
        assert (page.status_code, re.findall(hidden, page.text)) == (200, [])
    assert "Merger news" in open_tab(world, ben).get(paths[0]).text


def test_a_long_history_is_paged_with_no_gap(world, ana, open_tab):
    note, tab = ana.remember(content="Draft 1"), open_tab(world, ana)
    for number in range(2, 14):
        ana.revise(note, content=f"Draft {number}")
    first = tab.get(f"/memories/{note}")
    second = tab.get(re.search(r'href="/console([^"]+)#history', first.text)[1])
    assert re.findall(r"<ins>(\d+)", first.text + second.text) == [str(number) for number in range(13, 1, -1)]


def test_an_edit_changes_only_what_was_typed_over(world, ana, open_tab):
    evidence = [{"kind": "text", "ref": 'a "b" c', "note": "two\nlines"}, *citing(ana.remember(), derived=False)]
    odd = {"tags": ["a, b", 'c"'], "scopes": ["user:ana"], "validUntil": "2031-01-01T00:00:01.5Z", "evidence": evidence}
    note, tab = ana.remember("Two\nlines", "One\r\ntwo\rthree", **odd), open_tab(world, ana)
    before, path = ana.get(note), f"/memories/{note}/edit"
    assert "You changed nothing" in tab.post(path, edit_form(tab, ana, note)).text
    assert ana.get(note) == before

    form = edit_form(tab, ana, note)
    more = {"tags": form["tags"] + ", d", "evidence": form["evidence"] + "\r\n\r\npr web#1 the fix \r\n"}
    assert tab.post(path, form | more, content="New\r\nwords\r\n").is_success
    after = ana.get(note)
    assert (after["content"], after["tags"]) == ("New\nwords", [*before["tags"], "d"])
    assert after["evidence"] == [*before["evidence"], {"kind": "pr", "ref": "web#1", "note": "the fix"}]
    assert (after["title"], after["validUntil"]) == (before["title"], before["validUntil"])


def test_the_form_sets_clears_and_passes_on_a_project(world, ana, open_tab):
    tab, note = open_tab(world, ana), ana.remember()
    for typed, project in [(" shop ", "shop"), ("", None), ("blog", "blog")]:
        assert tab.post(f"/memories/{note}/edit", edit_form(tab, ana, note), project=typed).is_success
        assert ana.get(note)["project"] == project
    assert "Project blog" in words(tab.get(f"/memories/{note}"))
    assert 'value="blog"' in tab.get("/new", replaces=note).text


def test_an_edit_leaves_a_memory_withheld_if_its_form_says_so(world, ana, open_tab):
    tab, agent = open_tab(world, ana), ana.agent()

    def save(note, **typed):
        assert "Saved." in tab.post(f"/memories/{note}/edit", edit_form(tab, ana, note), **typed).text

    marked = ana.remember(content=f"PRIVATE: {DIVORCE}")
    form = tab.get(f"/memories/{marked}/edit").text
    assert ('value="internal" selected' in form, "A rule withholds it" in form) == (True, True)
    save(marked, content=DIVORCE, sensitivity="sensitive", classes="")
    classed = ana.remember(sensitivity="sensitive", classes=["origins"])
    save(classed, sensitivity="internal")
    assert (agent.sees(marked), agent.sees(classed)) == (False, False)
    save(classed, sensitivity="internal", classes="")
    assert agent.sees(classed)


def test_a_refused_form_says_why_and_keeps_what_was_typed(world, ana, open_tab):
    tab, note = open_tab(world, ana), ana.remember()
    new = hidden_fields(tab.get("/new")) | {"title": "Kept", "content": "\nKept <too>", "scopes": "global"}
    refusals = [
        ("/new", new | {"scopes": "team:ops"}, 403, "may not write"),
        ("/new", new | {"tags": '"open'}, 400, "quotation mark"),
        ("/new", new | {"evidence": "rumour"}, 400, "evidence"),
        ("/new", new | {"validUntil": "soon"}, 400, "ISO 8601"),
        (f"/memories/{note}/edit", edit_form(tab, ana, note) | {"title": "x" * 201}, 400, "at most 200"),
        (f"/memories/{note}/withdraw", {"revision": "7", "reason": "Out of date"}, 412, "changed this memory"),
        ("/tokens", {"kind": "agent", "read": "no-namespace"}, 400, "namespace:value"),
        ("/preview", {"caller": "agent", "message": "Hello", "audience": "nobody"}, 400, "audience"),
    ]
    for path, fields, status, said in refusals:
        page = tab.post(path, fields)
        assert (page.status_code, said in words(page)) == (status, True)
        typed = [text for name, text in fields.items() if name not in ("revision", "csrf")]
        assert all(text in html.unescape(page.text) for text in typed)
    for path in (
        "/memories?scope=nope",
        "/memories?before=nope",
        "/log?since=nope",
        "/log?memory=nope",
        "/log?since=2040-01-01",
    ):
        page = tab.get(path)
        assert (page.status_code, 'role="alert"' in page.text, "<form class=" in page.text) == (400, True, True)
    assert tab.get("/log", since="0001-01-01", until="9999-12-31").is_success

    assert [tab.post("/new", new).status_code for _ in range(2)] == [200, 200]
    again = tab.post("/new", new, title="Another")
    assert (again.status_code, len(ana.recall())) == (409, 2)
    assert tab.post("/new", new | hidden_fields(again), title="Another").is_success

    form = edit_form(tab, ana, note)
    ana.withdraw(note)
    late = tab.post(f"/memories/{note}/edit", form, content="Too late.")
    assert (late.status_code, "withdrawn" in late.text, "Too late." in late.text) == (409, True, True)


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("Ship on Monday.", "Ship on Friday.", [("del", "Monday"), ("ins", "Friday")]),
        ("", "New", [("ins", "New")]),
        ("a\n" + "same line\n" * 400 + "b", "c\n" + "same line\n" * 400 + "d", None),
        ("a b " * 25_000, "b c " * 25_000, None),
    ],
    ids=["a word", "from nothing", "long lines", "long and unlike"],
)
def test_a_difference_loses_no_word(old, new, changes, monkeypatch):
    monkeypatch.setattr("agent_memory.console.differences._CONTEXT_CHARS", 100_000)
    parts = between_texts(old, new)
    assert ["".join(text for kind, text in parts if kind != other) for other in ("ins", "del")] == [old, new]
    assert changes in (None, [part for part in parts if part.kind != "same"])
