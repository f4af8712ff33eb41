"""Measures search time at 100,000 memories, and the time that gating adds."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from agent_memory.access.principals import Kind
from agent_memory.contract.recall import SEARCH, Query
from agent_memory.contract.write import PUT
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from benchmarks.harness import Figure, add_secrets, agent, corpus, filled, made_up, median_ms

_MEMORIES, _QUERIES = 100_000, 200


def measure(data: Path | None) -> Iterator[Figure]:
    sentences, questions = corpus(data)
    questions = random.Random(1).choices(questions, k=_QUERIES)
    with filled(sentences, _MEMORIES) as service:
        _, vectors = made_up(service, sentences, _MEMORIES)
        embedded = [service.core.embed_query(question) for question in questions]
        for name, label, target in (("all", "team:*", 1.5), ("1%", "team:0", 0.4)):
            viewer, _ = agent(service, f"reader-{name}", label)

            def search(at: int, viewer=viewer) -> None:
                assert len(service.reader.answer(viewer, Query(q=questions[at]), embedded[at]).memories) == 10

            searching, scanning = median_ms(search, lambda at: np.argpartition(vectors @ embedded[at], -10))
            yield Figure(f"{name} readable: gated hybrid search, ms", searching)
            yield Figure(f"{name} readable: float32 scan, ms", scanning)
            yield Figure(f"{name} readable: search / scan", searching / scanning, at_most=target)
            yield from _after_writes(name, service, viewer, search, sentences)
        _, token = agent(service, "client", "team:*")
        yield from _gating(service, token, questions)


def _after_writes(
    name: str, service: Service, viewer: Viewer, search: Callable[[int], None], sentences: Sequence[str]
) -> Iterator[Figure]:
    """Time each question just after a write that the searcher may read, and at another time just after a search."""
    after_a_write, after_a_search = [], []
    for at in range(_QUERIES):
        service.run(PUT, viewer, None, {"title": f"Note {name}", "content": sentences[at], "scopes": ["team:0"]})
        for times, question in ((after_a_write, at), (after_a_search, (at + _QUERIES // 2) % _QUERIES)):
            started = time.perf_counter()
            search(question)
            times.append(1000 * (time.perf_counter() - started))
    yield Figure(f"{name} readable: a search just after a write, ms", median(after_a_write))
    yield Figure(
        f"{name} readable: that / one after none", median(after_a_write) / median(after_a_search), at_most=1.15
    )


def _gating(service: Service, agent_token: str, questions: Sequence[str]) -> Iterator[Figure]:
    """Time the same searches by a person and by their agent. The agent's time includes writing the audit log."""
    add_secrets(service, questions)
    spent = dict.fromkeys([service.accounts.create_token("client", Kind.PERSON), agent_token], 0.0)
    service.audit.flush()
    for at in range(5 * _QUERIES):
        for token in sorted(spent, reverse=bool(at % 2)):
            # The two ask a question far apart in time, since the embedder caches its last texts.
            question = questions[(at + (token == agent_token) * _QUERIES // 2) % _QUERIES]
            started = time.perf_counter()
            service.run(SEARCH, service.authenticator.by_token(token), fields={"q": question})
            # Write the audit log as often as a busy server's worker would.
            if token == agent_token and at % 25 == 24:
                service.audit.flush()
            spent[token] += (time.perf_counter() - started) * bool(at)
    ungated, gated = (1000 * seconds / (5 * _QUERIES - 1) for seconds in spent.values())
    yield Figure("a person's whole search, ms", ungated)
    yield Figure("their agent's, with the log, ms", gated)
    yield Figure("share that gating adds", gated / ungated - 1, at_most=0.1)
