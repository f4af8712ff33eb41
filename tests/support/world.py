"""A real server on a loopback port, with a clock that the test moves, and its callers."""

import asyncio
import re
import threading
import time
import uuid
from contextlib import asynccontextmanager, closing
from itertools import cycle
from urllib.parse import quote

import httpx2
import mcp
import yaml
from mcp.client.streamable_http import streamable_http_client

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.api.server import http_server, listen, url_of
from agent_memory.common.times import parse_time
from agent_memory.service import Service
from agent_memory.service.authz.viewer import HOST

ABSENT = "no-such-memory-0000"
SECRET = "FTP_PASS=tr0ub4dor-and-3"
ENV_FILE = f"FTP_USER=deploy\n{SECRET}\nDB_PASS=quince-4-lantern"
DIVORCE = "Dave Thompson is going through a divorce."


def new_id():
    return uuid.uuid4().hex


def ids(memories):
    return [memory["id"] for memory in memories]


def refusal(response):
    return response.status_code, response.json().get("code")


def ok(response):
    assert response.is_success, response.text
    return response.json()


def comparable(response):
    """A reply's status and text, without the random tag of a frame."""
    return response.status_code, re.sub(r"stored-memory-\w+", "", response.text)


def row(owner="ana", **fields):
    """A row to import."""
    return {
        "id": new_id(),
        "ownerId": owner,
        "content": "Imported.",
        "scopes": ["global"],
        "status": "active",
        **fields,
    }


def citing(*memory_ids, **more):
    return [{"kind": "memory", "ref": memory_id, **more} for memory_id in memory_ids]


def eventually(condition, seconds=60):
    deadline, pause = time.monotonic() + seconds, 0.001
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
        pause = min(2 * pause, 0.02)
    return result


class Clock:
    """Gains `step` milliseconds each time that it is read."""

    def __init__(self):
        self.now = parse_time("2030-01-01T00:00:00Z")
        self.step = 1

    def __call__(self):
        self.now += self.step
        return self.now


class World:
    def __init__(self, home, engine, config):
        self.home, self.clock = home, Clock()
        self._engine, self._config = engine, config
        self.http = httpx2.Client(verify=False, trust_env=False, timeout=60)

    def __enter__(self):
        (self.home / "config.yaml").write_text(yaml.safe_dump(self._config))
        self.service = self.another_node()
        listener = listen("127.0.0.1", 0)
        self.url = url_of(listener)
        self._server, self._stopping = http_server(self.service), threading.Event()
        self._server.main_loop = self._serve_until_stopped
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        eventually(lambda: self._server.started)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()

    async def _serve_until_stopped(self):
        """In place of uvicorn's loop, which polls. Its first tick sets the headers that every reply has."""
        await self._server.on_tick(0)
        await asyncio.to_thread(self._stopping.wait)

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self.service.close()

    def another_node(self):
        return Service(self.home, clock=self.clock, engine=self._engine(self.home))

    def query(self, statement):
        with closing(self._engine(self.home)) as engine, engine.begin(write=True) as connection:
            result = connection.execute(statement)
            return result.all() if result.returns_rows else None

    def restart(self, **config):
        self.stop()
        self._config |= config
        self.__enter__()

    def loosen(self, **config):
        """Restart, and put the new policy in force as `warrant apply` does."""
        self.restart(**config)
        self.service.policy_changes.apply(HOST, self.service.policy_changes.plan(HOST))

    def user(self, name, *labels, role="member", password=None):
        """A person who reads and writes these labels."""
        self.service.accounts.add_user(name, role, password)
        self.grant(f"user:{name}", labels, labels)
        return self.token(name, Kind.PERSON)

    def grant(self, holder, read=(), write=()):
        self.service.accounts.set_grant(Grant(holder, list(read), list(write)))

    def token(self, name, kind=Kind.AGENT, **limits):
        secret = self.service.accounts.create_token(name, Kind(kind), **limits)
        return Caller(self, name, secret)


class Caller:
    def __init__(self, world, name, token, headers=None):
        self.world, self.name, self.token = world, name, token
        self.headers = {"Authorization": f"Bearer {token}", **(headers or {})}

    def agent(self, **limits):
        return self.world.token(self.name, **limits)

    def sending(self, headers):
        return Caller(self.world, self.name, self.token, self.headers | headers)

    def request(self, method, path, json=None, revision=None, headers=None, **more):
        precondition = {} if revision is None else {"If-Match": "*" if revision == "*" else f'"{revision}"'}
        headers = self.headers | precondition | (headers or {})
        return self.world.http.request(method, self.world.url + path, json=json, headers=headers, **more)

    def put(self, memory_id, revision=None, **fields):
        return self.request("PUT", f"/Memory/{memory_id}", fields, revision)

    def create(self, title="A title", content="Some content.", **fields):
        return self.put(new_id(), title=title, content=content, **fields)

    def remember(self, title="A title", content="Some content.", **fields):
        """The id of a new memory."""
        return ok(self.create(title, content, **fields))["id"]

    def share(self, title="A title", content="Some content.", **fields):
        return self.remember(title, content, scopes=["global"], **fields)

    def revise(self, memory_id, **fields):
        return ok(self.put(memory_id, "*", **fields))

    def fetch(self, memory_id):
        return self.request("GET", f"/Memory/{memory_id}")

    def get(self, memory_id):
        return ok(self.fetch(memory_id))["memory"]

    def sees(self, memory_id):
        response = self.fetch(memory_id)
        assert response.status_code in (200, 404)
        return response.is_success

    def delete(self, memory_id, revision="*", **params):
        return self.request("DELETE", f"/Memory/{memory_id}", revision=revision, params=params)

    def withdraw(self, memory_id, **params):
        return ok(self.delete(memory_id, **params))["memory"]

    def post(self, memory_id, action, json=None, revision=None):
        return self.request("POST", f"/Memory/{memory_id}/{action}", json, revision)

    def link(self, memory_id, *older, **more):
        return self.post(memory_id, "supersedes", {"ids": older, **more}, "*")

    def search(self, q=None, **params):
        return self.request("GET", "/Memory", params=params if q is None else {"q": q, **params})

    def recall(self, q=None, **params):
        return ok(self.search(q, **params))["memories"]

    def bootstrap(self, **params):
        return ok(self.request("GET", "/Memory/bootstrap", params=params))

    def say(self, conversation, *messages, **fields):
        """Add messages. Those that are only text are the user's and the assistant's in turn."""
        roles = cycle(["user", "assistant"])
        sent = [{"role": next(roles), "content": each} if isinstance(each, str) else each for each in messages]
        return self.request("POST", f"/Conversations/{conversation}/messages", {"messages": sent, **fields})

    def said(self, conversation, **params):
        reply = self.request("GET", f"/Conversations/{conversation}", params=params)
        return [] if reply.status_code == 404 else [each["content"] for each in ok(reply)["messages"]]

    def conversations(self, **params):
        return ok(self.request("GET", "/Conversations", params=params))["conversations"]

    def watch(self, *memory_ids, **more):
        return self.request("POST", "/Memory/watch", {"ids": memory_ids, **more})

    def events(self, after=""):
        return ok(self.request("GET", "/MemoryEvents", params={"after": after}))

    def inbox(self):
        """The ids of those that another would replace, and of those that a source has made sensitive."""
        waiting = ok(self.request("GET", "/Memory/inbox"))
        return ids(waiting["replaced"]), ids(waiting["withheld"])

    def history(self, memory_id, **params):
        return ok(self.request("GET", f"/Memory/{memory_id}/history", params=params))["revisions"]

    def warrant(self, route, **fields):
        return self.request("POST", f"/Warrant/{route}", fields)

    def in_turn(self, message=None, **fields):
        """This caller in a new turn, whose handle is `.turn`."""
        return self.joining(ok(self.warrant("turns", message=message, **fields))["turn"])

    def joining(self, turn):
        joined = self.sending({"Memory-Turn": turn})
        joined.turn = turn
        return joined

    def consent(self, **fields):
        return ok(self.warrant("consents", turn=self.turn, **fields))

    def check(self, draft, **fields):
        return ok(self.warrant("check", draft=draft, **fields))

    def log(self, **params):
        return ok(self.request("GET", "/Warrant/log", params=params))["entries"]

    def harness(self, **limits):
        return self.world.token(self.name, Kind.HARNESS, **limits)

    def application(self, *audience):
        """An application's key, whose subjects also read these labels."""
        return self.harness(audience=audience or None, for_subjects=True)

    def subject(self, subject_id):
        return self.sending({"Memory-Subject": f"UTF-8''{quote(subject_id, safe='')}"})

    def of_subject(self, method, subject_id, rest="", **params):
        path = quote(subject_id, safe="").replace(".", "%2E")
        return self.request(method, f"/Subjects/{path}{rest}", params=params)

    def context(self, q, **fields):
        return ok(self.request("POST", "/Memory/context", {"q": q, **fields}))["text"]

    def send_rows(self, *rows):
        return self.request("POST", "/Memory/import", {"rows": rows})

    def import_rows(self, *rows):
        batches = (rows[start : start + 100] for start in range(0, len(rows), 100))
        return [each["result"] for batch in batches for each in ok(self.send_rows(*batch))["results"]]

    @asynccontextmanager
    async def mcp(self, era="auto"):
        async with httpx2.AsyncClient(headers=self.headers, verify=False, trust_env=False) as http:
            transport = streamable_http_client(f"{self.world.url}/mcp", http_client=http)
            async with mcp.Client(transport, mode=era) as client:
                yield client

    def tool(self, name, **arguments):
        """What one call through the official MCP client gives, be it a result or an error."""

        async def call():
            async with self.mcp() as client:
                return (await client.call_tool(name, arguments)).structured_content

        return asyncio.run(call())
