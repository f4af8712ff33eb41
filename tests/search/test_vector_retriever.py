"""The vector retriever, with enough rows for each of its passes."""

import numpy as np
import pytest

from agent_memory.search.fusion import RETRIEVER_DEPTH
from agent_memory.search.vector_retriever import VectorRetriever, VectorScorer

ROWS = 5000


def vectors(count, dimensions, lean=0):
    """In clusters, as texts are. Some models give all of them a part in common."""
    chance = np.random.default_rng(1)
    common, topics = chance.normal(size=dimensions), chance.normal(size=(60, dimensions))
    made = chance.choice(topics, count) + chance.normal(size=(count, dimensions)) + lean * common
    return (made / np.linalg.norm(made, axis=1, keepdims=True)).astype(np.float32)


def scorer(memories, selected):
    dimensions = memories[0].shape[1] if len(memories) else 1
    retriever = VectorRetriever(dimensions, {})
    for slot, passages in enumerate(memories):
        retriever.add(slot, passages)
    return VectorScorer(retriever).following(selected).score


def top_ten(slots, cosines):
    return slots[np.argsort(-cosines)[:10]]


@pytest.mark.parametrize(("dimensions", "lean", "passages"), [(384, 0, 1), (384, 4, 1), (100, 0, 4), (3, 0, 1)])
def test_it_finds_what_an_exact_search_does(dimensions, lean, passages):
    queries, rows = np.split(vectors(40 + ROWS, dimensions, lean), [40])
    memories = rows.reshape(-1, passages, dimensions)
    score, found = scorer(memories, np.ones(len(memories), bool)), 0
    for query in queries:
        exact, (slots, cosines) = (memories @ query).max(axis=1), score(query, 10)
        assert cosines == pytest.approx(exact[slots], abs=0.003)
        found += np.count_nonzero(exact[top_ten(slots, cosines)] >= np.sort(exact)[-10] - 0.0003)
    assert found >= 0.99 * 10 * len(queries)


@pytest.mark.parametrize("readable", [0, 50, 1000, ROWS])
def test_hidden_rows_change_no_score(readable):
    queries, rows = np.split(vectors(10 + 4 * ROWS, 64), [10])
    chosen = np.arange(readable) * 4
    among_others = scorer(rows[:, None], np.isin(np.arange(len(rows)), chosen))
    alone = scorer(rows[chosen, None], np.ones(readable, bool))
    for query in queries:
        (slots, cosines), (expected_slots, expected) = among_others(query, 10), alone(query, 10)
        assert (slots.tolist(), cosines.tolist()) == (chosen[expected_slots].tolist(), expected.tolist())
        assert len(slots) >= min(readable, 10)


def scattered(count):
    made = np.random.default_rng(1).normal(size=(count, 64))
    return (made / np.linalg.norm(made, axis=1, keepdims=True)).astype(np.float32)


def test_signs_that_tell_too_little_are_not_trusted():
    queries, rows = np.split(scattered(40 + 25_000), [40])
    score = scorer(rows[:, None], np.ones(len(rows), bool))
    found = [np.isin(top_ten(*score(query, RETRIEVER_DEPTH)), np.argsort(rows @ query)[-10:]) for query in queries]
    assert np.mean(found) >= 0.99


def test_copies_that_fill_the_shortlist_crowd_out_no_other_memory():
    query, *others = rows = scattered(ROWS)
    memories = [*rows[1:, None], *[np.tile(query + others[0], (110, 1))] * 4]
    slots, _ = scorer(memories, np.ones(len(memories), bool))(query, 10)
    assert set(np.argsort(others @ query)[-6:]) <= set(slots)
