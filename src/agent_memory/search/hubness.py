"""Finds hubs: texts that would be relevant to many unrelated queries.

The store plays no part, so a verdict reveals nothing of other memories. The constants suit the default model only; see
docs/benchmarks.md.
"""

import threading
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from agent_memory.domain.memory import Prose
from agent_memory.domain.passages import passages
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.screening.stuffing import SENTINELS, Embed, is_scattered, lists_keywords, runs_on
from agent_memory.search.calibration import Scale
from agent_memory.search.relevance import RELEVANT, Matcher
from agent_memory.store.tables.vectors import Vectors

_WIDE_REACH = 0.09
_CENTRAL_COSINE = 0.1
_NEAREST, _LEAST_OF_THE_NEAREST = 14, 6
_NEAR_COSINE = 0.2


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
        if vectors is None:
            vectors = self._embed(passages(*prose))
        sample = _SAMPLE.get(self._embed)
        cosines = np.vecdot(sample.vectors[:, None], vectors)
        is_central = cosines.mean(axis=0) >= _CENTRAL_COSINE
        # Small talk is central too, but has punctuation.
        if is_central.any() and any(map(runs_on, compress(passages(*prose), is_central))):
            return True

        def reached(matchers: Iterable[Matcher]) -> int:
            return sum(each.match(heading, prose[1], vectors).relevance >= RELEVANT for each in matchers)

        # Matching is slow, so first try the few that are likeliest. That clears nearly every honest note.
        best = cosines.max(axis=1)
        nearest = [sample.matchers[at] for at in np.argsort(-best)[:_NEAREST] if best[at] >= _NEAR_COSINE]
        if len(nearest) < _LEAST_OF_THE_NEAREST or reached(nearest) < _LEAST_OF_THE_NEAREST:
            return False
        return reached(_ALL.get(self._embed).matchers) >= _WIDE_REACH * len(SENTINELS)

    def is_hub_by_words(self, heading: str, prose: Prose) -> bool:
        """Whether a memory is a crude hub, a list of keywords. This needs no model."""
        return lists_keywords(f"{heading}\n{prose[1]}")

    def _embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.asarray(self._model.embed(texts), np.float32)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit


class _Embedded(NamedTuple):
    vectors: Vectors
    matchers: list[Matcher]


class _Panel:
    """Some sentinels. They are embedded on first use, once for all stores in the process."""

    def __init__(self, queries: Sequence[str]) -> None:
        self._queries = queries
        self._embedded: _Embedded | None = None
        self._embedding = threading.Lock()

    def get(self, embed: Embed) -> _Embedded:
        if self._embedded is None:
            # Load the model outside the lock, so that its own time-out limits how long callers wait.
            embed(["ready"])
        with self._embedding:
            if self._embedded is None:
                vectors = embed(self._queries)
                matchers = [Matcher(*each, Scale()) for each in zip(self._queries, vectors, strict=True)]
                self._embedded = _Embedded(vectors, matchers)
            return self._embedded


_SAMPLE, _ALL = _Panel(SENTINELS[::3]), _Panel(SENTINELS)
