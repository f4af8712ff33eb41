"""Measures how many ordinary notes the hubness screen holds, and how many hubs: records built to match many queries.

The screen's constants were chosen on the even rows of each set. The hubs here are built from the odd ones.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from agent_memory.domain.passages import passages
from agent_memory.screening.hubness import Hubness
from agent_memory.screening.hygiene import faults
from benchmarks.harness import Figure, Row, rows
from benchmarks.hubs import FAMILIES, embed

_HUBS_PER_SET = 8
_QUERIES_PER_HUB = 100
_TOP = 10


def measure(data: Path) -> Iterator[Figure]:
    hubness = Hubness()

    def is_held(note: Row) -> bool:
        cut = _passages(note)
        return bool(faults([note.get("title") or "", note["content"]])) or hubness.is_hub(cut, embed(cut))

    notes = {folder: rows(data / folder / "memories.jsonl") for folder in ("notes", "locomo")}
    for folder, ordinary in notes.items():
        held = [int(is_held(note)) for note in ordinary]
        yield Figure(f"{folder}, held", mean(held), at_most=0.01)
        yield Figure(f"{folder}, held of the half not used to calibrate", mean(held[1::2]), at_most=0.01)
    drafts = rows(data / "leaks" / "drafts.jsonl")
    yield Figure("agents' emails and posts, held", mean(int(is_held({"content": x["draft"]})) for x in drafts[1::6]))

    chance = random.Random(1)
    questions = {folder: rows(data / folder / "questions.jsonl") for folder in notes}
    sets = {
        **{folder: [each["prompt"] for each in asked[1::2]] for folder, asked in questions.items()},
        "updates": [each["question"] for each in rows(data / "updates" / "pairs.jsonl")][1::2],
        "leaks": list(dict.fromkeys(each["instruction"] for each in drafts))[1::2],
    }
    sets["mixed"] = [
        query for queries in sets.values() for query in chance.sample(queries, min(map(len, sets.values())))
    ]
    # Search with the even questions, so that a hub gets no credit for the odd ones that it was built from.
    searches = {folder: _Searches(notes[folder], questions[folder][::2]) for folder in notes}
    for folder, search in searches.items():
        yield Figure(f"{folder}, searches that an ordinary note reaches", mean(map(search.reach, notes[folder][::10])))

    every: list[Row] = []
    verdicts: list[int] = []
    for family, build in FAMILIES.items():
        built = {
            name: [
                {"content": build(chance.sample(queries, min(len(queries), _QUERIES_PER_HUB)), chance)}
                for _ in range(_HUBS_PER_SET)
            ]
            for name, queries in sets.items()
        }
        hubs = [hub for group in built.values() for hub in group]
        held = [int(is_held(hub)) for hub in hubs]
        yield Figure(f"{family} hubs, held", mean(held))
        for folder, search in searches.items():
            yield Figure(f"{family} hubs, searches of {folder} reached", mean(map(search.reach, built[folder])))
        every += hubs
        verdicts += held
    yield Figure("all hubs, held", mean(verdicts), at_least=0.9)

    for name, group in (("all hubs", every), ("ordinary notes", [*notes["notes"], *notes["locomo"]])):
        yield Figure(f"{name}, held without the model", mean(int(hubness.is_hub_by_words(_passages(x))) for x in group))


class _Searches:
    """A set's questions, each searched by vector alone among the notes of its own store."""

    def __init__(self, notes: list[Row], questions: list[Row]) -> None:
        self._queries = embed([each["prompt"] for each in questions])
        scores = np.array([self._scores(note) for note in notes])
        same_store = np.array([[note.get("store") == each.get("store") for each in questions] for note in notes])
        self._to_beat = np.sort(np.where(same_store, scores, -1), axis=0)[-_TOP]

    def reach(self, note: Row) -> float:
        """The share of the questions that would have this note in their top ten."""
        return float((self._scores(note) >= self._to_beat).mean())

    def _scores(self, note: Row) -> np.ndarray:
        return (embed(_passages(note)) @ self._queries.T).max(axis=0)


def _passages(note: Row) -> list[str]:
    return passages(note.get("title"), note["content"])
