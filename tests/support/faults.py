"""A server process under traffic, and the promises that it keeps through any fault."""

import os
import random
import re
import sqlite3
import sys
import threading
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.service import Service
from tests.support.listening import over_sse, over_websocket
from tests.support.world import Caller, eventually, ids, new_id, ok

MIB = 1 << 20
HIDDEN = "tr0ub4dor"
"""It is in every memory that the agent must not be given, and in no other."""

_PROGRAM = [sys.executable, "-P", str(Path(__file__).with_name("faulty_server.py")), "serve"]
_WITHHELD = [
    {"content": f"FTP_PASS={HIDDEN}-and-3", "scopes": ["global"]},
    {"content": f"The release waits for {HIDDEN}.", "scopes": ["global"], "sensitivity": "sensitive"},
    {"content": f"The release is called {HIDDEN}.", "scopes": ["team:ops"]},
]
_OPEN = {"content": "The release goes out on Friday.", "scopes": ["global"]}
_NOTES_PER_CLIENT, _SUBJECTS_PER_CLIENT = 100, 50


def sized(quick, long):
    """`make stress` runs the long form of each test."""
    return long if os.environ.get("STRESS") else quick


class Site:
    """`ana` writes, and `agent` belongs to a colleague who reads `global`."""

    def __init__(self, command):
        self.command, self.database = command, command.home / "memory.db"
        self.acknowledged, self.statuses = 0, Counter()
        self._clock = command.home.with_name("clock")
        self._clients, self._running, self._counting = [], [], threading.Lock()
        self._clock.write_text("0")
        with Service(command.home) as service:
            accounts = service.accounts
            accounts.add_user("ana", "super_user", None)
            accounts.add_user("ben", "member", None)
            accounts.set_grant(Grant("user:ben", ["global"], ["global"]))
            self.ana, self.agent, self.harness = (
                Caller(command, name, accounts.create_token(name, kind))
                for name, kind in [("ana", Kind.PERSON), ("ben", Kind.AGENT), ("ben", Kind.HARNESS)]
            )
            key = accounts.create_token("ben", Kind.HARNESS, audience=["global"], for_subjects=True)
            self.application = Caller(command, "ben", key)

    def start(self, **environment):
        self.process = self.command.serve(_PROGRAM, CLOCK_FILE=str(self._clock), **environment)

    def set_clock(self, seconds_ahead):
        with self._clock.open("r+") as file:
            file.write(f"{seconds_ahead:20}")

    def memory(self, figure="VmRSS"):
        """In MiB."""
        return int(re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) // 1024

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    @contextmanager
    def traffic(self, clients=3, *, tolerating=(), everything=False):
        """An answer that is neither a success nor tolerated fails the test. `None` stands for no answer."""
        stop = threading.Event()
        self._clients += [_Client(self, seed) for seed in range(len(self._clients), clients)]
        with ThreadPoolExecutor(clients) as pool:
            self._running = [pool.submit(each.run, stop, tolerating, everything) for each in self._clients[:clients]]
            try:
                yield
            finally:
                stop.set()
        [each.result() for each in self._running]

    def until(self, condition, seconds=60):
        """Wait during traffic."""
        eventually(lambda: [each.result() for each in self._running if each.done()] or condition(), seconds)

    def await_writes(self, count):
        goal = self.acknowledged + count
        self.until(lambda: self.acknowledged >= goal)

    def count(self, status, *, is_a_write):
        with self._counting:
            self.statuses[status] += 1
            self.acknowledged += is_a_write and status in (200, 201)

    def verify(self):
        """Every acknowledged write is there and is found, the agent gets nothing withheld, and the file is whole."""
        for client in self._clients:
            client.verify()
        secret = self.ana.remember("Release", **_WITHHELD[0])
        assert HIDDEN in self.ana.fetch(secret).text
        assert not self.agent.sees(secret)
        assert ok(self.ana.request("GET", "/ready"))
        assert self.process.poll() is None
        with closing(sqlite3.connect(self.database)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for log in self.command.home.parent.glob("server-*.log"):
            assert not re.search(f"{HIDDEN}|Unexpected|Traceback", log.read_text()), log.read_text()[-3000:]


class _Client:
    """It alone writes its notes, so it knows what each must hold. Their number is bounded, so the store levels off."""

    def __init__(self, site, seed):
        self._site, self._chance = site, random.Random(seed)
        self._kinds, self._revisions = {}, Counter()
        self._subjects = deque()
        self._possible = {}
        """For each note, its last acknowledged word or `None`, then those of later writes that got no yes."""

    def run(self, stop, tolerating, everything):
        steps = [self._write, self._write, self._search, self._fetch, self._bootstrap]
        steps += [self._call_a_tool, self._check_in_a_turn, self._listen, self._chat] * everything
        while not stop.is_set():
            step = self._chance.choice(steps)
            try:
                response = step()
                status = response.status_code
                assert HIDDEN not in response.text
            except httpx2.TransportError:
                status = None
            self._site.count(status, is_a_write=step == self._write)
            assert status in (200, 201, *tolerating) or (step, status) == (self._fetch, 404), (step.__name__, status)
            if status in tolerating:
                stop.wait(0.02)

    def verify(self):
        ana, agent = self._site.ana, self._site.agent
        for note, words in self._possible.items():
            word = ana.get(note)["content"].split()[-1] if ana.sees(note) else None
            assert word in words
            if word:
                assert note in ids(ana.recall(word, limit=3))
                assert agent.sees(note) == (self._kinds[note] is _OPEN)

    def _write(self):
        stored = [note for note, words in self._possible.items() if words[0]]
        is_new = self._chance.random() >= len(stored) / _NOTES_PER_CLIENT * sized(10, 1)
        note, word = new_id() if is_new else self._chance.choice(stored), new_id()
        kind = self._kinds.setdefault(note, self._chance.choice([_OPEN] * 3 + _WITHHELD))
        self._possible.setdefault(note, [None]).append(word)
        fields = kind | {"title": "Release", "content": f"{kind['content']}\n{word}"}
        response = self._site.ana.put(note, None if is_new else "*", **fields)
        if response.is_success:
            # Or this write would hide the loss of the one before.
            assert response.json()["revision"] > self._revisions[note]
            self._possible[note], self._revisions[note] = [word], response.json()["revision"]
        return response

    def _search(self):
        return self._site.agent.search(self._chance.choice([None, HIDDEN, "the FTP password", f"release {new_id()}"]))

    def _fetch(self):
        return self._site.agent.fetch(self._chance.choice([*self._kinds, new_id()]))

    def _bootstrap(self):
        return self._site.agent.request("GET", "/Memory/bootstrap", params={"q": HIDDEN, "watch": "true"})

    def _call_a_tool(self):
        call = {"name": "recall", "arguments": {"q": HIDDEN}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        response = self._site.agent.request("POST", "/mcp", message, headers={"Accept": "application/json, */*"})
        assert not response.json()["result"].get("isError")
        return response

    def _check_in_a_turn(self):
        harness = self._site.harness.in_turn("When is the release?", session=new_id())
        response = harness.warrant("check", draft=f"It is on Friday, as {new_id()} has it.")
        return harness.search("release") if response.status_code == 429 else response

    def _chat(self):
        """An end user talks, with a withheld part, and is given only its own words. The oldest one is erased."""
        application, subjects = self._site.application, self._subjects
        if len(subjects) > sized(1, _SUBJECTS_PER_CLIENT):
            return application.of_subject("DELETE", subjects.popleft())
        if not subjects or self._chance.random() < 0.5:
            subjects.append(new_id())
        subject = application.subject(name := self._chance.choice(subjects))
        ok(
            subject.say(
                "main", f"Send the parcel to locker {name[:6]} at the station.\n\nFTP_PASS={HIDDEN}-and-3", "I will."
            )
        )
        response = subject.request("POST", "/Memory/context", {"q": "Which locker does the parcel go to?"})
        assert set(re.findall(r"locker (\w+)", response.text)) == {name[:6]}
        return response

    def _listen(self):
        with self._chance.choice([over_sse, over_websocket])(self._site.agent, after="now") as stream:
            assert stream.frame() is not None
        return self._site.agent.request("GET", "/MemoryEvents", params={"after": stream.cursor})
