"""What the benchmarks share: figures, data sets, and throw-away stores."""

import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Kind
from agent_memory.contract.bulk_import import IMPORT_ROWS
from agent_memory.domain.memory import Memory, Stamp
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import embedded
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.decision import Sensitivity

Row = dict[str, Any]

_TEAMS, _OWNERS = 100, 20
_embedded: dict[tuple[str, ...], np.ndarray] = {}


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
def fresh_store(**settings: object) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as home, opened(Path(home), **settings) as service:
        yield service


@contextmanager
def opened(home: Path, **settings: object) -> Iterator[Service]:
    """Open the store in `home` with these settings. It fails unless the real embedder works."""
    (home / "config.yaml").write_text(json.dumps(settings))
    with Service(home) as service:
        service.core.embedder.embed(["ready"])
        yield service


def agent(service: Service, name: str, *labels: str) -> tuple[Viewer, str]:
    """Add a user who reads and writes `labels`, and return their agent's viewer and token."""
    service.accounts.add_user(name, "member", None)
    service.accounts.set_grant(Grant(f"user:{name}", labels, labels))
    token = service.accounts.create_token(name)
    return service.authenticator.by_token(token), token


def load(service: Service, memories: Sequence[Row]) -> None:
    """Import rows of `id`, `content` and perhaps `title` and `date` as shared memories."""
    service.accounts.add_user("loader", "super_user", None)
    loader = service.authenticator.by_token(service.accounts.create_token("loader", Kind.PERSON))
    fixed = {"ownerId": "loader", "scopes": ["global"], "status": "active"}
    batch = [
        {"id": memory_id(each["id"]), "title": each.get("title"), "content": each["content"], **fixed}
        | ({"createdAt": locomo_time(each["date"])} if "date" in each else {})
        for each in memories
    ]
    for start in range(0, len(batch), 100):
        service.run(IMPORT_ROWS, loader, fields={"rows": batch[start : start + 100]})


def locomo_time(date: str) -> str:
    return datetime.strptime(date + "Z", "%I:%M %p on %d %B, %Y%z").isoformat()


def corpus(data: Path | None) -> tuple[list[str], list[str]]:
    if data:
        sets = (data / "locomo", data / "notes")
        sentences = [each["content"].strip() for folder in sets for each in rows(folder / "memories.jsonl")]
        return sentences, [each["prompt"] for folder in sets for each in rows(folder / "questions.jsonl")]
    print("  (with no DATA, the texts are lines of the manual)")
    pages = sorted(Path(__file__).parents[1].glob("docs/*.md"))
    lines = [line for page in pages for line in page.read_text(encoding="utf-8").splitlines() if len(line.split()) > 9]
    return lines, [" ".join(line.split()[:10]) for line in lines]


def fill(service: Service, sentences: Sequence[str], count: int) -> None:
    """Store `count` memories, each made of two of the sentences, directly in the database."""
    texts, vectors = made_up(service, sentences, count)
    chance = random.Random(1)
    for start in range(0, count, 1000):
        with service.core.database.write() as tx:
            for number in range(start, min(start + 1000, count)):
                author, scopes = (
                    Stamp(f"owner-{chance.randrange(_OWNERS)}", "import", number),
                    (f"team:{number % _TEAMS}",),
                )
                memory = Memory(
                    memory_id(str(number)), author.by, f"Note {number}", texts[number], scopes, author, number
                )
                tx.memories.save(memory, None)
                tx.vectors.add(memory.id, service.core.embedder.name, vectors[number][None])
                tx.changes.append("created", memory, service.core.clock())


@contextmanager
def filled(sentences: Sequence[str], count: int) -> Iterator[Service]:
    """Open a copy of an indexed store of `count` memories. The original is built once for each run."""
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(_template(tuple(sentences), count).name, home, dirs_exist_ok=True)
        with opened(Path(home)) as service:
            yield service


@cache
def _template(sentences: tuple[str, ...], count: int) -> tempfile.TemporaryDirectory[str]:
    home = tempfile.TemporaryDirectory()
    with opened(Path(home.name)) as service:
        fill(service, sentences, count)
        service.core.index.keep_up()
    return home


def add_secrets(service: Service, questions: Sequence[str]) -> None:
    """Store 700 sensitive memories that match the questions, for the gate to withhold. One in ten has guidance."""
    author = Stamp("client", "import", 0)
    secret, embedder = Classification(Sensitivity.SENSITIVE), service.core.embedder
    with service.core.changing() as change:
        for number in range(700):
            guidance = {"guidance": "Keep it brief.", "guidance_approved": True} if number % 10 == 0 else {}
            words = (f"Secret {number}", questions[number % len(questions)])
            memory = Memory(
                memory_id(words[0]), "client", *words, ("team:0",), author, 0, classification=secret, **guidance
            )
            change.save(memory)
            change.tx.vectors.add(memory.id, embedder.name, embedded([memory], embedder.embed)[memory.prose])


def made_up(service: Service, sentences: Sequence[str], count: int) -> tuple[list[str], np.ndarray]:
    """Random pairs of sentences, with vectors. Each is the mean of its two, which is close to the model's and quick."""
    key = tuple(sentences)
    if key not in _embedded:
        _embedded[key] = service.core.embedder.embed(sentences)
    first, second = np.random.default_rng(1).integers(len(sentences), size=(2, count))
    vectors = _embedded[key][first] + _embedded[key][second]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return [f"{sentences[a]} {sentences[b]}" for a, b in zip(first, second, strict=True)], vectors


@contextmanager
def serving(home: Path, *arguments: str) -> Iterator[tuple[str, int]]:
    """Start our server, or Python with `arguments` if there are any, and yield its URL and process id."""
    ours = [str(Path(sys.executable).with_name("agent-memory")), "serve", "--port", "0"]
    command, environment = [sys.executable, *arguments] if arguments else ours, {"AGENT_MEMORY_HOME": str(home)}
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://[^,\s]+", server.stdout.readline())[0], server.pid
        finally:
            server.terminate()


def hook_arguments() -> list[str]:
    """The arguments with which Claude Code starts Python for one of the plugin's hooks."""
    plugin = Path(__file__).parents[1] / "claude-plugin"
    [hook] = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]["UserPromptSubmit"][0]["hooks"]
    return [each.replace("${CLAUDE_PLUGIN_ROOT}", str(plugin)) for each in hook["args"]]


def median_ms(*tasks: Callable[[int], object], count: int = 200) -> list[float]:
    """Each task's median milliseconds. Tasks take turns in short runs, so machine load affects all alike."""
    times: list[list[float]] = [[] for _ in tasks]
    for first in range(0, count, 50):
        for task, taken in zip(tasks, times, strict=True):
            time.sleep(0.3)
            for at in range(first, first + 50):
                started = time.perf_counter()
                task(at)
                taken.append(1000 * (time.perf_counter() - started))
    return [median(taken) for taken in times]


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
