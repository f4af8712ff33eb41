"""A slow model or a busy webhook holds up only the jobs that need it."""

import threading

import pytest
from sqlalchemy import select

from agent_memory.common.times import MINUTE
from agent_memory.store.schema import decisions, jobs
from tests.support.stand_ins import Receiver
from tests.support.world import eventually, ids, ok


@pytest.fixture
def release():
    """Lets a stand-in answer at last."""
    event = threading.Event()
    yield event
    event.set()


def test_the_log_and_embedding_go_on_while_the_judge_is_thinking(open_world, judge, embeddings, release):
    settings = judge.settings("classify") | embeddings.settings()
    settings["models"] |= judge.models
    settings["warrant"]["judge"]["timeoutSeconds"] = 60
    world = open_world(**settings)
    kim = world.user("kim")
    boat = kim.remember("Boat", "A boat.")
    assert world.service.worker.run_due()
    judge.refusal = lambda _: not release.wait()
    kim.remember()
    world.service.worker.start()
    eventually(lambda: len(judge.requests) == 2)

    assert kim.agent().sees(boat)
    embeddings.fault = (500, b"")
    car = kim.remember("Car", "A car.")
    embeddings.fault = None

    assert eventually(lambda: world.query(select(decisions).filter_by(event="given", memory_id=boat)), seconds=20)
    world.clock.now += MINUTE
    assert eventually(lambda: ids(kim.recall("automobile"))[:1] == [car], seconds=20)
    assert len(judge.requests) == 2
    release.set()
    assert eventually(lambda: kim.agent().sees(car))


def test_a_webhook_that_asks_for_a_pause_is_given_it(open_world, embeddings, monkeypatch):
    monkeypatch.setattr("agent_memory.service.jobs.worker._REST_SECONDS", 0)
    with Receiver() as receiver:
        receiver.status, receiver.headers = 429, {"Retry-After": 200}
        webhook = {"url": receiver.url, "secret": "0123456789abcdef"}
        world = open_world(**embeddings.settings(), escalationWebhook=webhook)
        ok(world.user("kim").agent().warrant("escalations", need="A key."))
        world.service.worker.start()
        eventually(lambda: receiver.received)

        # Each time that the hourly job has run, the worker has looked for due jobs.
        for _ in range(3):
            world.clock.now += 61 * MINUTE
            eventually(lambda: world.query(select(jobs).filter_by(kind="prune"))[0].run_at > world.clock.now)
    assert len(receiver.received) == 1
