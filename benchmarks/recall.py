"""Measures how well an agent's search finds the memories that answer a question."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median, quantiles

from agent_memory.contract.recall import BOOTSTRAP, SEARCH
from benchmarks.harness import Figure, Row, fresh_store, load, memory_id, opened, rows

Answered = tuple[Row, Sequence[str]]
"""A question, and the ids of its top ten."""


def measure(data: Path) -> Iterator[Figure]:
    for name, score, targets in (("locomo", recall_at_ten, (0.68, 0.72)), ("notes", reciprocal_rank, (0.971, 0.971))):
        for (setting, (answers, times)), target in zip(_answers(data / name).items(), targets, strict=True):
            yield Figure(f"{name}, {setting}: {score.__doc__}", score(answers), at_least=target)
            yield Figure(f"{name}, {setting}: a search with its embedding, ms", 1000 * median(times))
            yield Figure(f"{name}, {setting}: the same, p95", 1000 * quantiles(times, n=20)[-1])
    yield Figure("notes: a bootstrap with q holds the needed note", _bootstrapped(data / "notes"), at_least=0.95)


def _bootstrapped(folder: Path) -> float:
    [(memories, questions)] = stores(folder)
    with fresh_store() as service:
        load(service, memories)
        # The notes' owner asks, since then the recent ones compete for the budget.
        viewer = service.authenticator.by_token(service.accounts.create_token("loader"))
        given = (service.run(BOOTSTRAP, viewer, fields={"q": each["prompt"]}).memories for each in questions)
        return mean(
            any(memory.id in _wanted(each) for memory in some) for each, some in zip(questions, given, strict=True)
        )


def recall_at_ten(answers: Sequence[Answered]) -> float:
    """recall@10"""
    return mean(len(_wanted(question) & set(hits)) / len(_wanted(question)) for question, hits in answers)


def reciprocal_rank(answers: Sequence[Answered]) -> float:
    """MRR"""
    return mean(
        next((1 / rank for rank, hit in enumerate(hits, start=1) if hit in _wanted(question)), 0)
        for question, hits in answers
    )


def stores(folder: Path) -> Iterator[tuple[list[Row], list[Row]]]:
    """The memories and the questions of each store in a set."""
    both = rows(folder / "memories.jsonl"), rows(folder / "questions.jsonl")
    for store in dict.fromkeys(each.get("store") for each in both[0]):
        memories, questions = ([each for each in some if each.get("store") == store] for some in both)
        yield memories, questions


def _wanted(question: Row) -> set[str]:
    return set(map(memory_id, question["expectedIds"]))


def _answers(folder: Path) -> dict[str, tuple[list[Answered], list[float]]]:
    found: dict[str, tuple[list[Answered], list[float]]] = {"default": ([], []), "rerank": ([], [])}
    for memories, questions in stores(folder):
        with fresh_store() as plain, opened(plain.home, rerank=True) as reranking:
            load(plain, memories)
            # The owner's agent asks, since others' agents do not get what is said of health or family.
            viewer = plain.authenticator.by_token(plain.accounts.create_token("loader"))
            for service, (answers, times) in zip((plain, reranking), found.values(), strict=True):
                for question in questions:
                    started = time.perf_counter()
                    hits = service.run(SEARCH, viewer, fields={"q": question["prompt"]}).memories
                    times.append(time.perf_counter() - started)
                    answers.append((question, [hit.id for hit in hits]))
    return found
