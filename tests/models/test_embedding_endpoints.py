"""Embedding endpoints that are slow, take small batches, limit their callers or want prefixes."""

import json
import threading
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from sqlalchemy import select

from agent_memory.errors import Unavailable
from agent_memory.store.schema import vectors
from tests.support.stand_ins import first_calls_get
from tests.support.world import eventually, ids, row

LONG = "We wrote it down. " * 1000 + "A car."


@pytest.fixture
def world(open_world, embeddings):
    return open_world(**embeddings.settings())


def stored_without_vectors(root, embeddings, *contents):
    embeddings.fault = (500, b"")
    root.import_rows(*(row("root", content=content) for content in contents))
    embeddings.fault = None


@pytest.mark.parametrize("most", [1, 10])
def test_batches_shrink_to_what_the_endpoint_takes(ana, embeddings, most):
    embeddings.refusal = lambda texts: len(texts) > most and (400, {})
    note = ana.remember("Long", LONG)
    assert ids(ana.recall("automobile")) == [note]


def test_batches_shrink_to_what_the_endpoint_answers_in_time(ana, embeddings, monkeypatch):
    monkeypatch.setattr("agent_memory.models.openai._TIMEOUT_SECONDS", 1)
    is_over = threading.Event()
    embeddings.refusal = lambda texts: len(texts) > 6 and is_over.wait(60) and (500, {})
    note = ana.remember("Long", LONG)
    is_over.set()
    assert ids(ana.recall("automobile")) == [note]


def test_a_memory_that_fails_slowly_does_not_stop_queries(world, ana, embeddings, monkeypatch):
    monkeypatch.setattr("agent_memory.search.embedder._SLOW_SECONDS", 0)
    car = ana.remember("Car", "A car.")
    embeddings.refusal = lambda texts: "walrus" in str(texts) and (500, {})
    ana.remember("Zoo", "A walrus.")
    assert ids(ana.recall("automobile")) == [car]
    assert not world.service.worker.run_due()
    assert ids(ana.recall("automobile")) == [car]


def test_reembedding_goes_past_a_memory_that_is_refused_and_then_fails(world, root, embeddings):
    stored_without_vectors(root, embeddings, *["A car."] * 20, "A walrus.")
    embeddings.refusal = lambda texts: "walrus" in str(texts) and (400, {})
    with pytest.raises(Unavailable, match=r"HTTP 400.* 1 of 21"):
        list(world.service.reembedder.fill())
    assert len(root.recall("automobile", limit=50)) == 20


@pytest.mark.parametrize("indexes", [[{}, {"index": 1}], [{}, {}], [{"index": None}, {"index": None}]])
def test_vectors_with_no_index_are_read_by_position(world, embeddings, indexes):
    data = [{"embedding": vector, **index} for vector, index in zip([[1, 0], [0, 1]], indexes, strict=True)]
    embeddings.fault = (200, json.dumps({"data": data}).encode())
    assert world.service.core.embedder.embed(["a", "b"]).tolist() == [[1, 0], [0, 1]]


def test_a_query_in_the_base_url_stays_at_the_end(open_world, embeddings):
    open_world(**embeddings.settings(baseUrl=f"{embeddings.url}/v1/?api-version=1")).user("kim").remember()
    assert [path for path, _, _ in embeddings.requests] == ["/v1/embeddings?api-version=1"]


@pytest.mark.parametrize(("status", "headers"), [(429, {"Retry-After": 0.2}), (503, {"Retry-After": 0.2}), (429, {})])
def test_reembedding_waits_out_a_rate_limit(world, root, embeddings, status, headers):
    stored_without_vectors(root, embeddings, "A car.")
    embeddings.refusal = first_calls_get(1, status, headers)
    assert list(world.service.reembedder.fill()) == [(1, 1)]
    refused, retried = next(pairwise(embeddings.refusal.times))
    assert retried - refused >= 0.2


@pytest.mark.parametrize("retry_after", [lambda: 200, lambda: formatdate(time.time() + 200, usegmt=True)])
def test_a_write_does_not_wait_out_a_rate_limit_and_nothing_is_sent_meanwhile(world, ana, embeddings, retry_after):
    embeddings.refusal = first_calls_get(1, 429, {"Retry-After": retry_after()})
    note = ana.remember("Car", "A car.")
    assert not world.service.worker.run_due()
    assert (ids(ana.recall("car")), len(embeddings.requests)) == ([note], 1)


def test_a_rate_limit_on_background_work_does_not_stop_queries(world, root, embeddings):
    car = root.remember("Car", "A car.")
    stored_without_vectors(root, embeddings, "A boat.")
    embeddings.refusal = first_calls_get(1, 429, {"Retry-After": 200})
    world.service.worker.start()
    eventually(lambda: embeddings.refusal.times)
    assert root.recall("automobile")[0]["id"] == car


def test_reembedding_gives_up_on_an_endpoint_that_refuses_for_too_long(world, embeddings):
    embeddings.refusal = first_calls_get(1, 429, {"Retry-After": 86_400})
    with pytest.raises(Unavailable, match="HTTP 429"):
        list(world.service.reembedder.fill())


def test_prefixes_are_sent_and_count_as_another_model(world, ana, embeddings):
    car = ana.remember("Car", "A car.")
    assert [each.model for each in world.query(select(vectors))] == ["openai:words"]

    for prefix in ("passage: ", "document: "):
        embeddings.requests.clear()
        world.restart(**embeddings.settings(queryPrefix="query: ", passagePrefix=prefix))
        assert ana.recall("automobile") == []
        world.service.worker.catch_up(10)
        assert ids(ana.recall("automobile")) == [car]
        sent = [text for _, _, body in embeddings.requests for text in body["input"]]
        assert (f"{prefix}Car: A car." in sent, "query: automobile" in sent) == (True, True)
        assert all(each.startswith(("query: ", prefix)) for each in sent)
