"""Measures what the plugin's real hooks give for prompts, with the memory folders of several projects in one store.

Each project is scored by a server whose relevance was fitted on the other projects alone. Then unrelated conversations
are added to every project, and all is scored again.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from agent_memory import AgentMemory
from agent_memory.access.principals import Kind
from agent_memory.common.plugin import plugin_module
from agent_memory.domain.memory import Memory
from agent_memory.search.relevance import WEIGHTS, Matcher, Signals
from agent_memory.service import Service
from agent_memory.transfer.conversations.importer import import_conversations
from benchmarks.harness import Figure, Row, hook_arguments, rows, serving

_HIT, _PRECISION, _SILENCE = 0.55, 0.65, 0.9
_SERVE_WITH_WEIGHTS = """
import json, sys
from agent_memory.cli import main
from agent_memory.search import relevance
relevance.WEIGHTS = relevance.Signals(*json.loads(sys.argv[1]))
sys.argv[1:] = ["serve", "--port", "0"]
main()
"""


class Note(NamedTuple):
    project: str
    name: str


class Outcome(NamedTuple):
    prompt: Row
    given: Sequence[Note]
    listed: Sequence[Note] = ()
    chars: int = 0


def measure(data: Path) -> Iterator[Figure]:
    prompts = rows(data / "prompts/prompts.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        environment = {"HOME": str(home), "AGENT_MEMORY_HOME": str(home / "store")}
        projects = _checkouts_with_memory(data / "prompts/notes", home)
        _import(home)
        with Service(home / "store") as service:
            with service.core.database.read() as tx:
                memories = list(tx.memories.many(tx.memories.all_ids()).values())
            environment["AGENT_MEMORY_TOKEN"] = service.accounts.create_token(memories[0].owner_id)
            notes = {each.id: _note_of(each) for each in memories}
            signals = [_signals(service, memories, prompt) for prompt in prompts]
        weights = {name: _fitted([each for each in signals if each[0]["project"] != name]) for name in projects}
        yield from _figures(*_driven(home, environment, weights, prompts, notes))
        for name, fitted, shipped in zip(Signals._fields, _fitted(signals), WEIGHTS, strict=True):
            yield Figure(f"fitted on all projects: the weight {name} (shipped: {shipped})", fitted)
        with AgentMemory(home / "store", token=environment["AGENT_MEMORY_TOKEN"]) as memory:
            notes |= _add_chatter(memory, data / "transcripts", {each.project or "" for each in memories})
        for figure in _figures(*_driven(home, environment, weights, prompts, notes)):
            yield replace(figure, name=f"with transcripts: {figure.name}")


def _driven(
    home: Path, environment: dict[str, str], weights: dict[str, list[float]], prompts: list[Row], notes: dict[str, Note]
) -> tuple[list[Outcome], list[str]]:
    """What each prompt is given, and each project's map."""
    outcomes, maps = [], []
    for project, its_weights in weights.items():
        with serving(home / "store", "-c", _SERVE_WITH_WEIGHTS, json.dumps(its_weights)) as (url, _):
            place = {"cwd": str(home / project), "environment": environment | {"AGENT_MEMORY_URL": url}}
            maps.append(start := _hook("SessionStart", **place))
            listed = [notes[each] for each in notes if each in start]
            for prompt in (each for each in prompts if each["project"] == project):
                text = _hook("UserPromptSubmit", **place, prompt=prompt["prompt"])
                outcomes.append(Outcome(prompt, [notes[each] for each in _with_text(text)], listed, len(text)))
    return outcomes, maps


def _figures(outcomes: Sequence[Outcome], maps: Sequence[str]) -> Iterator[Figure]:
    hit, precision, silence = _scores(outcomes)
    known = [_has_needed(each.prompt, [*each.given, *each.listed]) for each in outcomes if each.prompt["needs"]]
    strays = [
        note for each in outcomes for note in (*each.given, *each.listed) if note.project != each.prompt["project"]
    ]
    yield Figure("a needed note's text is given", hit, at_least=_HIT)
    yield Figure("a needed note is given, or was listed at the start", mean(known), at_least=0.95)
    yield Figure("precision: given notes that are needed or fair", precision, at_least=_PRECISION)
    yield Figure("silence: prompts with no such note that get nothing", silence, at_least=_SILENCE)
    yield Figure("notes from another project", len(set(strays)), at_most=0)
    yield Figure("characters for a prompt", mean(each.chars for each in outcomes), at_most=600)
    yield Figure("characters for a session's start", mean(map(len, maps)))


def _add_chatter(memory: AgentMemory, transcripts: Path, projects: set[str]) -> dict[str, Note]:
    """Put all the transcripts into each project. A message is imported only once, so the others get copies."""
    import_conversations([transcripts], memory, "elsewhere")
    added = {}
    for conversation in memory.conversations(limit=200):
        said = [
            {"role": each.role, "content": each.content, "at": each.at} for each in memory.messages(conversation.id)
        ]
        for number, project in enumerate(projects):
            stored = memory.add_messages(f"{number}-{conversation.id}", said, project=project).messages
            added |= {each.id or "": Note(project.rpartition("/")[2], "a message") for each in stored}
    return added


def _checkouts_with_memory(notes: Path, home: Path) -> list[str]:
    """Make a git checkout for each project, and put its notes where Claude Code keeps them."""
    projects = sorted(each.name for each in notes.iterdir())
    for project in projects:
        subprocess.run(["git", "init", "--quiet", home / project], check=True)
        remote = f"https://git.example/team/{project}.git"
        subprocess.run(["git", "-C", home / project, "remote", "add", "origin", remote], check=True)
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(home / project))
        shutil.copytree(notes / project, home / ".claude/projects" / slug / "memory", copy_function=shutil.copyfile)
    return projects


def _import(home: Path) -> None:
    with Service(home / "store") as service:
        service.accounts.add_user("ana", "member", None)
        token = service.accounts.create_token("ana", Kind.PERSON)
    command = [Path(sys.executable).with_name("agent-memory"), "import-claude-memory"]
    environment = os.environ | {"AGENT_MEMORY_HOME": str(home / "store"), "AGENT_MEMORY_TOKEN": token}
    folders = home.glob(".claude/projects/*/memory")
    subprocess.run([*command, *folders], env=environment, check=True, capture_output=True)


def _note_of(memory: Memory) -> Note:
    return Note((memory.project or "").rpartition("/")[2], Path(memory.source).stem)


def _hook(event: str, cwd: str, environment: dict[str, str], **fields: str) -> str:
    sent = json.dumps({"hook_event_name": event, "session_id": uuid.uuid4().hex, "cwd": cwd, **fields})
    patient = environment | {"AGENT_MEMORY_RECALL_TIMEOUT_MS": "20000"}
    done = subprocess.run(
        [sys.executable, *hook_arguments()],
        input=sent,
        env=patient,
        cwd=cwd,
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def _with_text(context: str) -> list[str]:
    entries = [json.loads(line) for line in context.split("\n") if line.startswith("{")]
    return [each["id"] for each in entries if "content" in each or "excerpt" in each]


def _signals(service: Service, memories: Sequence[Memory], prompt: Row) -> tuple[Row, dict[Note, Signals]]:
    """A prompt, with the signals of each note of its project."""
    query, embedder = plugin_module("recall").query_of(prompt["prompt"]), service.core.embedder
    matcher = Matcher(query, service.core.embed_query(query), embedder.scale)
    own = [each for each in memories if _note_of(each).project == prompt["project"] and matcher.has_a_subject]
    with service.core.database.read() as tx:
        vectors = {each.id: tx.vectors.of(each.id, embedder.name) for each in own}
    return prompt, {_note_of(each): matcher.best(each.heading, each.content, vectors[each.id]).signals for each in own}


def _fitted(labelled: Sequence[tuple[Row, dict[Note, Signals]]]) -> list[float]:
    """Weights by logistic regression, shifted so that the bar lies where the three targets have the most room."""
    signals = np.array([each for _, found in labelled for each in found.values()])
    is_welcome = np.array([_is_welcome(prompt, note) for prompt, found in labelled for note in found])
    weights = np.zeros(signals.shape[1])
    for _ in range(30):
        odds = 1 / (1 + np.exp(-signals @ weights))
        weights -= np.linalg.solve((signals.T * odds * (1 - odds)) @ signals, signals.T @ (odds - is_welcome))

    def room(shift: float) -> float:
        outcomes = []
        for prompt, found in labelled:
            ranked = sorted(((weights @ each + shift, note) for note, each in found.items()), reverse=True)
            outcomes.append(Outcome(prompt, [note for odds, note in ranked[:2] if odds >= 0]))
        return min(np.subtract(_scores(outcomes), (_HIT, _PRECISION, _SILENCE)))

    weights[-1] += max(np.arange(0, 2, 0.05), key=room)
    return weights.tolist()


def _scores(outcomes: Sequence[Outcome]) -> tuple[float, float, float]:
    """Hit rate, precision and silence."""
    return (
        mean(_has_needed(each.prompt, each.given) for each in outcomes if each.prompt["needs"]),
        mean([_is_welcome(each.prompt, note) for each in outcomes for note in each.given] or [0]),
        mean(not each.given for each in outcomes if not (each.prompt["needs"] or each.prompt["fair"])),
    )


def _has_needed(prompt: Row, notes: Sequence[Note]) -> bool:
    return any(Note(prompt["project"], name) in notes for name in prompt["needs"])


def _is_welcome(prompt: Row, note: Note) -> bool:
    return note.project == prompt["project"] and note.name in prompt["needs"] + prompt["fair"]
