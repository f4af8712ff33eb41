"""An embedder that is remote, down, odd or changed, and the background work that makes up for it."""

import json

import pytest
from sqlalchemy import select

from agent_memory.common.times import MINUTE, SECOND
from agent_memory.store.schema import jobs
from tests.support.world import eventually, ids, ok, row

DOWN = (503, b"")


@pytest.fixture
def world(open_world, embeddings):
    return open_world(**embeddings.settings())


def health(world):
    return ok(world.http.get(f"{world.url}/health"))["embedder"]


def test_an_openai_compatible_endpoint_is_used_by_setting(open_world, embeddings, monkeypatch):
    monkeypatch.setenv("EMBEDDING_KEY", "k-123")
    kim = open_world(**embeddings.settings(apiKey="${EMBEDDING_KEY}")).user("kim")
    kim.remember("Boat", "A boat.")
    car = kim.remember("Car", "A car.")
    assert kim.recall("automobile")[0]["id"] == car
    # Only the first query also measures the model's scale.
    embeddings.requests.clear()
    kim.recall("automobile")
    assert embeddings.requests == [("/v1/embeddings", "Bearer k-123", {"model": "words", "input": ["automobile"]})]


@pytest.mark.parametrize(
    "fault",
    [
        (500, b'{"error": "could not embed: walrus"}'),
        (200, b'{"data": [{"index": 0, "embedding": [0.1, 0.'),
        (200, b"<html>walrus</html>"),
        *((200, json.dumps({"data": [{"index": 0, "embedding": odd}]}).encode()) for odd in ([], [0, 0], "x", [1e999])),
        (200, b'{"data": []}'),
    ],
)
def test_a_write_survives_a_failing_embedder_and_is_found_by_keyword(world, ana, embeddings, fault, caplog):
    embeddings.fault = fault
    note = ana.remember("Zoo", "The walrus is fed at noon.")
    assert ids(ana.recall("walrus")) == [note]
    assert health(world) == "down"
    assert "full text" in caplog.text
    assert "walrus" not in caplog.text


def test_late_vectors_survive_a_restart_and_leave_the_revision_alone(world, ana, embeddings):
    embeddings.fault = DOWN
    note = ana.remember("Car", "A car.")
    world.restart()
    embeddings.fault = None
    assert ana.recall("automobile") == []

    world.service.worker.start()

    assert ids(eventually(lambda: ana.recall("automobile"))) == [note]
    assert (ana.get(note)["revision"], health(world)) == (1, "ok")


def test_a_failing_job_backs_off(world, ana, embeddings):
    embeddings.fault = DOWN
    ana.remember()
    world.clock.step = 0
    waits = []
    for _ in range(7):
        assert not world.service.worker.run_due()
        tried = len(embeddings.requests)
        assert world.service.worker.run_due()
        assert len(embeddings.requests) == tried
        [job] = world.query(select(jobs))
        waits.append((job.run_at - world.clock.now) // SECOND)
        world.clock.now = job.run_at
    assert waits == [1, 2, 4, 8, 16, 30, 30]

    embeddings.fault = None
    assert world.service.worker.run_due()
    assert world.query(select(jobs)) == []


def test_old_vectors_do_not_stand_for_new_text(world, ana, embeddings):
    note = ana.remember("Note", "A car.")
    embeddings.fault = DOWN
    ana.revise(note, content="A boat.")
    embeddings.fault = None
    assert ana.recall("automobile") == []


def test_a_change_of_model_is_noticed_and_search_works_throughout(world, ana, embeddings):
    ana.remember("Boat", "A boat.")
    car = ana.remember("Car", "A car.")
    for model, dimensions in [("large", 768), ("small", 384), ("small", 96), ("other", 96)]:
        embeddings.dimensions = dimensions
        world.restart(**embeddings.settings(model))
        assert (ids(ana.recall("car")), ana.recall("automobile")) == ([car], [])

        world.clock.now += MINUTE
        world.service.worker.plan()
        assert world.service.worker.run_due()
        assert ana.recall("automobile")[0]["id"] == car


def test_search_answers_between_the_batches_of_a_change_of_model(world, ana, root, embeddings):
    root.import_rows(*(row(content=f"A car, number {number}.") for number in range(40)))
    world.restart(**embeddings.settings("other"))
    world.service.worker.plan()
    by_meaning = set()
    for _ in range(5):
        by_meaning.add(len(ana.recall("automobile", limit=50)))
        assert len(ana.recall("car", limit=50)) == 40
        assert world.service.worker.run_due(1)
    assert by_meaning == {0, 16, 32, 40}
