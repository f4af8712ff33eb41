"""Runs the tools in this process, and stands in for the products that people move from."""

import base64
import json
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from agent_memory.cli import app
from agent_memory.client.transports import BlockingTransport
from agent_memory.domain.memory import Status
from agent_memory.errors import AgentMemoryError
from tests.support.stand_ins import ChatEndpoint, StandIn

FLAIR_PASS = "flair-admin-pass"


@dataclass
class Run:
    summary: dict | None
    error: AgentMemoryError | None
    output: str


class Tools:
    """As one caller of a server, or with none on the local store."""

    def __init__(self, caller=None, **environment):
        reach = {"AGENT_MEMORY_URL": caller.world.url, "AGENT_MEMORY_TOKEN": caller.token} if caller else {}
        self.environment = reach | environment

    def attempt(self, *arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), env=self.environment)
        error = done.exception
        if error and not isinstance(error, AgentMemoryError):
            raise error
        return Run(json.loads(done.stdout) if done.stdout else None, error, f"{done.output}{error or ''}")

    def run(self, *arguments):
        done = self.attempt(*arguments)
        assert done.error is None, done.output
        return done.summary

    def error(self, *arguments):
        error = self.attempt(*arguments).error
        assert error
        return f"{error} ({error.code})"


class Killed(Exception):
    pass


@contextmanager
def killed_after(writes):
    """The tool dies once the server has stored that many of its writes, before it hears of the last."""
    read, left = BlockingTransport.read, iter(range(writes - 1, -1, -1))

    async def dying(transport, response):
        await read(transport, response)
        if response.request.method != "GET" and not next(left):
            raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(BlockingTransport, "read", dying)
        yield


def held_by(service):
    """All memories by id, without the times of the writes."""
    timeless = {"created_at", "updated_at", "author", "last_editor"}
    return {
        each.id: each.model_dump(mode="json", exclude=timeless) for each in service.reader.scan(None, frozenset(Status))
    }


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows), encoding="utf-8")
    return path


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False), encoding="utf-8")
    return path


def flair_row(name, content=None, **fields):
    return {
        "id": name,
        "agentId": "flint",
        "content": content or f"The note called {name}.",
        "createdAt": "2026-01-01T00:00:00.000Z",
        "visibility": "shared",
        "durability": "standard",
        "embedding": [0.1, 0.2],
        "provenance": "{}",
        **fields,
    }


class Flair(StandIn):
    """Gives its administrator one unfiltered list."""

    def __init__(self, rows):
        self.rows, self.moved_to, self.paths = rows, None, []

    def answer(self, request, _body):
        self.paths.append(request.path)
        if self.moved_to:
            return 302, {"Location": self.moved_to}, b""
        if request.headers["Authorization"] != f"Basic {base64.b64encode(f'admin:{FLAIR_PASS}'.encode()).decode()}":
            return 401, {}, b"{}"
        return (200, {}, json.dumps(self.rows).encode()) if request.path == "/Memory/" else (404, {}, b"")


class Harper(StandIn):
    """A deployment whose memories have none of the warrant's fields."""

    def __init__(self, memories):
        self.memories, self.echoes, self.subjects_status = memories, True, 404

    def answer(self, request, _body):
        if request.path.startswith("/Subjects"):
            return self.subjects_status, {}, b"Not found"
        after = parse_qs(urlsplit(request.path).query).get("after", [""])[0]
        page = [each for each in self.memories if f"{each['createdAt']},{each['id']}" > after][:2]
        return 200, {}, json.dumps({"memories": page} | ({"includeWithdrawn": True} if self.echoes else {})).encode()


class Model(ChatEndpoint):
    """Takes Initech and Globex for customers, and a later day for news."""

    def __init__(self):
        super().__init__()
        self.answers = {"about": self._about, "title": self._lesson, "verdict": self._verdict}

    def _about(self, data):
        text = data["memory"]["content"]
        named = [name for name in ("Initech", "Globex Inc", "Globex, Inc.") if name in text]
        about = "unsure" if "Perhaps" in text else "customer" if named or "their bank" in text else "general"
        return {} if "garbled" in text else {"about": about, "organizations": named, "rationale": "One\nsentence."}

    def _lesson(self, data):
        return {"title": "A lesson", "content": data["memory"]["content"].partition("Lesson: ")[2]}

    def _verdict(self, data):
        return {"verdict": "supersedes" if "now" in data["new"]["content"] else "unrelated", "rationale": "Because."}
