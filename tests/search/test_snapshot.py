"""The snapshot of the search index speeds a start and, whatever happens to it, changes no answer."""

import random
import shutil

import pytest

from agent_memory.contract.recall import SEARCH
from agent_memory.search import index
from agent_memory.store.tables.vectors import VectorRows
from tests.support.world import SECRET, ids, ok

QUERIES = [{"q": "walrus notes"}, {"q": "release friday", "tag": "odd"}, {"q": "upload password"}]


@pytest.fixture(autouse=True)
def _small_stores_count(monkeypatch):
    monkeypatch.setattr(index, "_FEW", 3)


@pytest.fixture
def notes(world, ana):
    """Saved in a snapshot, with a revised, a withdrawn, a guiding and an expiring one among them."""
    made = [ana.share(f"Note {n}", f"The walrus of release {n}.", tags=["odd"] * (n % 2)) for n in range(8)]
    ana.recall("walrus")
    ana.revise(made[1], content="Release on Friday.", validUntil="2030-06-01T00:00:00Z")
    ana.withdraw(made[2])
    ana.remember("Upload", SECRET, guidance="Ask before an upload.")
    ana.recall("walrus")
    world.restart()
    return made


@pytest.fixture
def file(world, notes):
    return world.home / "lanes.snapshot"


@pytest.fixture
def rebuilds(monkeypatch):
    seen, entries = [], VectorRows.entries

    def counting(self, model, since):
        seen.extend([model] * (since is None))
        return entries(self, model, since)

    monkeypatch.setattr(VectorRows, "entries", counting)
    return seen


def answers(caller):
    return [ok(caller.search(**query)) for query in QUERIES]


def rebuilt(world, caller):
    world.stop()
    (world.home / "lanes.snapshot").unlink(missing_ok=True)
    world.__enter__()
    return answers(caller)


def test_a_start_from_a_stale_snapshot_catches_up_and_answers_as_a_rebuild_does(world, ana, notes, file, rebuilds):
    agent = ana.agent()
    ana.revise(notes[3], content=f"The walrus has {SECRET}")
    late = ana.share("Late", "Walrus notes, written late.")
    before = file.read_bytes()
    world.stop()
    file.write_bytes(before)
    world.__enter__()

    found = answers(agent)
    assert (rebuilds, file.stat().st_mode & 0o077, found[2]["guidance"]) == ([], 0, ["Ask before an upload."])
    assert ids(found[0]["memories"])[0] == late
    assert notes[3] not in ids(found[0]["memories"])
    assert found == rebuilt(world, agent)
    assert len(rebuilds) == 1


def test_a_damaged_snapshot_changes_no_answer(world, ana, file):
    whole, expected, chance = file.read_bytes(), answers(ana), random.Random(1)
    damaged = [b"", whole[: len(whole) // 2], bytes(len(whole))]
    for at in [*chance.sample(range(len(whole)), 25), *chance.sample(range(len(whole) - 1200, len(whole)), 25)]:
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :])
    for content in damaged:
        file.write_bytes(content)
        with world.another_node() as node:
            viewer = node.authenticator.by_token(ana.token)
            found = node.run(SEARCH, viewer, fields=QUERIES[0]).model_dump(mode="json")
        assert found == expected[0]


def test_a_snapshot_from_after_a_restored_backup_is_not_used(world, ana, file, tmp_path):
    world.stop()
    shutil.copy(world.home / "memory.db", tmp_path)
    world.__enter__()
    for _ in range(4):
        ana.share("Lost", "Walrus notes.")
    world.restart()
    later = file.read_bytes()
    world.stop()
    shutil.copy(tmp_path / "memory.db", world.home)
    world.__enter__()
    for _ in range(5):
        ana.share("Other", "Lunch is at noon.")
    world.stop()
    file.write_bytes(later)
    world.__enter__()

    assert answers(ana) == rebuilt(world, ana)


def test_erased_words_leave_the_snapshot(world, ana, file):
    doomed = [ana.share("Doomed", "The quokka incident.") for _ in range(3)]
    world.restart()
    assert b"quokka" in file.read_bytes()
    ana.recall("quokka")

    for each in doomed:
        ok(ana.post(each, "erase"))
    assert not file.exists()
    world.restart()
    assert b"quokka" not in file.read_bytes()


def test_after_an_erasure_the_snapshot_is_saved_again_in_a_lull(world, ana, file, notes, monkeypatch):
    ana.recall("walrus")
    ok(ana.post(notes[0], "erase"))
    for lull, is_saved in ((3600, False), (-1, True)):
        monkeypatch.setattr(index, "_LULL_SECONDS", lull)
        ana.recall("walrus")
        world.service.core.index.keep_up()
        assert file.exists() is is_saved


def test_a_snapshot_that_cannot_be_written_stops_nothing(world, ana, file, caplog):
    file.unlink()
    file.mkdir()
    expected = answers(ana)
    world.restart()

    assert answers(ana) == expected
    assert "cannot be changed" in caplog.text

    assert ana.post(ana.share("Doomed", "The quokka incident."), "erase").status_code == 503
    assert not any(b"quokka" in each.read_bytes() for each in world.home.glob("memory.db*"))


def test_many_revisions_leave_the_same_answers(world, ana, notes):
    for n in range(30):
        ana.revise(notes[n % 2], content=f"Walrus notes, version {n}.", tags=["odd", f"v{n}"])
        ana.recall("walrus")
    assert answers(ana) == rebuilt(world, ana)
