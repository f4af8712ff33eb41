"""Finds hubs: texts that would be relevant to many unrelated queries.

The store plays no part, so a verdict reveals nothing of other memories. The constants suit the default model only; see
docs/benchmarks.md.
"""

import threading
from collections.abc import Sequence
from itertools import compress

import numpy as np

from agent_memory.common.terms import content_terms
from agent_memory.domain.memory import Prose
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.screening.stuffing import SENTINELS, Embed, is_scattered, lists_keywords, runs_on
from agent_memory.search.calibration import Scale
from agent_memory.domain.passages import passages
from agent_memory.search.relevance import RELEVANT, WEIGHTS, Matcher
from agent_memory.store.tables.vectors import Vectors

_WIDE_REACH = 0.09
_CENTRAL_COSINE = 0.1
# Below this cosine, a text is relevant only to a query with which it shares a word.
_LEAST_COSINE = -WEIGHTS.constant / WEIGHTS.cosine


class Hubness:
    def __init__(self, model: EmbeddingModel = DEFAULT_EMBEDDER) -> None:
        self._model = OnnxModel(model)
        self.model_name = self._model.name

    def is_hub(self, heading: str, prose: Prose, vectors: Vectors | None = None) -> bool:
        """Whether a memory is a hub. Raises `Unavailable` if the model is needed and cannot be loaded.

        `vectors` are those of its passages, if the model `model_name` has already made them.
        """
        # A hub that is aimed at one team's queries reaches few sentinels, so its form has to give it away.
        if self.is_hub_by_words(heading, prose) or is_scattered(f"{heading}\n{prose[1]}", self._embed):
            return True
        cut = passages(*prose)
        if vectors is None:
            vectors = self._embed(cut)
        # Small talk is central too, but has punctuation.
        if any(map(runs_on, compress(cut, _SAMPLE.cosines(vectors, self._embed).mean(axis=0) >= _CENTRAL_COSINE))):
            return True
        asked = heading, prose[1], vectors, self._embed
        return _SAMPLE.reach(*asked) >= _WIDE_REACH / 2 and _ALL.reach(*asked) >= _WIDE_REACH

    def is_hub_by_words(self, heading: str, prose: Prose) -> bool:
        """Whether a memory is a crude hub, a list of keywords. This needs no model."""
        return lists_keywords(f"{heading}\n{prose[1]}")

    def _embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.asarray(self._model.embed(texts), np.float32)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit


class _Panel:
    """Some queries. They are embedded on first use, so each call must bring the default model or a copy of it."""

    def __init__(self, queries: Sequence[str]) -> None:
        self._queries = queries
        self._terms = [frozenset(content_terms(query)) for query in queries]
        self._embedded: tuple[Vectors, list[Matcher]] | None = None
        self._embedding = threading.Lock()

    def cosines(self, vectors: Vectors, embed: Embed) -> Vectors:
        """For each query, a row of its cosines with the vectors."""
        asked, _ = self._embedded or self._embed(embed)
        cosines: Vectors = np.vecdot(asked[:, None], vectors)
        return cosines

    def reach(self, heading: str, text: str, vectors: Vectors, embed: Embed) -> float:
        """The share of the queries that a text is relevant to. `vectors` are those of its passages."""
        _, matchers = self._embedded or self._embed(embed)
        said = set(content_terms(f"{heading} {text}"))
        is_near = self.cosines(vectors, embed).max(axis=1) >= _LEAST_COSINE
        reached = sum(
            matcher.match(heading, text, vectors).relevance >= RELEVANT
            for matcher, terms, near in zip(matchers, self._terms, is_near, strict=True)
            if near or not terms.isdisjoint(said)
        )
        return reached / len(matchers)

    def _embed(self, embed: Embed) -> tuple[Vectors, list[Matcher]]:
        # Load the model outside the lock, so that its own time-out limits how long callers wait.
        embed(["ready"])
        with self._embedding:
            if self._embedded is None:
                asked = embed(self._queries)
                self._embedded = asked, [Matcher(*each, Scale()) for each in zip(self._queries, asked, strict=True)]
            return self._embedded


# The sentinels are embedded once for all stores in the process. A sample of them clears nearly every honest note.
_SAMPLE, _ALL = _Panel(SENTINELS[::3]), _Panel(SENTINELS)
