"""Compares this product with mem0, Chroma and LanceDB, on the same texts and vectors."""

import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.harness import Figure, Row, add_secrets, corpus, filled, made_up
from benchmarks.racing import CASES, in_pairs, install_peers, race, save

_MEMORIES = 100_000
_OURS = "agent-memory"
_PEERS = {"Chroma": "chroma", "mem0": "mem0", "LanceDB": "lance", "LanceDB, IVF_SQ": "lance:indexed"}
_HYBRID = ("LanceDB", "LanceDB, IVF_SQ")


def measure(data: Path | None) -> Iterator[Figure]:
    install_peers()
    sentences, questions = corpus(data)
    chance = random.Random(1)
    questions = chance.choices(questions, k=CASES)
    writes = [" ".join(chance.sample(sentences, 2)) for _ in range(CASES)]
    with filled(sentences, _MEMORIES) as service, tempfile.TemporaryDirectory() as scratch:
        inputs, embedder = Path(scratch), service.core.embedder
        texts, vectors = made_up(service, sentences, _MEMORIES)
        save(inputs, "memories", texts, vectors)
        save(inputs, "writes", writes, embedder.embed(writes))
        save(inputs, "questions", questions, asked := embedder.embed(questions))
        add_secrets(service, questions)
        service.core.index.keep_up()
        in_pairs(_PEERS.values(), "fill", inputs)
        raced = race({_OURS: service.home, **_PEERS}, inputs)
        yield from _figures(raced, asked @ vectors.T)


def _figures(raced: dict[str, Row], cosines: np.ndarray) -> Iterator[Figure]:
    p50 = {}
    for task in ("1%", "all", "write"):
        title = task if task == "write" else f"search, {task} readable"
        for name, found in raced.items():
            p50[task, name], p95 = np.percentile(found[task]["ms"], [50, 95])
            yield Figure(f"{title}: {name}, p50 ms", p50[task, name])
            yield Figure(f"{title}: {name}, p95 ms", p95)
            if task != "write":
                step, answers = 100 if task == "1%" else 1, found[task]["answers"]
                nearest = found[task]["nearest"] or answers
                assert all(len({row for row in rows if row % step == 0}) == len(rows) > 0 for rows in answers + nearest)
                share = _share_of_exact(nearest, cosines, step)
                yield Figure(f"{title}: {name}, vector recall", share, at_least=0.99 if name == _OURS else None)
    for task, peers, target in (("1%", _PEERS, 6), ("all", _HYBRID, 2), ("write", _PEERS, 1)):
        lead = min(p50[task, peer] for peer in peers) / p50[task, _OURS]
        yield Figure(f"{task}: best peer's time / ours", lead, at_least=target)
    least = min(raced[peer]["megabytes"] for peer in _PEERS)
    for name, found in raced.items():
        yield Figure(f"resident memory: {name}, MB", found["megabytes"], at_most=least if name == _OURS else None)


def _share_of_exact(answers: Sequence[Sequence[int]], cosines: np.ndarray, step: int) -> float:
    """The share of each query's ten nearest readable vectors that a store found. A tie with the tenth counts."""
    return mean(
        int((exact[rows] >= np.partition(exact[::step], -10)[-10] - 1e-6).sum()) / 10
        for rows, exact in zip(answers, cosines, strict=False)
    )
