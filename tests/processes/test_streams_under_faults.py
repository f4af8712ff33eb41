"""A recorded run: writers race while connections drop, a grant is revoked and the server is killed.

The record is then held against the change log. Each subscriber must have heard every change that it may read, once and
in order, and none that it may not.
"""

import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2
import pytest
from websockets.exceptions import WebSocketException

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.service import Service
from tests.support.listening import over_sse, over_websocket
from tests.support.world import Caller, eventually, new_id, ok

pytestmark = pytest.mark.slow

PLACES = {
    "all": {"scopes": ["global"]},
    "web": {"scopes": ["team:web"]},
    "ops": {"scopes": ["team:ops"]},
    "secret": {"scopes": ["global"], "sensitivity": "sensitive"},
}
"""A memory's id starts with its place, which never changes."""
LAST = "all-the-very-last-one"
BROKEN = (httpx2.TransportError, WebSocketException, OSError)


class Subscriber:
    def __init__(self, caller, listen, places, seed):
        self.caller, self.listen, self.places = caller, listen, places
        self.heard, self.connections = [], 0
        self._chance = random.Random(seed)
        with listen(caller, after="now") as stream:
            assert stream.frame() == {}
            self._cursor = stream.cursor

    def run(self):
        deadline = time.monotonic() + 120
        while LAST not in [each[0] for each in self.heard[-1:]] and time.monotonic() < deadline:
            with suppress(*BROKEN), self.listen(self.caller, after=self._cursor) as stream:
                self.connections += 1
                for _, event in zip(range(self._chance.randint(1, 40)), stream, strict=False):
                    self.heard.append(event)
                    self._cursor = stream.cursor
                    if event[0] == LAST:
                        return
            time.sleep(self._chance.random() / 20)


def write(caller, seed, acknowledged, stop):
    chance, mine = random.Random(seed), {place: [] for place in PLACES}
    while not stop.is_set():
        place = chance.choice(list(PLACES))
        key, earlier = f"{place}-{new_id()}", mine[place][-3:]
        draft = {"title": "Note", "content": new_id(), **PLACES[place]}
        try:
            match chance.choice(["create", "revise", "supersede", "withdraw"]) if earlier else "create":
                case "revise":
                    response = caller.put(chance.choice(earlier), "*", content=new_id())
                case "withdraw":
                    response = caller.delete(chance.choice(earlier))
                case action:
                    response = caller.put(key, **draft, supersedes=earlier[-1:] if action == "supersede" else [])
        except httpx2.TransportError:
            time.sleep(0.05)
            continue
        assert response.status_code in (200, 201, 409)
        if response.is_success:
            reply = response.json().get("memory", response.json())
            acknowledged.append((reply["id"], reply["revision"]))
            mine[place] += [key] * (response.status_code == 201)


def logged(home):
    with closing(sqlite3.connect(home / "memory.db")) as database:
        query = "SELECT memory_id, kind, revision FROM changes WHERE kind != 'embedded' ORDER BY seq"
        return database.execute(query).fetchall()


def only(places, events):
    return [each for each in events if each[0].partition("-")[0] in places]


def test_each_subscriber_hears_what_it_may_read_once_and_in_order(command, embeddings):
    command.configure(embeddings.settings() | {"admission": {"hubness": False}})
    with Service(command.home) as service, ThreadPoolExecutor(12) as threads:

        def caller(name, labels, kind=Kind.PERSON):
            service.accounts.add_user(name, "member", None)
            service.accounts.set_grant(Grant(f"user:{name}", labels, labels))
            return Caller(command, name, service.accounts.create_token(name, kind))

        def after(writes):
            goal = len(acknowledged) + writes
            eventually(lambda: len(acknowledged) >= goal)

        server = command.serve()
        steady, losing = [], []
        for seed, listen in enumerate([over_sse, over_websocket]):
            web = ["global", "team:web"]
            steady += [
                Subscriber(caller(f"person{seed}", web), listen, {"all", "web", "secret"}, seed),
                Subscriber(
                    caller(f"agent{seed}", ["global", "team:*"], Kind.AGENT), listen, {"all", "web", "ops"}, seed
                ),
            ]
            losing += [Subscriber(caller(f"leaver{seed}", web), listen, {"all", "secret"}, seed)]
        writers = [caller(f"writer{number}", ["global", "team:*"]) for number in range(4)]
        acknowledged, stop = [], threading.Event()
        listening = [threads.submit(each.run) for each in steady + losing]
        writing = [threads.submit(write, each, seed, acknowledged, stop) for seed, each in enumerate(writers)]
        try:
            after(120)
            before = len(logged(command.home))
            eventually(
                lambda: all(
                    len(each.heard) >= len(only({"web", *each.places}, logged(command.home)[:before]))
                    for each in losing
                )
            )
            for each in losing:
                service.accounts.set_grant(Grant(f"user:{each.caller.name}", ["global"]))
            revoked = len(logged(command.home))
            after(80)
            server.kill()
            server.wait()
            command.serve(port=command.port)
            after(120)
        finally:
            stop.set()
        [each.result() for each in writing]
        ok(writers[0].put(LAST, title="Last", content="The end.", **PLACES["all"]))
        [each.result() for each in listening]

    log = logged(command.home)
    assert set(acknowledged) <= {(key, revision) for key, _, revision in log}
    assert {kind for _, kind, _ in log} == {"created", "revised", "superseded", "withdrawn", "restored"}
    for each in steady:
        assert each.heard == only(each.places, log)
    for each in losing:
        # Of the place that it lost, it hears a first part: all that it had time for, and nothing written afterwards.
        web = only({"web"}, each.heard)
        assert len(only({"web"}, log[:before])) <= len(web) <= len(only({"web"}, log[:revoked]))
        audible = {*only({"web"}, log)[: len(web)], *only(each.places, log)}
        assert each.heard == [event for event in log if event in audible]
    assert min(each.connections for each in steady + losing) > 3
    print(
        len(acknowledged),
        "writes,",
        len(log),
        "changes,",
        sum(each.connections for each in steady + losing),
        "connections",
    )
