"""Embeds texts with the configured model, and lets searches and writes go on while it is down."""

import json
import logging
import time
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from agent_memory.common.breaker import CircuitBreaker
from agent_memory.errors import Unavailable
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.models.openai import OpenAIModel
from agent_memory.search.calibration import PAIRS, Scale, scale_of
from agent_memory.store.tables.vectors import Vectors

log = logging.getLogger(__name__)

_SLOW_SECONDS = 1
_COOLDOWN_SECONDS = 30


class Model(Protocol):
    @property
    def name(self) -> str:
        """The model's name. Only vectors of the same name and size are compared."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One vector for each text, independent of the other texts. Raises `Unavailable`, which quotes no text."""

    def close(self) -> None: ...


class Embedder:
    def __init__(self, settings: EmbeddingModel) -> None:
        self._model: Model = OnnxModel(settings) if settings.backend == "onnx" else OpenAIModel(settings)
        self._query_prefix, self._passage_prefix = prefixes = settings.query_prefix, settings.passage_prefix
        self.name = self._model.name + (f" prefixes={json.dumps(prefixes)}" if any(prefixes) else "")
        self.is_down = False
        self.scale = Scale()
        """Maps this model's cosines to the default model's. The first query measures it."""
        self._knows_scale = settings == DEFAULT_EMBEDDER
        self._queries, self._passages = CircuitBreaker(), CircuitBreaker()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors for passages, or `Unavailable`."""
        return self._embed([self._passage_prefix + text for text in texts], self._passages)

    def try_embed(self, texts: Sequence[str]) -> Vectors | None:
        """The vectors for a write, which goes ahead without them if the embedder fails."""
        try:
            return None if self._passages.is_open else self.embed(texts)
        except Unavailable:
            return None

    def try_embed_query(self, text: str) -> Vectors | None:
        """The vector for a query, or `None` if the embedder fails. A query is small, so it has a breaker of its own."""
        if self._queries.is_open:
            return None
        asked = [self._query_prefix + text]
        if not self._knows_scale:
            asked += [self._query_prefix + each for each in PAIRS]
            asked += [self._passage_prefix + each for each in PAIRS.values()]
        try:
            vectors = self._embed(asked, self._queries)
        except Unavailable:
            return None
        if len(vectors) > 1:
            self.scale, self._knows_scale = scale_of(*np.split(vectors[1:], 2)), True
        vector: Vectors = vectors[0]
        return vector

    def _embed(self, texts: Sequence[str], breaker: CircuitBreaker) -> Vectors:
        started = time.monotonic()
        try:
            vectors = _normalized(self._model.embed(texts), len(texts))
        except Unavailable as error:
            if not self.is_down:
                log.warning("%s Search answers from full text until the embedder is back.", error)
            self.is_down = True
            if time.monotonic() - started > _SLOW_SECONDS:
                breaker.open_for(_COOLDOWN_SECONDS)
            raise
        if self.is_down:
            log.warning("The embedder is back.")
        self.is_down = False
        breaker.close()
        self._queries.close()
        return vectors

    def close(self) -> None:
        self._model.close()


def _normalized(answer: ArrayLike, count: int) -> Vectors:
    try:
        with np.errstate(all="raise", under="ignore"):
            vectors = np.asarray(answer, np.float32)
            unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        if unit.ndim == 2 and len(unit) == count and unit.size and np.isfinite(unit).all():
            return unit
    except (ValueError, TypeError, ArithmeticError):
        pass
    raise Unavailable("The embedder did not return one usable vector for each text.")
