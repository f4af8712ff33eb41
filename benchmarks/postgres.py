"""Measures search on PostgreSQL at 100,000 memories: what it finds, its time beside bare SQL, and a node's memory."""

import os
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import httpx2
import numpy as np
import psycopg

from agent_memory.contract.recall import Query
from agent_memory.domain.indexing import terms_asked
from agent_memory.search.fusion import RETRIEVER_DEPTH
from agent_memory.search.text_retriever import K1, B
from agent_memory.service import Service
from agent_memory.service.recall.selection import selection_for
from agent_memory.store import schema
from agent_memory.store.tables import search_index
from benchmarks.harness import Figure, agent, corpus, filled, fresh_store, made_up, median_ms, peak_megabytes, serving
from tests.support.postgres import Postgres

_FEW, _MANY, _QUERIES = 10_000, 100_000, 200


def measure(data: Path | None) -> Iterator[Figure]:
    if not os.environ.get("POSTGRES_BIN"):
        print("  (left out, since it needs POSTGRES_BIN: the folder of PostgreSQL's programs, with pgvector)")
        return
    sentences, questions = corpus(data)
    questions = random.Random(1).choices(questions, k=_QUERIES)
    with Postgres("-c shared_buffers=1GB -c max_wal_size=4GB") as server:
        peaks = []
        for count in (_FEW, _MANY):
            url = server.database()
            with (
                filled(sentences, count) as source,
                patch.dict(os.environ, AGENT_MEMORY_DATABASE_URL=url),
                fresh_store() as service,
                psycopg.connect(url, autocommit=True, prepare_threshold=None, options="-c jit=off") as bare,
            ):
                _copy(source, service)
                bare.execute("VACUUM ANALYZE")
                peaks.append(_node_memory(service, questions))
                yield Figure(f"a node's peak memory with {count:,} memories, MB", peaks[-1])
                if count == _MANY:
                    yield Figure("the larger / the smaller", peaks[1] / peaks[0], at_most=1.05)
                    [size] = bare.execute("SELECT pg_database_size(current_database())").fetchone()
                    yield Figure("the database, MB", size / 1e6)
                    _, vectors = made_up(service, sentences, count)
                    for teams in (1, 10, 100):
                        yield from _searches(service, bare, vectors, questions, teams)


def _copy(source: Service, target: Service) -> None:
    """Copy a store into PostgreSQL table by table, indexing each batch as a write would."""
    with source.core.database.read() as old:
        for table in (schema.access_keys, schema.memories, schema.changes, schema.vectors):
            for rows in old.connection.execute(table.select()).mappings().partitions(1000):
                with target.core.database.write() as tx:
                    tx.connection.execute(table.insert(), rows)
                    tx.memories.touched.update(row["memory_id"] for row in rows if table is schema.vectors)


def _searches(
    service: Service, bare: psycopg.Connection, vectors: np.ndarray, questions: list[str], teams: int
) -> Iterator[Figure]:
    core, viewer = service.core, agent(service, f"reader-{teams}", *(f"team:{each}" for each in range(teams)))[0]
    embedded = [core.embed_query(each) for each in questions]
    with core.database.read() as tx:
        selection = selection_for(core, viewer, tx, Query())
    by_text = [search_index.by_text(terms_asked(each), selection, RETRIEVER_DEPTH, K1, B) for each in questions]
    by_vector = [search_index.by_vector(core.embedder.name, each, selection, RETRIEVER_DEPTH) for each in embedded]

    readable = np.flatnonzero(np.arange(len(vectors)) % 100 < teams)
    cosines = vectors[readable] @ np.array(embedded).T
    exact = readable[np.argpartition(cosines, -10, axis=0)[-10:].T] + 1
    found = ({number for number, _ in bare.execute(*each).fetchall()[:10]} for each in by_vector)
    share = mean(len(ours & set(best.tolist())) / 10 for ours, best in zip(found, exact, strict=True))
    yield Figure(f"{teams}% readable: share of the exact top ten", share, at_least=0.95)

    whole, text, vector = median_ms(
        lambda at: service.reader.answer(viewer, Query(q=questions[at]), embedded[at]),
        lambda at: bare.execute(*by_text[at]).fetchall(),
        lambda at: bare.execute(*by_vector[at]).fetchall(),
    )
    yield Figure(f"{teams}% readable: gated hybrid search, ms", whole)
    yield Figure(f"{teams}% readable: bare text query, ms", text)
    yield Figure(f"{teams}% readable: bare vector query, ms", vector)
    yield Figure(f"{teams}% readable: search / the slower", whole / max(text, vector), at_most=3)


def _node_memory(service: Service, questions: list[str]) -> float:
    headers = {"Authorization": f"Bearer {agent(service, 'client', 'team:*')[1]}"}
    with (
        serving(service.home) as (url, pid),
        httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client,
    ):
        for question in questions:
            client.get("/Memory", params={"q": question}).raise_for_status()
        return peak_megabytes(pid)
