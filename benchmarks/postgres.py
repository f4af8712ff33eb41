"""Measures PostgreSQL at 100,000 memories: a search beside SQLite's, a node's start and memory, and distant writes."""

import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import httpx2
import numpy as np
import psycopg

from agent_memory.contract.recall import Query
from agent_memory.contract.write import PUT
from agent_memory.domain.passages import passages
from agent_memory.search.fusion import RETRIEVER_DEPTH
from agent_memory.service import Service
from agent_memory.service.recall.selection import selection_for
from agent_memory.store import schema
from benchmarks.distance import Distant, at_a_distance
from benchmarks.harness import Figure, agent, corpus, filled, fresh_store, made_up, median_ms, peak_megabytes, serving
from tests.support.postgres import Postgres

SERVER_SETTINGS = "-c shared_buffers=1GB -c max_wal_size=4GB"
_MEMORIES, _QUERIES, _WRITES = 100_000, 200, 50
_ROUND_TRIP_MS, _NODES, _WRITERS, _WRITES_EACH = 2, 3, 12, 25


def measure(data: Path | None) -> Iterator[Figure]:
    if not os.environ.get("POSTGRES_BIN"):
        print("  (left out, since it needs POSTGRES_BIN: the folder of PostgreSQL's programs)")
        return
    sentences, questions = corpus(data)
    questions = random.Random(1).choices(questions, k=_QUERIES)
    with Postgres(SERVER_SETTINGS) as server, filled(sentences, _MEMORIES) as on_sqlite:
        url = copied(on_sqlite, server)
        with node(url) as service, psycopg.connect(url) as bare:
            yield Figure("a node builds its index and saves the snapshot, s", _seconds(service.core.index.keep_up))
            [size] = bare.execute("SELECT pg_database_size(current_database())").fetchone()
            yield Figure("the database, MB", size / 1e6)
        with node(url) as service:
            yield Figure("a node loads its index from the snapshot, s", _seconds(service.core.index.keep_up))
            yield Figure("a node's peak memory, MB", _node_memory(service, questions))
            _, vectors = made_up(service, sentences, _MEMORIES)
            for teams in (1, 10, 100):
                yield from _searches(service, on_sqlite, vectors, questions, teams)
        with at_a_distance(url, _ROUND_TRIP_MS) as distant, node(distant.url) as service:
            yield from _single_writes(service, distant, sentences)
            yield from _racing_writes(service, sentences)


@contextmanager
def node(url: str) -> Iterator[Service]:
    with patch.dict(os.environ, AGENT_MEMORY_DATABASE_URL=url), fresh_store() as service:
        yield service


def _seconds(task: Callable[[], object]) -> float:
    started = time.perf_counter()
    task()
    return time.perf_counter() - started


def copied(source: Service, server: Postgres) -> str:
    """The URL of a new database with the memories of a store on SQLite, and none of its accounts."""
    url = server.database()
    # The node opens the store while it is empty, since a first start classes every memory that it finds.
    with node(url), source.core.database.read() as old, psycopg.connect(url, autocommit=True) as new:
        for table in (schema.subjects, schema.access_keys, schema.memories, schema.changes, schema.vectors):
            with new.cursor().copy(f"COPY {table.name} ({', '.join(table.c.keys())}) FROM STDIN") as copy:
                for row in old.connection.execute(table.select()):
                    copy.write_row(row)
        new.execute("SELECT setval('memories_number_seq', max(number)) FROM memories")
        new.execute("VACUUM ANALYZE")
    return url


def _searches(
    service: Service, on_sqlite: Service, vectors: np.ndarray, questions: list[str], teams: int
) -> Iterator[Figure]:
    core, labels = service.core, [f"team:{each}" for each in range(teams)]
    viewer, sqlites_viewer = (agent(each, f"reader-{teams}", *labels)[0] for each in (service, on_sqlite))
    embedded = [core.embed_query(each) for each in questions]

    readable = np.flatnonzero(np.arange(len(vectors)) % 100 < teams)
    cosines = vectors[readable] @ np.array(embedded).T
    exact = readable[np.argpartition(cosines, -10, axis=0)[-10:].T] + 1
    with core.database.read() as tx, core.index.current(tx) as retrievers:
        selection = selection_for(core, viewer, tx, Query())
        found = [dict(retrievers.by_vector(each, selection, RETRIEVER_DEPTH, None)[:10]) for each in embedded]
    share = mean(len(ours.keys() & best.tolist()) / 10 for ours, best in zip(found, exact, strict=True))
    yield Figure(f"{teams}% readable: share of the exact top ten", share, at_least=0.95)

    here, there = median_ms(
        lambda at: service.reader.answer(viewer, Query(q=questions[at]), embedded[at]),
        lambda at: on_sqlite.reader.answer(sqlites_viewer, Query(q=questions[at]), embedded[at]),
    )
    yield Figure(f"{teams}% readable: gated hybrid search, ms", here)
    yield Figure(f"{teams}% readable: the same on SQLite, ms", there)
    yield Figure(f"{teams}% readable: PostgreSQL / SQLite", here / there, at_most=6 if teams == 100 else None)


def _node_memory(service: Service, questions: list[str]) -> float:
    headers = {"Authorization": f"Bearer {agent(service, 'client', 'team:*')[1]}"}
    with (
        serving(service.home) as (url, pid),
        httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client,
    ):
        for question in questions:
            client.get("/Memory", params={"q": question}).raise_for_status()
        return peak_megabytes(pid)


def _single_writes(service: Service, distant: Distant, sentences: list[str]) -> Iterator[Figure]:
    """A write's time has the check of its token, and not its embedding, which would flatter the share."""
    token, written = agent(service, "writer", "team:0")[1], []
    texts = iter(random.Random(2).sample(sorted(set(sentences)), 2 * _WRITES))

    def create(text: str) -> None:
        fields = {"title": "Note", "content": text, "scopes": ["team:0"]}
        written.append(service.run(PUT, service.authenticator.by_token(token), None, fields))

    def revise(text: str) -> None:
        service.run(PUT, service.authenticator.by_token(token), written.pop().id, {"content": text}, [1])

    create("The first write loads the index and the models.")
    for name, write in (("a new note", create), ("a revision", revise)):
        whole, before = 0.0, distant.locked_seconds.value
        for _, text in zip(range(_WRITES), texts, strict=False):
            service.core.embedder.embed(passages("Note", text))
            whole += _seconds(lambda write=write, text=text: write(text))
        locked = distant.locked_seconds.value - before
        yield Figure(f"{_ROUND_TRIP_MS} ms away, {name}: the write, ms", 1000 * whole / _WRITES)
        yield Figure(f"{_ROUND_TRIP_MS} ms away, {name}: under the lock, ms", 1000 * locked / _WRITES)
        yield Figure(f"{_ROUND_TRIP_MS} ms away, {name}: the serial share", locked / whole, at_most=0.2)


def _racing_writes(service: Service, sentences: list[str]) -> Iterator[Figure]:
    """On a small machine, its processors bound this rate before the lock does."""
    tokens = [agent(service, f"writer-{each}", "team:0")[1] for each in range(_WRITERS)]
    texts = [each for each in sentences if len(each) < 200]
    with ExitStack() as stack:
        urls = [stack.enter_context(serving(service.home))[0] for _ in range(_NODES)]
        client = stack.enter_context(httpx2.Client(timeout=120, trust_env=False))
        pool = stack.enter_context(ThreadPoolExecutor(_WRITERS))

        def write(writer: int, numbers: range) -> None:
            headers = {"Authorization": f"Bearer {tokens[writer]}"}
            for at in numbers:
                fields = {"title": f"Note {at}", "content": texts[(at * _WRITERS + writer) % len(texts)]}
                url = f"{urls[writer % _NODES]}/Memory"
                client.post(url, json=fields | {"scopes": ["team:0"]}, headers=headers).raise_for_status()

        def write_all(numbers: range) -> float:
            return _seconds(lambda: list(pool.map(write, range(_WRITERS), [numbers] * _WRITERS)))

        write_all(range(2))
        rate = _WRITERS * _WRITES_EACH / write_all(range(2, 2 + _WRITES_EACH))
        yield Figure(f"{_ROUND_TRIP_MS} ms away: writes a second over {_NODES} nodes, with embedding", rate)
