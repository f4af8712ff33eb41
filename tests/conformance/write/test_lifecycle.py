"""Creating, revising, confirming and withdrawing."""

import re

import pytest
from sqlalchemy import select

from agent_memory.store.schema import changes
from tests.support.world import ABSENT, ids, new_id, ok, refusal


def test_a_memory_comes_back_whole(world, ana):
    world.clock.step = 0
    note = new_id()
    evidence = [{"kind": "url", "ref": "https://example.com/b"}, {"kind": "doc", "ref": "a.md", "note": "See §2"}]
    created = ana.put(
        note, title=" Deploy day\n", content="Fridays. ", tags=["b", "a", "b"], evidence=evidence, source="notes/x.md"
    )
    assert (created.status_code, created.json()) == (
        201,
        {"id": note, "revision": 1, "candidates": [], "contentFlag": None},
    )

    now = ana.get(note)["createdAt"]
    assert re.fullmatch(r"2030-01-01T00:00:00\.\d{3}Z", now)
    assert ana.fetch(note).headers["ETag"] == '"1"'
    assert ana.get(note) == {
        "id": note,
        "kind": "note",
        "title": "Deploy day",
        "content": "Fridays.",
        "tags": ["a", "b"],
        "scopes": ["user:ana"],
        "project": None,
        "ownerId": "ana",
        "status": "active",
        "revision": 1,
        "evidence": evidence,
        "source": "notes/x.md",
        "author": {"principalId": "ana", "source": "token", "authoredAt": now},
        "createdAt": now,
        "updatedAt": now,
        **{field: [] for field in ("evidenceMemoryIds", "supersedes", "autoSupersedes", "classes")},
        **dict.fromkeys(["supersededBy", "needsReview", "confirmed", "contentFlag", "scopeConfirmed", "lastEditor"]),
        **dict.fromkeys(["validUntil", "withdrawnAt", "withdrawnReason", "guidance"]),
        "sensitivity": "internal",
    }


def test_scopes_win_over_visibility_which_wins_over_the_header(ana):
    writer = ana.sending({"Memory-Scope": "team:web"})
    cases = [
        ({}, ["team:web"]),
        ({"visibility": "private"}, ["user:ana"]),
        ({"visibility": "shared"}, ["global"]),
        ({"visibility": "private", "scopes": ["team:web", "global", "global"]}, ["global", "team:web"]),
    ]
    for fields, scopes in cases:
        assert ana.get(writer.remember(**fields))["scopes"] == scopes

    private = ana.remember()
    writer.revise(private, title="Still private")
    assert ana.get(private)["scopes"] == ["user:ana"]


def test_an_identical_retry_writes_nothing(ana):
    note, fields = new_id(), {"title": "a", "content": "b", "tags": ["x", "y"], "supersedes": [ana.remember()]}
    first = ana.put(note, **fields)
    before = ana.get(note)

    for headers in ({}, {"If-None-Match": "*"}):
        again = ana.request("PUT", f"/Memory/{note}", {**fields, "tags": ["y", "x"]}, headers=headers)
        assert (again.status_code, again.json()) == (200, first.json())
    assert ana.revise(note, title="a")["revision"] == 1
    assert ana.get(note) == before


def test_a_revision_changes_only_what_it_names(ana):
    note = ana.remember("Old", "Body.", tags=["kept"], validUntil="2031-01-01T00:00:00+05:30")
    assert ana.get(note)["validUntil"] == "2030-12-31T18:30:00.000Z"

    assert ok(ana.put(note, 1, title="New", validUntil=None))["revision"] == 2

    after = ana.get(note)
    assert [after[field] for field in ("title", "content", "tags", "validUntil")] == ["New", "Body.", ["kept"], None]
    assert after["lastEditor"]["revisedAt"] == after["updatedAt"] > after["createdAt"]


def test_a_change_needs_the_current_revision(ana):
    note = ana.remember()
    ana.revise(note, title="Second")
    create_only = ana.request("PUT", f"/Memory/{note}", {"title": "a", "content": "b"}, headers={"If-None-Match": "*"})
    garbled = ana.request("PUT", f"/Memory/{note}", {"title": "a"}, headers={"If-Match": "two"})

    for response in (ana.put(note, title="a", content="b"), ana.delete(note, revision=None)):
        assert refusal(response) == (428, "if_match_required")
    stale = [ana.put(note, 1, title="a"), ana.delete(note, 1), ana.post(note, "confirm", revision=1)]
    for response in (*stale, ana.put(ABSENT, "*", title="a", content="b"), create_only, garbled):
        assert refusal(response) == (412, "precondition_failed")
    assert ana.get(note)["revision"] == 2


@pytest.mark.parametrize("header", ['"1"', 'W/"1"', "1", '"7", "1"', "*"])
def test_if_match_is_read_as_clients_and_proxies_write_it(ana, header):
    note = ana.remember()
    assert ok(ana.request("PUT", f"/Memory/{note}", {"title": "b"}, headers={"If-Match": header}))["revision"] == 2


def test_a_withdrawn_memory_is_a_tombstone_for_its_owner(ana, ben, root):
    note = ana.share("Lunch", "Lunch is at noon.")

    gone = ana.withdraw(note, reason=" No longer true. ")

    assert [gone[field] for field in ("status", "revision", "withdrawnReason")] == ["withdrawn", 2, "No longer true."]
    assert gone["withdrawnAt"] == gone["updatedAt"]
    assert ana.get(note) == gone
    assert not ben.sees(note)
    assert not root.agent().sees(note)
    assert ana.recall("lunch", includeSuperseded=True) == ana.recall() == root.recall() == []
    listed = ok(root.search(includeWithdrawn=True, order="created"))
    assert (ids(listed["memories"]), listed["includeWithdrawn"]) == ([note], True)


def test_a_withdrawn_memory_cannot_change(ana):
    note, other = ana.remember(), ana.remember()
    ana.withdraw(note)
    attempts = [
        ana.put(note, 2, title="Back"),
        ana.put(note, title="A title", content="Some content."),
        ana.delete(note),
        ana.link(note, other),
        ana.link(other, note),
        *(ana.post(note, action) for action in ("confirm", "restore", "release", "pin")),
    ]
    assert {refusal(each) for each in attempts} == {(409, "memory_withdrawn")}


def test_a_confirmation_is_for_the_words_that_were_confirmed(ana):
    note = ana.remember()
    confirmed = ok(ana.post(note, "confirm"))["memory"]
    assert (confirmed["confirmed"], confirmed["revision"]) == ({"by": "ana", "at": confirmed["updatedAt"]}, 2)

    ana.revise(note, visibility="shared")
    assert ana.get(note)["confirmed"]
    ana.revise(note, content="Other words.")
    assert ana.get(note)["confirmed"] is None


def test_the_change_log_has_one_entry_for_each_changed_row_in_commit_order(world, ana):
    old = ana.remember()
    citer = ana.remember(evidence=[{"kind": "memory", "ref": old}])
    new = ana.remember(supersedes=[old])
    ana.revise(new, title="Revised")
    ana.revise(new, title="Revised")
    ana.withdraw(new)

    entries = world.query(select(changes).order_by(changes.c.seq))
    assert [entry.seq for entry in entries] == list(range(1, 9))
    assert [(entry.memory_id, entry.kind, entry.revision) for entry in entries] == [
        *[(old, "created", 1), (citer, "created", 1)],
        *[(new, "created", 1), (old, "superseded", 2), (citer, "flagged", 2)],
        *[(new, "revised", 2), (new, "withdrawn", 3), (old, "restored", 3)],
    ]
