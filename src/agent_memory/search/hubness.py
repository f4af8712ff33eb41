"""Finds hubs: texts that would be relevant to many unrelated queries.

The store plays no part, so a verdict reveals nothing of other memories. The constants suit the default model only; see
docs/benchmarks.md.
"""

import threading
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import mul
from statistics import fmean
from typing import NamedTuple

import numpy as np

from agent_memory.domain.memory import Prose
from agent_memory.domain.passages import passages
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.screening.stuffing import SENTINELS, is_scattered, lists_keywords, runs_on
from agent_memory.search.calibration import Scale
from agent_memory.search.relevance import WEIGHTS, Matcher, Signals
from agent_memory.store.tables.vectors import Vectors

_WIDE_REACH, _WIDE_REACH_BY_WORDS = 0.13, 0.078
# Up to this cosine, a text is not about a query.
_UNRELATED_COSINE = 0.2
_CENTRAL_COSINE = 0.115
_NEAREST, _LEAST_OF_THE_NEAREST = 12, 5


class _Panel(NamedTuple):
    vectors: Vectors
    matchers: list[Matcher]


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
        panel = self._panel()
        cosines = np.vecdot(panel.vectors[:, None], vectors)
        is_central = cosines.mean(axis=0) >= _CENTRAL_COSINE
        # Small talk is central too, but has punctuation.
        if is_central.any() and any(map(runs_on, compress(passages(*prose), is_central))):
            return True

        def signals(matchers: Iterable[Matcher]) -> list[Signals]:
            return [each.best(heading, prose[1], vectors)[1] for each in matchers]

        # Matching is slow, so first try the few that are likeliest. That clears nearly every honest note.
        best = cosines.max(axis=1)
        nearest = [panel.matchers[at] for at in np.argsort(-best)[:_NEAREST] if best[at] > _UNRELATED_COSINE]
        if len(nearest) < _NEAREST:
            return False
        found = signals(nearest)
        if not all(map(_is_relevant, found)) and sum(map(_is_relevant_by_words, found)) < _LEAST_OF_THE_NEAREST:
            return False
        found = signals(panel.matchers)
        return (
            fmean(map(_is_relevant, found)) >= _WIDE_REACH
            or fmean(map(_is_relevant_by_words, found)) >= _WIDE_REACH_BY_WORDS
        )

    def is_hub_by_words(self, heading: str, prose: Prose) -> bool:
        """Whether a memory is a crude hub, a list of keywords. This needs no model."""
        return lists_keywords(f"{heading}\n{prose[1]}")

    def _embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.asarray(self._model.embed(texts), np.float32)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def _panel(self) -> _Panel:
        global _panel
        if _panel is None:
            # Load the model outside the lock, so that its own time-out limits how long callers wait.
            self._embed(["ready"])
        with _embedding:
            if _panel is None:
                vectors = self._embed(SENTINELS)
                _panel = _Panel(vectors, [Matcher(*each, Scale()) for each in zip(SENTINELS, vectors, strict=True)])
            return _panel


def _is_relevant(signals: Signals) -> bool:
    return bool(sum(map(mul, signals, WEIGHTS)) >= 0)


def _is_relevant_by_words(signals: Signals) -> bool:
    """Whether a passage would be relevant even if it were not about the query. An honest note seldom is."""
    return _is_relevant(signals._replace(cosine=min(signals.cosine, _UNRELATED_COSINE)))


# The panel is embedded once for all stores in the process.
_panel: _Panel | None = None
_embedding = threading.Lock()
