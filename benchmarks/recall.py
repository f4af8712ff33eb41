"""How well an agent's search finds the memories that answer a question."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.harness import Figure, agent, fresh_store, load, memory_id, rows

NEEDS_DATA = True


def measure(data: Path) -> Iterator[Figure]:
    found = _top_ten(data / "locomo")
    yield Figure(
        "locomo, recall@10", mean(len(wanted & set(hits)) / len(wanted) for wanted, hits in found), at_least=0.65
    )
    ranks = (
        next((1 / rank for rank, hit in enumerate(hits, start=1) if hit in wanted), 0)
        for wanted, hits in _top_ten(data / "notes")
    )
    yield Figure("notes, MRR", mean(ranks), at_least=0.97)


def _top_ten(folder: Path) -> Iterator[tuple[set[str], list[str]]]:
    memories, questions = rows(folder / "memories.jsonl"), rows(folder / "questions.jsonl")
    for store in dict.fromkeys(each.get("store") for each in memories):
        with fresh_store() as service:
            load(service, [each for each in memories if each.get("store") == store])
            viewer, _ = agent(service, "reader", "global")
            for question in questions:
                if question.get("store") == store:
                    hits = service.reader.search(viewer, {"q": question["prompt"]}).memories
                    yield set(map(memory_id, question["expectedIds"])), [hit.id for hit in hits]
