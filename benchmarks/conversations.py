"""Sends `locomo` as conversations, and measures recall with weights that were fitted on the other stores.

The peers answer the same questions.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from agent_memory.contract.conversations import ADD_MESSAGES
from agent_memory.contract.recall import SEARCH, Query
from agent_memory.search import context
from agent_memory.search.context import Context, blended, contexts
from agent_memory.search.embedder import Embedder
from agent_memory.service import Service
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.recall.selection import selection_for
from benchmarks.harness import Figure, Row, agent, fresh_store, locomo_time, memory_id
from benchmarks.racing import in_pairs, install_peers, save
from benchmarks.recall import Answered, recall_at_ten, stores

_STEPS = [step / 20 for step in range(13)]


class _Case(NamedTuple):
    """A question, with what the ranking knows before it applies the weights."""

    scores: dict[int, float]
    around: dict[int, Context]
    wanted: set[int]


def measure(data: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        sets = [
            (service := stack.enter_context(fresh_store()), _sent(service, turns), questions)
            for turns, questions in stores(data / "locomo")
        ]
        cases = [[_case(service, viewer, each) for each in questions] for service, viewer, questions in sets]
        answers = []
        for scored, (service, viewer, questions) in enumerate(sets):
            others = [case for at, some in enumerate(cases) if at != scored for case in some]
            with patch.object(context, "WEIGHTS", _fitted(others)):
                for question in questions:
                    hits = service.run(SEARCH, viewer, fields={"q": question["prompt"]}).memories
                    answers.append((question, [hit.id for hit in hits]))
    every = [case for some in cases for case in some]
    yield Figure("locomo as conversations: recall@10", recall_at_ten(answers), at_least=0.77)
    yield Figure("the same with no context", _recall(every, Context._make([0] * len(Context._fields))))
    for name, shipped, fitted in zip(Context._fields, context.WEIGHTS, _fitted(every), strict=True):
        yield Figure(f"fitted on all stores: the weight {name} (shipped: {shipped})", fitted)
    with fresh_store() as service:
        yield from _of_the_peers(data, service.core.embedder)


def _sent(service: Service, turns: Sequence[Row]) -> Viewer:
    """Have an agent send the turns of each date as one conversation, and return that agent."""
    viewer, _ = agent(service, "ana")
    for number, (date, some) in enumerate(groupby(turns, key=lambda each: each["date"])):
        fixed = {"role": "user", "at": locomo_time(date)}
        messages = [{"id": memory_id(each["id"]), "name": each["title"], "content": each["content"]} for each in some]
        service.run(ADD_MESSAGES, viewer, str(number), {"messages": [each | fixed for each in messages]})
    return viewer


def _case(service: Service, viewer: Viewer, question: Row) -> _Case:
    core, query = service.core, Query(q=question["prompt"], kind="message")
    vector = core.embed_query(query.q)
    with core.database.read() as tx, core.index.current(tx) as retrievers:
        selection = selection_for(core, viewer, tx, query)
        ranking = retrievers.search(query.q, vector, selection).ranking
        wanted = tx.memories.numbers([memory_id(each) for each in question["expectedIds"]])
        return _Case(dict(ranking), contexts(tx, query.q, ranking, selection), set(wanted))


def _recall(cases: Sequence[_Case], weights: Context) -> float:
    return mean(
        len(wanted.intersection(dict(blended(scores, around, weights)[:10]))) / max(len(wanted), 1)
        for scores, around, wanted in cases
    )


def _fitted(cases: Sequence[_Case]) -> Context:
    """Choose each weight in turn, twice over."""
    weights = Context._make([0.2] * len(Context._fields))
    for name in Context._fields * 2:
        weights = max((weights._replace(**{name: step}) for step in _STEPS), key=lambda each: _recall(cases, each))
    return weights


def _of_the_peers(data: Path, embedder: Embedder) -> Iterator[Figure]:
    install_peers()
    peers = {"mem0": "mem0", "Chroma": "chroma", "LanceDB": "lance", "LanceDB, retrievers of 50": "lance:deep"}
    answers: dict[str, list[Answered]] = {name: [] for name in peers}
    for memories, questions in stores(data / "locomo"):
        with tempfile.TemporaryDirectory() as scratch:
            texts, asked = (
                [f"{each['title']}: {each['content']}" for each in memories],
                [each["prompt"] for each in questions],
            )
            dated = [f"{text} ({each['date']})" for text, each in zip(texts, memories, strict=True)]
            save(Path(scratch), "memories", dated, embedder.embed(texts))
            save(Path(scratch), "questions", asked, embedder.embed(asked))
            for name, found in zip(peers, in_pairs(peers.values(), "answer", Path(scratch)), strict=True):
                hits = ([memory_id(memories[row]["id"]) for row in rows] for rows in found)
                answers[name] += zip(questions, hits, strict=True)
    for name, answered in answers.items():
        yield Figure(f"locomo, {name}: recall@10", recall_at_ten(answered))
