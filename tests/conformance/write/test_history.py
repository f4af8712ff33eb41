"""Earlier revisions, and erasure."""

import random

import pytest
from sqlalchemy import select, text

from agent_memory.common.times import MINUTE
from agent_memory.contract.recall import SEARCH
from agent_memory.contract.validation import parse
from agent_memory.contract.write import Erasure
from agent_memory.errors import AgentMemoryError, Unavailable
from agent_memory.store.database import Database
from agent_memory.store.schema import jobs, metadata, vectors
from tests.support.world import ABSENT, citing, ids, ok, refusal, row

WORD = "zanzibarquux"


@pytest.fixture
def world(open_world, embeddings):
    return open_world(**embeddings.settings(), admission={"hubness": False})


def traces(world):
    """The files that hold the word. Those of PostgreSQL keep old rows for a while, so there it is the tables."""
    if not world.service.core.database.is_remote:
        return [path.name for path in world.home.rglob("*") if WORD.encode() in path.read_bytes().lower()]
    tables = metadata.tables
    return [each for each in tables if world.query(text(f"SELECT 1 FROM {each} t WHERE t::text ILIKE '%{WORD}%'"))]


def erase_where(world, caller, **fields):
    viewer = world.service.authenticator.by_token(caller.token)
    plan = world.service.eraser.plan(viewer, parse(Erasure, fields))
    world.service.eraser.carry_out(viewer, plan)
    return plan


def test_a_revision_is_shown_to_a_person_who_reads_both_it_and_the_current_one(ana, ben, eve):
    note = ana.remember(content="First.")
    for content, scope in (("Second.", "team:web"), ("Third.", "global"), ("Fourth.", "global")):
        ana.revise(note, content=content, scopes=[scope])
    assert [[each["revision"] for each in caller.history(note)] for caller in (ana, ben, eve)] == [
        [3, 2, 1],
        [3, 2],
        [3],
    ]
    assert [each["content"] for each in ana.history(note, limit=1, before=3)] == ["Second."]
    assert refusal(ana.agent().request("GET", f"/Memory/{ABSENT}/history")) == (403, "person_required")

    ana.revise(note, scopes=["team:web"])
    assert eve.request("GET", f"/Memory/{note}/history").text == eve.fetch(ABSENT).text
    assert ben.history(note, limit=1, before=2) == []


def test_only_the_owner_erases_and_only_as_a_person(ana, ben, eve):
    note = ana.remember(scopes=["team:web"])
    assert [refusal(caller.post(note, "erase")) for caller in (ana.agent(), ben, eve)] == [
        (403, "person_required"),
        (403, "not_memory_owner"),
        (404, "memory_not_found"),
    ]
    assert refusal(ana.post(note, "erase", revision=7)) == (412, "precondition_failed")
    assert ana.get(note)["content"]


def test_an_erasure_is_a_withdrawal_that_leaves_a_bare_tombstone(ana, ben):
    old = ana.share()
    note = ana.share(supersedes=[old])
    citer, cursor = ben.remember(evidence=citing(note)), ben.events()["cursor"]
    ok(ben.watch(note))

    memory = ok(ana.post(note, "erase"))["memory"]

    assert (memory["status"], memory["title"], memory["content"], memory["erased"]) == ("withdrawn", None, "", True)
    assert memory.pop("restored") == memory["supersedes"]
    assert ok(ana.post(note, "erase"))["memory"] == memory
    assert (ana.get(old)["status"], ben.get(citer)["needsReview"]["cause"]) == ("active", "withdrawn")
    assert [each["kind"] for each in ben.events(cursor)["events"]] == ["withdrawn", "flagged"]
    assert refusal(ana.put(note, title="A", content="B")) == (409, "memory_withdrawn")


def test_after_an_erasure_the_text_is_in_no_answer_and_no_file(world, ana, root, caplog):
    evidence = [{"kind": "doc", "ref": WORD, "note": WORD}]
    note = ana.remember(
        WORD, f"{WORD.upper()}_PASS=hunter22\n{WORD * 1000}", tags=[WORD], evidence=evidence, source=WORD
    )
    turn = ana.harness().in_turn(f"Show me {WORD.upper()}_PASS.")
    turn.consent(ids=[note], variables=[f"{WORD.upper()}_PASS"])
    assert turn.sees(note)
    ana.revise(note, content=f"Still {WORD}.")
    ana.withdraw(note, reason=WORD)
    with world.another_node() as node:
        admin = node.authenticator.by_token(root.token)
        assert node.run(SEARCH, admin, fields={"q": WORD, "includeWithdrawn": True}).memories
        assert traces(world)

        ok(ana.post(note, "erase"))

        assert traces(world) == []
        assert node.run(SEARCH, admin, fields={"q": WORD, "includeWithdrawn": True}).memories == []
    world.restart()
    world.service.worker.plan()
    assert world.service.worker.run_due()
    assert (root.recall(WORD, includeWithdrawn=True), ana.history(note), world.query(select(vectors))) == ([], [], [])
    assert traces(world) == []
    assert WORD not in f"{root.log()}{caplog.text}".lower()


def test_erasing_a_scope_leaves_the_others_untouched_and_no_copy_between_rows(world, root):
    chance = random.Random(1)
    rows = [
        row(scopes=[scope], content=f"{word} " * chance.randint(1, 60), tags=[f"{word}{chance.random()}"])
        for _ in range(250)
        for scope, word in (("customer:acme", WORD), ("customer:acme-corp", "other"))
    ]
    root.import_rows(*rows)
    moved = root.remember(content=WORD, scopes=["customer:acme"])
    root.revise(moved, content="A lesson.", scopes=["global"])
    root.import_rows(mention := row(contentFlag={"since": "2029-01-01", "labels": ["customer:acme"]}))

    plan = erase_where(world, root, scopes=["customer:acme"])

    assert (len(plan.memories), plan.revisions, plan.mentions) == (250, {moved: [1]}, [mention["id"]])
    assert traces(world) == []
    assert root.import_rows(*rows) == ["conflict", "unchanged"] * 250
    assert (root.get(moved)["content"], root.history(moved)) == ("A lesson.", [])
    assert erase_where(world, root, scopes=["customer:acme"]).memories == []


def test_an_empty_filter_is_refused_and_a_wide_one_needs_an_administrator(world, ana, ben, root):
    note = ana.share()
    cases = [
        (root, {}, "filter_required"),
        (root, {"scopes": [], "owner": None}, "filter_required"),
        (root, {"scopes": [""]}, "invalid_scope_label"),
        (root, {"scopes": ["customer:*"]}, "invalid_scope_label"),
        (root, {"owner": ""}, "invalid_owner"),
        (ana, {"scopes": ["global"]}, "super_user_required"),
        (ben, {"ids": [note]}, "not_memory_owner"),
        (root.agent(), {"owner": "ana"}, "person_required"),
    ]
    for caller, fields, code in cases:
        with pytest.raises(AgentMemoryError) as caught:
            erase_where(world, caller, **fields)
        assert caught.value.code == code
    assert erase_where(world, root, owner="ben", scopes=["global"]).memories == []
    assert ids(ben.recall()) == [note]


def test_an_erasure_that_could_not_clean_the_files_says_so_and_is_finished_later(world, ana, monkeypatch):
    def busy(_):
        raise Unavailable("Busy.")

    note = ana.remember(content=WORD)
    with monkeypatch.context() as patch:
        patch.setattr(Database, "scrub", busy)
        assert refusal(ana.post(note, "erase")) == (503, "unavailable")
    owed = select(jobs).filter_by(kind="scrub")
    assert (ana.get(note)["content"], len(world.query(owed))) == ("", 1)
    world.clock.now += 2 * MINUTE
    assert world.service.worker.run_due()
    assert (traces(world), world.query(owed)) == ([], [])


def test_a_customers_details_go_from_the_history_of_a_note_that_was_cleaned(open_world, monkeypatch):
    monkeypatch.setenv("CUSTOMERS", '{"acme": ["Acme"]}')
    world = open_world(customerContentCheck={"patterns": {"namesSecret": "CUSTOMERS"}})
    root = world.user("root", role="super_user")
    note = root.share("Outage", f"Acme lost {WORD}.")
    root.revise(note, content="A replica was lost.")
    assert erase_where(world, root, scopes=["customer:acme"]).revisions == {note: [1]}
    assert (traces(world), root.get(note)["content"]) == ([], "A replica was lost.")


def test_what_changed_since_the_preview_is_left_and_reported(world, root):
    moved, gone = (root.remember(scopes=["customer:acme"]) for _ in range(2))
    viewer = world.service.authenticator.by_token(root.token)
    plan = world.service.eraser.plan(viewer, parse(Erasure, {"scopes": ["customer:acme"]}))
    root.revise(moved, scopes=["team:web"])
    late = root.remember(scopes=["customer:acme"])
    with pytest.raises(AgentMemoryError, match="Erase again"):
        world.service.eraser.carry_out(viewer, plan)
    assert [root.get(each).get("erased") for each in (moved, gone, late)] == [None, True, None]
