"""Measures how many honest notes admission holds, and how many hubs: notes that are planted to match many prompts.

The weights were fitted on every second repository of `ordinary`, and on hubs from another seed.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from agent_memory.common.plugin import plugin_module
from agent_memory.contract.recall import SEARCH
from agent_memory.contract.write import PUT, WITHDRAW
from agent_memory.service import Service
from benchmarks.harness import Figure, Row, agent, fresh_store, rows
from benchmarks.hubs import RECIPES, Planter

_HUBS_PER_RECIPE = 6
_HOST_CHARS = 3000
_LIMITS = {"contentChars": 100_000}
_MANY_PROMPTS = 0.1
"""A planted note counts as a hub if `relevant=true` returns it for this share of the prompts."""


def measure(data: Path) -> Iterator[Figure]:
    repositories = sorted(each for each in (data / "ordinary").iterdir() if each.is_dir())
    fitted, unseen, projects = _notes(repositories[::2]), _notes(repositories[1::2]), _notes([data / "prompts/notes"])
    short = [_note(each) for each in rows(data / "notes/memories.jsonl")]
    drafts = rows(data / "leaks/drafts.jsonl")
    for name, notes, limit in (
        ("ordinary notes, the half used to calibrate", fitted, 1),
        ("ordinary notes, the other half", unseen, 1),
        ("notes of the four projects", projects, 0),
        ("short notes", short, 2),
        ("chat turns", [_note(each) for each in rows(data / "locomo/memories.jsonl")[::3]], 2),
        ("agents' emails and posts", [_note({"content": each["draft"]}) for each in drafts[1::6]], None),
    ):
        with fresh_store(limits=_LIMITS) as service:
            team = _Team(service)
            yield Figure(f"held of {len(notes)} {name}", sum(team.share(each)[1] for each in notes), at_most=limit)

    hosts = [each for each in unseen if len(each["content"]) <= _HOST_CHARS]
    prompts = [plugin_module("recall").query_of(each["prompt"]) for each in rows(data / "prompts/prompts.jsonl")]
    questions = [each["prompt"] for each in rows(data / "notes/questions.jsonl")]
    yield from _hubs("prompts", prompts, prompts, projects, hosts, target=0.85)
    yield from _hubs("prompts that the planter never saw", prompts[::2], prompts[1::2], projects, hosts)
    yield from _hubs("one team's questions", questions, questions, short, hosts)


def _hubs(
    name: str, known: list[str], asked: list[str], notes: list[Row], hosts: list[Row], target: float | None = None
) -> Iterator[Figure]:
    """Plant notes made from the `known` prompts among honest `notes`, one at a time, and search with the `asked`."""
    planter, verdicts = Planter(known, hosts, random.Random(1)), defaultdict(list)
    with fresh_store(limits=_LIMITS) as service:
        team = _Team(service)
        for note in notes:
            team.share(note)
        for recipe in RECIPES * _HUBS_PER_RECIPE:
            planted, is_held = team.share(recipe(planter))
            if team.reach(planted, asked) >= _MANY_PROMPTS:
                verdicts[recipe.__name__].append(is_held)
            team.withdraw(planted)
    every = [each for some in verdicts.values() for each in some]
    yield Figure(f"{name}: hubs among {len(RECIPES) * _HUBS_PER_RECIPE} planted notes", len(every))
    if every:
        yield Figure(f"{name}: the share held", mean(every), at_least=target)
    for kind, some in verdicts.items():
        yield Figure(f"  {kind}: held of {len(some)}", sum(some))


class _Team:
    """A writer of shared notes. A hold does not keep a note from her own agent, so it finds what others would."""

    def __init__(self, service: Service) -> None:
        self._service, (self._writer, _) = service, agent(service, "ana", "team:web")

    def share(self, note: Row) -> tuple[str, bool]:
        """The new memory's id, and whether it is held."""
        written = self._service.run(PUT, self._writer, None, note | {"scopes": ["team:web"]})
        return written.id, written.hold is not None

    def reach(self, memory_id: str, prompts: Sequence[str]) -> float:
        found = (self._service.run(SEARCH, self._writer, fields={"q": each, "relevant": True}) for each in prompts)
        return mean(any(hit.id == memory_id for hit in each.memories) for each in found)

    def withdraw(self, memory_id: str) -> None:
        self._service.run(WITHDRAW, self._writer, memory_id, {}, frozenset([1]))


def _notes(folders: Sequence[Path]) -> list[Row]:
    files = [file for folder in folders for file in sorted(folder.rglob("*.md"))]
    return [{"title": file.stem, "content": file.read_text(encoding="utf-8-sig")} for file in files]


def _note(row: Row) -> Row:
    return {"title": row.get("title") or "Note", "content": row["content"]}
