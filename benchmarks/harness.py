"""What the parts share: figures, data sets, and throw-away stores."""

import hashlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.memories.record import Memory, Stamp
from agent_memory.service import Service
from agent_memory.service.viewer import Viewer

Row = dict[str, Any]

_TEAMS, _OWNERS = 100, 20


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_a_miss(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = "".join(f"   {word} {bound:g}" for word, bound in bounds.items() if bound is not None)
        verdict = "   MISS" if self.is_a_miss else "   ok" if target else ""
        return f"{self.name:<66}{self.value:>9.3f}{target}{verdict}"


def rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def memory_id(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:24]


@contextmanager
def fresh_store() -> Iterator[Service]:
    """With default settings. It refuses to measure without the real embedder."""
    with tempfile.TemporaryDirectory() as home, Service(Path(home)) as service:
        service.core.embedder.embed(["ready"])
        yield service


def agent(service: Service, name: str, *labels: str) -> tuple[Viewer, str]:
    """A new user's agent, and its token."""
    service.accounts.add_user(name, "member", None)
    service.accounts.set_grant(Grant(f"user:{name}", labels, labels))
    token = service.accounts.create_token(name)
    return service.authenticator.by_token(token), token


def load(service: Service, memories: Sequence[Row]) -> None:
    """Import rows of `id`, `content` and perhaps `title` as shared memories."""
    service.accounts.add_user("loader", "super_user", None)
    loader = service.authenticator.by_token(service.accounts.create_token("loader", Kind.PERSON))
    fixed = {"ownerId": "loader", "scopes": ["global"], "status": "active"}
    batch = [
        {"id": memory_id(each["id"]), "title": each.get("title"), "content": each["content"], **fixed}
        for each in memories
    ]
    for start in range(0, len(batch), 100):
        service.importer.import_rows(loader, {"rows": batch[start : start + 100]})


def corpus(data: Path | None) -> tuple[list[str], list[str]]:
    if data:
        sets = (data / "locomo", data / "notes")
        sentences = [each["content"] for folder in sets for each in rows(folder / "memories.jsonl")]
        return sentences, [each["prompt"] for folder in sets for each in rows(folder / "questions.jsonl")]
    print("  (with no DATA, the texts are lines of the manual)")
    pages = sorted(Path(__file__).parents[1].glob("docs/*.md"))
    lines = [line for page in pages for line in page.read_text(encoding="utf-8").splitlines() if len(line.split()) > 9]
    return lines, [" ".join(line.split()[:10]) for line in lines]


def fill(service: Service, sentences: Sequence[str], count: int) -> np.ndarray:
    """Real sentences with random vectors: a scan takes as long whatever their values."""
    chance = random.Random(1)
    vectors = np.random.default_rng(1).standard_normal((count, 384), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with service.core.database.write() as tx:
        for number, vector in enumerate(vectors):
            author = Stamp(f"owner-{chance.randrange(_OWNERS)}", "import", number)
            content, scopes = " ".join(chance.sample(sentences, 2)), (f"team:{number % _TEAMS}",)
            memory = Memory(memory_id(str(number)), author.by, f"Note {number}", content, scopes, author, number)
            tx.memories.save(memory, None)
            tx.vectors.save(memory.id, service.core.embedder.name, vector[None])
    return vectors


@contextmanager
def serving(home: Path) -> Iterator[tuple[str, int]]:
    """The URL and the process id of a real server."""
    command = [str(Path(sys.executable).with_name("agent-memory")), "serve", "--port", "0"]
    environment = os.environ | {"AGENT_MEMORY_HOME": str(home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://[^,]+", server.stdout.readline())[0], server.pid
        finally:
            server.terminate()
