"""The in-process index keeps a selection across writes. It must answer as an index that has just been built."""

import random

import numpy as np
import pytest

from agent_memory.domain.filters import Below, Selection, Tagged, unexpired
from agent_memory.domain.memory import Memory, Stamp, Status
from agent_memory.search.in_process import InProcessRetrievers
from agent_memory.store.tables.vectors import Entry

WORDS = ["walrus", "release", "friday", "upload", "staging", "invoice"]


def unit(chance, rows):
    made = np.random.default_rng(chance.randrange(1 << 30)).normal(size=(rows, 70)).astype(np.float32)
    return made / np.linalg.norm(made, axis=1, keepdims=True)


def entries(chance, number):
    memory = Memory(
        f"memory-{number}",
        "ana",
        "Note",
        " ".join(chance.choices(WORDS, k=chance.randint(1, 6))),
        ("global",),
        Stamp("ana", "token", chance.randrange(100)),
        0,
        tags=("odd",) * chance.randrange(2),
        status=chance.choice([Status.ACTIVE] * 4 + [Status.SUPERSEDED]),
        valid_until=chance.choice([None, None, chance.randrange(100)]),
    )
    return [
        Entry(number, chance.randint(1, 4), memory, unit(chance, chance.randint(1, 2)), is_a_part)
        for is_a_part in [False, True][: chance.choice([1, 1, 2])]
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_selection_that_was_searched_before_a_write_answers_as_a_new_one(seed):
    chance, index, count, now = random.Random(seed), InProcessRetrievers({}), 0, 50
    for _ in range(120):
        for _ in range(chance.choice([0, 1, 1, 1, 8])):
            count += (is_new := not count or chance.random() < 0.9)
            for entry in entries(chance, count if is_new else chance.randint(1, count)):
                index.put(entry)
        now += chance.randint(-2, 2)
        selection = chance.choice(
            [
                Selection((1, 2, 3), conditions=(unexpired(now),)),
                Selection((2,), frozenset(Status), (Tagged("odd"), Below("created_at", 70))),
                Selection((4, 9), also=(3, 40, 90)),
            ]
        )
        query, [vector] = chance.choice(WORDS), unit(chance, 1)
        anew = InProcessRetrievers(index.packed())
        assert index.search(query, vector, selection) == anew.search(query, vector, selection)
    assert index.retired
