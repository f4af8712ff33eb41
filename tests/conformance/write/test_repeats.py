"""The same words, remembered twice without an id, are stored once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory.client import Client
from agent_memory.common.times import DAY
from agent_memory.service.write import repeats
from agent_memory.service.write.pipeline import WritePipeline
from tests.support.runbook import ALLERGY, REST, RUNBOOK
from tests.support.world import SECRET, citing, ids, new_id, ok, refusal, row

NOTE = {"title": "Deploy day", "content": "We ship on Mondays."}


def post(caller, **fields):
    return ok(caller.request("POST", "/Memory", NOTE | fields))


def test_every_door_answers_a_repeat_with_the_first_note(world, ana):
    first, again = (ana.request("POST", "/Memory", NOTE) for _ in range(2))
    assert (first.status_code, again.status_code) == (201, 200)
    with Client(world.url, ana.token) as client:
        replies = [ok(again), ana.tool("remember", **NOTE), client.remember(**NOTE).model_dump()]
    assert {(each["id"], each["created"], each["revision"]) for each in replies} == {(ok(first)["id"], False, 1)}
    assert ids(ana.recall()) == [ok(first)["id"]]


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "👍", "content": "→ ✓"},
        {"title": "It", "content": "is what it is"},
        {"content": "We ship on Mondays, unless it rains. " * 60, "tags": ["ops"], "source": "a.md"},
        {"visibility": "shared", "project": "shop", "validUntil": "2040-01-01"},
        {"content": RUNBOOK},
        {"content": SECRET, "guidance": "Ask Ana."},
    ],
)
def test_any_note_that_its_writer_can_read_is_found_again(ana, fields):
    first = post(ana, **fields)
    assert post(ana, **fields) == first | {"created": False}


def test_a_note_is_found_among_its_copies_in_other_projects_and_of_other_owners(ana, root):
    first = post(ana, scopes=["global"], project="shop")["id"]
    root.import_rows(*(row("ana", **NOTE, project=f"p{each}") for each in range(60)))
    root.import_rows(*(row(f"user{each}", **NOTE, project="shop") for each in range(60)))
    assert post(ana, scopes=["global"], project="shop")["id"] == first


def test_a_note_is_found_among_many_of_its_writers_that_have_its_longest_word(ana, root):
    first = post(ana, scopes=["global"])["id"]
    root.import_rows(*(row("ana", title="Deploy", content=f"Deploy on Mondays, Mondays {n}.") for n in range(60)))
    assert post(ana, scopes=["global"])["id"] == first


def test_notes_that_share_only_a_title_are_not_compared_under_the_lock(ana, monkeypatch):
    for day in ("Tuesdays", "Fridays"):
        post(ana, content=f"We ship on {day}.")
    first, compared, is_repeated = post(ana)["id"], [], repeats._is_repeated
    monkeypatch.setattr(repeats, "_is_repeated", lambda *each: compared.append(each[2].id) or is_repeated(*each))
    assert [post(ana)["id"]] == compared == [first]


def test_other_readers_places_or_details_make_another_note(ana, ben):
    older = ana.remember("Old", "We shipped on Sundays.")
    others = [
        {},
        {"title": "Release day"},
        {"content": "We ship on mondays."},
        {"scopes": ["global"]},
        {"scopes": ["global", "team:web"]},
        {"project": "shop"},
        {"project": "blog"},
        {"tags": ["ops"]},
        {"validUntil": "2040-01-01"},
        {"sensitivity": "sensitive"},
        {"source": "a.md"},
        {"guidance": "Be brief."},
        {"evidence": citing(older)},
        {"supersedes": [older]},
    ]
    made = [post(ana, **each) for each in others]
    assert all(each["created"] for each in [*made, post(ben, scopes=["global"])])
    assert [post(ana, **each)["id"] for each in others] == ids(made)
    assert post(ana.sending({"Memory-Project": "wiki"}))["created"]
    assert post(ana.sending({"Memory-Scope": "team:web"}))["created"]
    assert ana.create(**NOTE).status_code == 201


def test_a_withdrawn_superseded_or_expired_note_does_not_count(world, ana):
    ana.withdraw(post(ana)["id"])
    second = post(ana)
    ana.remember("Deploy day", "We ship on Fridays.", supersedes=[second["id"]])
    assert (second["created"], post(ana)["created"]) == (True, True)
    until = "2030-01-02"
    post(ana, validUntil=until)
    world.clock.now += 2 * DAY
    assert post(ana, validUntil=until)["created"]


def test_a_repeat_that_would_mark_approve_or_accept_is_not_dropped(ana):
    agent = ana.agent()
    ok(ana.post(post(ana, sensitivity="sensitive")["id"], "release"))
    assert post(ana, sensitivity="sensitive")["withheld"]
    post(agent, guidance="Be brief.")
    assert ana.get(post(ana, guidance="Be brief.")["id"])["guidanceApproved"]
    older = ana.remember("Old", "We shipped on Sundays.")
    assert post(agent, content=SECRET, supersedes=[older])["pendingSupersedes"] == [older]
    post(ana, content=SECRET, supersedes=[older])
    assert ana.get(older)["status"] == "superseded"


@pytest.mark.parametrize(
    "withheld",
    [
        {"content": SECRET},
        {"content": RUNBOOK},
        {"sensitivity": "sensitive"},
        {"guidance": "Be brief."},
        {"content": ALLERGY},
    ],
)
def test_an_agent_cannot_confirm_a_guess_even_at_what_its_own_token_wrote(ana, withheld):
    agent = ana.agent(audience=["user:ana", "global"])
    first, guess = post(agent, **withheld), post(agent, **withheld)
    assert guess["created"]
    assert guess["id"] != first["id"]


def test_a_withheld_part_does_not_change_the_answer(ana):
    stored = post(ana, content=RUNBOOK)["id"]
    reply = post(ana.agent(), content=REST)
    assert (reply["id"], reply["created"], reply.get("withheldParts")) == (stored, False, None)
    assert ana.get(stored)["content"] == RUNBOOK


def test_calls_that_race_store_one_note(ana, monkeypatch):
    all_have_looked, analyse = threading.Barrier(4), WritePipeline._analyse

    def together(*arguments):
        all_have_looked.wait(60)
        return analyse(*arguments)

    monkeypatch.setattr(WritePipeline, "_analyse", together)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(post, [ana] * 4))
    assert sorted(each["created"] for each in replies) == [False, False, False, True]
    assert list(set(ids(replies))) == ids(ana.recall())


def test_a_repeat_is_stored_if_its_original_is_withdrawn_meanwhile(ana, monkeypatch):
    first, analyse = post(ana)["id"], WritePipeline._analyse

    def after_a_withdrawal(*arguments):
        monkeypatch.setattr(WritePipeline, "_analyse", analyse)
        ana.withdraw(first)
        return analyse(*arguments)

    monkeypatch.setattr(WritePipeline, "_analyse", after_a_withdrawal)
    second = post(ana)
    assert second["created"]
    assert ids(ana.recall("release schedule")) == [second["id"]]


def test_a_new_id_makes_the_retry_of_a_withheld_write_safe_and_revises_nothing(ana):
    agent, key = ana.agent(), new_id()
    assert [post(agent, content=SECRET, newId=key)["created"] for _ in range(2)] == [True, False]
    assert refusal(ana.request("POST", "/Memory", NOTE | {"newId": key}, revision="*")) == (412, "precondition_failed")
    assert ids(ana.recall()) == [key]
