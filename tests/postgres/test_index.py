"""Each node's search index, and the snapshot of it that the database keeps."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from sqlalchemy import text

from agent_memory.common.times import HOUR
from agent_memory.contract.recall import SEARCH
from agent_memory.contract.write import ERASE, PUT
from agent_memory.search import index
from agent_memory.search.stored_snapshot import StoredSnapshot
from agent_memory.store import postgres as engine_module
from agent_memory.store import schema
from agent_memory.store.tables import snapshot
from agent_memory.store.tables.vectors import VectorRows
from tests.support.world import eventually, ids, ok


@pytest.fixture(autouse=True)
def _small_stores_count(monkeypatch):
    monkeypatch.setattr(index, "_FEW", 3)
    monkeypatch.setattr(index, "_LULL_SECONDS", 0)
    monkeypatch.setattr(snapshot, "_PIECE_BYTES", 1000)


@pytest.fixture
def notes(world, ana):
    made = [ana.share(f"Note {n}", f"The {animal} of release {n}.") for n, animal in enumerate(["quokka", *"abcde"])]
    world.service.core.index.keep_up()
    return made


def run(node, caller, operation, *arguments):
    return node.run(operation, node.authenticator.by_token(caller.token), *arguments)


def is_in_the_snapshot(world, word):
    [(data,)] = world.query(text("SELECT string_agg(data, '' ORDER BY name, start) FROM snapshot"))
    return word.encode() in (data or b"")


def test_a_new_node_starts_from_the_snapshot_and_keeps_nothing_in_its_folder(world, ana, notes, monkeypatch):
    ana.revise(notes[1], content="Another quokka.")
    expected, asked_since, entries = ok(ana.search("quokka")), [], VectorRows.entries
    monkeypatch.setattr(VectorRows, "entries", lambda *each: asked_since.append(each[2]) or entries(*each))
    with world.another_node() as node:
        assert run(node, ana, SEARCH, None, {"q": "quokka"}).model_dump(mode="json") == expected
    assert asked_since == [len(notes)]
    assert [each.name for each in world.home.iterdir()] == ["config.yaml"]


def test_an_erasure_on_any_node_clears_the_snapshot_and_a_later_one_lacks_the_words(world, ana, notes):
    assert is_in_the_snapshot(world, "quokka")
    with world.another_node() as node:
        run(node, ana, ERASE, notes[0])
    world.service.core.index.keep_up()
    assert not is_in_the_snapshot(world, "releas")
    assert notes[0] not in ids(ana.recall("quokka"))

    world.clock.now += HOUR
    world.service.core.index.keep_up()
    assert (is_in_the_snapshot(world, "releas"), is_in_the_snapshot(world, "quokka")) == (True, False)


def test_an_erasure_waits_for_a_snapshot_that_is_being_saved_and_other_writes_do_not(world, ana, monkeypatch):
    doomed, write = [ana.share("Doomed", f"Quokka {n}.") for n in range(4)], StoredSnapshot.write
    with ThreadPoolExecutor() as pool, world.another_node() as node:

        def during_an_erasure(*arguments):
            erasures.append(pool.submit(run, node, ana, ERASE, doomed[0]))
            eventually(lambda: world.query(text("SELECT 1 FROM pg_locks WHERE NOT granted")))
            write(*arguments)

        erasures = []
        monkeypatch.setattr(StoredSnapshot, "write", during_an_erasure)
        world.service.core.index.keep_up()
        monkeypatch.setattr(StoredSnapshot, "write", write)
        erasures[0].result()
    assert not is_in_the_snapshot(world, "quokka")


@pytest.mark.parametrize("later_writes", [0, 1, 2])
@pytest.mark.parametrize("subject", [None, "alice"])
def test_a_node_forgets_what_a_failover_undid(world, root, postgres, url, later_writes, subject):
    def run_on(node, operation, fields):
        viewer = node.authenticator.locally()
        return node.run(operation, viewer.for_subject(subject) if subject else viewer, None, fields)

    def found_on(node):
        return run_on(node, SEARCH, {"q": "quokka walrus"}).memories

    name = url.rpartition("/")[2]
    run_on(world.service, PUT, {"title": "Kept", "content": "A seal."})
    postgres.disconnect(url)
    standby = postgres.database(f"TEMPLATE {name}").rpartition("/")[2]
    run_on(world.service, PUT, {"title": "Lost", "content": "A quokka."})
    assert len(found_on(world.service)) == 2

    postgres.drop(url)
    postgres.run(f"ALTER DATABASE {standby} RENAME TO {name}")
    with world.another_node() as other:
        for number in range(later_writes):
            run_on(other, PUT, {"title": "Later", "content": f"Walrus {number}."})
        assert found_on(world.service) == found_on(other)


def test_a_node_closes_quietly_while_the_database_cannot_be_used(world, notes):
    with world.another_node() as node:
        node.core.index.keep_up()
        world.query(text("UPDATE alembic_version SET version_num = '9999'"))
    world.query(text(f"UPDATE alembic_version SET version_num = '{schema.REVISION}'"))


def test_a_subjects_first_search_needs_one_connection(world, root, notes, monkeypatch):
    """With two, enough first searches at once would each hold one and wait for the other."""
    monkeypatch.setattr(engine_module, "_CONNECTIONS", 1)
    monkeypatch.setattr(engine_module, "_WAIT_SECONDS", 1)
    with world.another_node() as node:
        alice = node.authenticator.locally().for_subject("alice")
        note = node.run(PUT, alice, None, {"title": "Pet", "content": "A walrus."})
        node.core.index.forget(alice.id)
        assert node.run(SEARCH, alice, None, {"q": "walrus"}).memories[0].id == note.id


def test_erasures_that_wait_for_a_snapshot_leave_a_connection_to_save_it(world, notes, monkeypatch):
    monkeypatch.setattr(engine_module, "_CONNECTIONS", 2)
    monkeypatch.setattr(engine_module, "_WAIT_SECONDS", 2)
    with ThreadPoolExecutor() as pool, world.another_node() as node:
        with node.core.snapshot.locked():
            removal = pool.submit(node.core.snapshot.remove)
            assert not wait([removal], timeout=0.5).done
            with node.core.database.read() as tx:
                assert tx.changes.head() == len(notes)
        removal.result()
    assert not is_in_the_snapshot(world, "quokka")
