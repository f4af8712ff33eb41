"""One caller who floods the server with writes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.world import eventually, ok, refusal

FLOOD = 50


@pytest.fixture
def stuck(open_world, embeddings):
    """A server whose embedder keeps each text with "flood" waiting, until the event is set."""
    go_on = threading.Event()
    embeddings.refusal = lambda texts: "flood" in texts[0] and not go_on.wait(60)
    yield open_world(**embeddings.settings()), go_on
    go_on.set()


def test_others_are_served_and_the_surplus_is_told_to_wait(stuck):
    world, go_on = stuck
    ana, ben = world.user("ana"), world.user("ben")
    with ThreadPoolExecutor(FLOOD) as pool:
        writes = [pool.submit(ana.create, content="A flood of words. " * 500) for _ in range(FLOOD)]
        eventually(lambda: sum(each.done() for each in writes) == FLOOD - 24)
        assert ben.recall("tea") == []
        ok(ben.request("GET", "/ready"))
        ok(ben.create(content="A pot of tea. " * 700))
        ok(ana.create())
        go_on.set()
    refused = [each.result() for each in writes if not each.result().is_success]
    assert {(*refusal(each), each.headers["Retry-After"]) for each in refused} == {(429, "too_many_requests", "5")}
    assert len(ana.recall(limit=50)) == FLOOD - len(refused) + 1 == 25


def test_a_request_does_not_wait_for_ever_over_mcp_either(stuck, embeddings, monkeypatch):
    world, go_on = stuck
    ana, text = world.user("ana"), "A flood of words. " * 500
    monkeypatch.setattr("agent_memory.api.shares._PATIENCE_SECONDS", 0.2)
    call = {"name": "remember", "arguments": {"title": "Long", "content": text}}
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ana.create, content=text)
        eventually(lambda: "flood" in str(embeddings.requests))
        late = ana.request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        go_on.set()
    assert (first.result().status_code, refusal(late)) == (201, (429, "too_many_requests"))
