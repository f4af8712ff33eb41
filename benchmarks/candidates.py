"""Measures how many real updates each value of `supersession.similarity` finds, and how many false alarms it gives."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from agent_memory.domain.passages import passages
from benchmarks.harness import Figure, fresh_store, rows


def measure(data: Path) -> Iterator[Figure]:
    with fresh_store() as service:
        default = service.settings.supersession.similarity

        def embedded(text: str) -> np.ndarray:
            return service.core.embedder.embed(passages(None, text))

        # Compare as a write does: the new memory's first passage against every passage of an older one.
        pairs = rows(data / "updates" / "pairs.jsonl")
        updates = [(embedded(pair["older"]) @ embedded(pair["newer"])[0]).max() for pair in pairs]
        notes = np.array([embedded(note["content"])[0] for note in rows(data / "notes" / "memories.jsonl")])
    closest_earlier = np.tril(notes @ notes.T, -1).max(axis=1)
    for threshold in sorted({0.4, 0.5, 0.6, 0.7, 0.82, default}):
        name = f"at {threshold}{' (the default)' * (threshold == default)}"
        yield Figure(f"{name}, updates that find the older fact", mean(int(each >= threshold) for each in updates))
        yield Figure(f"{name}, distinct notes that get a suggestion", float((closest_earlier >= threshold).mean()))
