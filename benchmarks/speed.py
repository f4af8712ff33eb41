"""Search time at 100,000 memories, and what gating adds."""

import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from agent_memory.access.principals import Kind
from agent_memory.memories.inputs import Query
from agent_memory.memories.record import Memory, Stamp
from agent_memory.service import Service
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.decision import Sensitivity
from benchmarks.harness import Figure, agent, corpus, filled, made_up, median_ms, memory_id

_MEMORIES, _QUERIES, _SECRETS = 100_000, 200, 700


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
        _, token = agent(service, "client", "team:*")
        yield from _gating(service, token, questions)


def _gating(service: Service, agent_token: str, questions: Sequence[str]) -> Iterator[Figure]:
    """The same searches by a person and by their agent, whose time includes writing the log."""
    author = Stamp("client", "import", 0)
    secret = Classification(Sensitivity.SENSITIVE)
    with service.core.changing() as change:
        for number in range(_SECRETS):
            guidance = {"guidance": "Keep it brief.", "guidance_approved": True} if number % 10 == 0 else {}
            words = (f"Secret {number}", questions[number % _QUERIES])
            memory = Memory(
                memory_id(words[0]), "client", *words, ("team:0",), author, 0, classification=secret, **guidance
            )
            change.save(memory)
            service.core.keep_vectors(change.tx, memory, service.core.embed_ahead([memory]), is_new=True)

    spent = dict.fromkeys([service.accounts.create_token("client", Kind.PERSON), agent_token], 0.0)
    service.log.flush()
    for at in range(5 * _QUERIES):
        for token in sorted(spent, reverse=bool(at % 2)):
            # Far apart, since the model remembers its last texts.
            question = questions[(at + (token == agent_token) * _QUERIES // 2) % _QUERIES]
            started = time.perf_counter()
            service.reader.search(service.authenticator.by_token(token), {"q": question})
            # As often as a busy server's worker would.
            if token == agent_token and at % 25 == 24:
                service.log.flush()
            spent[token] += (time.perf_counter() - started) * bool(at)
    ungated, gated = (1000 * seconds / (5 * _QUERIES - 1) for seconds in spent.values())
    yield Figure("a person's whole search, ms", ungated)
    yield Figure("their agent's, with the log, ms", gated)
    yield Figure("share that gating adds", gated / ungated - 1, at_most=0.1)
