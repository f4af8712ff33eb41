"""Subjects and metadata come in from mem0, and survive a copy and an archive."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from agent_memory.client import Client
from agent_memory.store.postgres import PostgreSQL
from agent_memory.store.sqlite import SQLite
from agent_memory.transfer.output import id_from
from tests.support.postgres import ENGINES
from tests.support.runbook import ALLERGY, REST, RUNBOOK
from tests.support.transfer import write_rows
from tests.support.world import SECRET, Caller, World, ok, row
from tests.transfer.test_archive import exported, restored
from tests.transfer.test_copy import copying
from tests.transfer.test_mem0_and_mcp import remembered

METADATA = {"order_id": "007", "Größe": 4.5, "paid": True, "count": 1, "note": None, "empty": ""}


@pytest.fixture
def application():
    """Connects with a new key of the user `bot`, or with the one given."""
    with ExitStack() as stack:

        def connected(world, token=None):
            token = token or world.token("bot", "harness", for_subjects=True).token
            return stack.enter_context(Client(world.url, token))

        yield connected


@pytest.fixture
def app(world, application):
    world.user("bot")
    return application(world)


def mem0(*rows):
    return write_rows(Path("mem0.jsonl"), rows)


def contents(subject, **filters):
    return sorted(each.content for each in subject.iter_memories(**filters))


def test_each_user_of_mem0_becomes_a_subject(root, tools, app):
    path = mem0(
        remembered(1, "Likes tea.", "alice", metadata={"topic": "drinks"}, run_id="r1"),
        remembered(2, "Likes trains.", "alice"),
        remembered(3, "Likes coffee.", "Alice"),
        remembered(4, SECRET, 42),
        remembered(5, RUNBOOK, "zoë/1"),
        remembered(6, "Answers briefly.", None, agent_id="helper"),
    )
    arguments = ("import-mem0", path, "--subjects", "--user", "bot")
    foreseen = tools.run(*arguments, "--dry-run")
    assert not list(app.subjects())

    summary = tools.run(*arguments)

    assert (summary["created"], summary["subjects"], summary["skipped"][0]["reason"]) == (5, 4, "no_user_id")
    assert [each["sourceId"] for each in summary["withheld"]] == ["id-4"]
    assert {each["sourceId"] for each in summary["withheldParts"]} == {"id-5"}
    assert all(summary[name] == foreseen[name] for name in foreseen.keys() - {"dryRun"})
    given = [contents(app.subject(each)) for each in ("alice", "Alice", 42, "zoë/1")]
    assert given == [["Likes tea.", "Likes trains."], ["Likes coffee."], [], [REST]]
    assert contents(app.subject("alice"), meta={"topic": "drinks", "run_id": "r1"}) == ["Likes tea."]
    assert (root.recall(), tools.run(*arguments)["unchanged"]) == ([], 5)
    assert tools.run("import-mem0", path, "--subjects")["byOwner"] == {"root": 5}


def test_a_users_copy_must_go_before_a_subject_gets_the_row(root, tools, app):
    path = mem0(remembered(1, "Likes tea."))
    tools.run("import-mem0", path)
    arguments = ("import-mem0", path, "--subjects", "--user", "bot")

    done = tools.attempt(*arguments)

    [conflict] = done.summary["conflicts"]
    assert (done.error.code, conflict["reason"], list(app.subjects())) == ("incomplete", "stored_for_a_user", [])
    ok(root.post(conflict["storedAs"], "erase"))
    assert (tools.run(*arguments)["created"], contents(app.subject("alice"))) == (1, ["Likes tea."])


def test_a_row_that_is_stored_with_its_metadata_as_evidence_alone_is_unchanged(root, tools):
    evidence = [{"kind": "text", "ref": '{"role": "user", "topic": "drinks"}'}]
    stored = {"content": "Likes tea.", "scopes": ["user:root"], "evidence": evidence}
    root.import_rows(*(row("root", id=id_from(f"mem0:id-{each}"), **stored) for each in (1, 2)))
    topics = enumerate(["drinks", "food"], start=1)
    path = mem0(*(remembered(at, "Likes tea.", metadata={"topic": each}, role="user") for at, each in topics))

    summary = tools.attempt("import-mem0", path).summary

    assert (summary["created"], summary["unchanged"], summary["storedWithoutMetadata"]) == (0, 1, 1)
    assert ([each["sourceId"] for each in summary["conflicts"]], len(root.recall())) == (["id-2"], 2)


def test_metadata_of_any_shape_and_size_fails_no_row_and_its_losses_are_listed(root, tools):
    nested = {"trip": {"to": "Zürich"}, "seats": [1, 2], "huge": 10**40}
    many = {f"key{number}": number for number in range(3000)}
    awkward = {"a.b": "dotted", "long": "word " * 300, "endless": "word " * 5000, "topic": "tea"}
    shapes = [METADATA | nested, many, awkward]
    rows = [remembered(at, f"Note {at}.", metadata=each) for at, each in enumerate(shapes)]
    path = mem0(*rows, remembered(3, "Went by train. " * 20, metadata=many))

    summary = tools.run("import-mem0", path, "--max-content-chars", 200)

    first, second, third, fourth = (root.get(id_from(f"mem0:id-{at}")) for at in range(4))
    assert first["metadata"] == METADATA | {"trip": '{"to": "Zürich"}', "seats": "[1, 2]", "huge": str(10**40)}
    assert second["metadata"] == fourth["metadata"] == dict(list(many.items())[:32])
    assert (third["metadata"], "dotted" in str(third["evidence"])) == ({"topic": "tea"}, True)
    listed = {
        each["sourceId"]: (each["keysOnlyInEvidence"], each["keysLeftOut"]) for each in summary["oversizedMetadata"]
    }
    assert (list(listed), sum(listed["id-1"]), listed["id-2"]) == (["id-1", "id-2", "id-3"], 3000 - 32, (2, 1))
    assert str(second["evidence"]).count('"key') == 32 + listed["id-1"][0]
    assert (summary["created"], summary["skipped"]) == (5, [])
    assert tools.run("import-mem0", path, "--max-content-chars", 200)["unchanged"] == 5


def populate(world, application):
    """An administrator's note and two subjects, all with metadata. Returns the administrator and the key."""
    root = world.user("root", role="super_user")
    root.remember(metadata=METADATA)
    world.user("bot")
    key = world.token("bot", "harness", for_subjects=True).token
    alice, other = map(application(world, key).subject, ("alice", "Alice/ë"))
    old = alice.remember("Drink", "Likes tea.")
    middle = alice.remember("Drink", "Likes cocoa.", supersedes=[old.id])
    alice.remember("Drink", "Likes mate.", supersedes=[middle.id], metadata=METADATA)
    alice.withdraw(alice.remember("Wrong", "Likes gin.").id, 1)
    for content in (SECRET, RUNBOOK, ALLERGY):
        alice.remember("Note", content)
    said = [{"role": "user", "content": f"Point {at}.", "at": "2020-01-01", "metadata": {"at": at}} for at in range(8)]
    other.add(said)
    return root, key


def check_all_arrived(root, app):
    alice, other = map(app.subject, ("alice", "Alice/ë"))
    assert [each["metadata"] for each in root.recall()] == [METADATA]
    assert contents(alice) == sorted(["Likes mate.", REST, ALLERGY])
    assert [each.metadata for each in alice.recall("drink", meta={"order_id": "007", "paid": True})] == [METADATA]
    assert {SECRET, RUNBOOK, "Likes gin.", "Likes tea."} < {each.content for each in alice.export().memories}
    assert [each.metadata["at"] for each in other.messages("main")] == list(range(8))
    assert [each.content for each in other.recall("point", meta={"at": {"gte": 7}})] == ["Point 7."]
    assert {each.id: each.memory_count for each in app.subjects()} == {"Alice/ë": 8, "alice": 7}


@pytest.fixture(params=ENGINES)
def other_world(request, tmp_path):
    """A new server, on each engine."""
    if request.param == "sqlite":
        opener = lambda _: SQLite(tmp_path / "other.db")  # noqa: E731
    else:
        url = request.getfixturevalue("postgres").store()
        opener = lambda _: PostgreSQL(url)  # noqa: E731
    with World(tmp_path, opener, {}) as world:
        yield world


def test_a_copy_has_subjects_and_metadata(world, other_world, application):
    root, _ = populate(world, application)
    target = other_world.user("root", role="super_user")
    other_world.user("bot")

    done = copying(root, target)

    assert (done.error, done.summary["subjects"], done.summary["stricter"]) == (None, 2, [])
    check_all_arrived(target, application(other_world))
    assert copying(root, target).summary["counts"]["unchanged"] == done.summary["counts"]["created"] == 16
    assert copying(target, root).error is None


def test_a_copy_notices_what_differs_in_subjects(root, app, open_world):
    note = app.subject("alice").remember("Drink", "Likes tea.", metadata={"cups": 1})
    target = open_world().user("root", role="super_user")
    assert copying(root, target).error is None

    app.subject("alice").revise(note.id, 1, metadata={"cups": 2})
    assert copying(root, target).summary["differences"] == [{"id": note.id, "fields": ["metadata"]}]
    app.subject("alice").erase()
    assert copying(root, target).error.code == "target_not_empty"


def test_an_archive_has_subjects_and_metadata_and_restores_from_either_engine(
    world, other_world, open_world, application
):
    root, key = populate(world, application)
    first = exported(world.service)

    restored(other_world.service, first)
    restored((third := open_world()).service, exported(other_world.service))

    assert exported(third.service) == first
    for each in (other_world, third):
        check_all_arrived(Caller(each, "root", root.token), app := application(each, key))
        assert (app.subject("alice").erase(), len(app.subject("Alice/ë").messages("main"))) == (7, 8)
