"""The embedder in use, and how the rest of the product lives with it being down."""

import json
import logging
import time
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from agent_memory.errors import Unavailable
from agent_memory.models.entries import EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.models.openai import OpenAIModel
from agent_memory.store.tables.vectors import Vectors

log = logging.getLogger(__name__)

_SLOW_SECONDS = 1
_REST_SECONDS = 30


class Model(Protocol):
    @property
    def name(self) -> str:
        """Vectors are compared only with vectors of the same name and size."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One vector for each text, whatever the other texts are. Raises `Unavailable`, with no text in it."""

    def close(self) -> None: ...


class _Breaker:
    """A circuit breaker. It opens for a while after a slow failure, so that callers do not each wait for their own."""

    open_until = 0.0

    @property
    def is_open(self) -> bool:
        return time.monotonic() < self.open_until


class Embedder:
    def __init__(self, settings: EmbeddingModel) -> None:
        self._model: Model = OnnxModel(settings) if settings.backend == "onnx" else OpenAIModel(settings)
        self._query_prefix, self._passage_prefix = prefixes = settings.query_prefix, settings.passage_prefix
        self.name = self._model.name + (f" prefixes={json.dumps(prefixes)}" if any(prefixes) else "")
        self.is_down = False
        self._queries, self._passages = _Breaker(), _Breaker()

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
        """The vector for a search. Passages that fail do not keep it from trying, since a query is far less work."""
        try:
            return None if self._queries.is_open else self._embed([self._query_prefix + text], self._queries)[0]
        except Unavailable:
            return None

    def _embed(self, texts: Sequence[str], breaker: _Breaker) -> Vectors:
        started = time.monotonic()
        try:
            vectors = _normalized(self._model.embed(texts), len(texts))
        except Unavailable as error:
            if not self.is_down:
                log.warning("%s Search answers from full text until the embedder is back.", error)
            self.is_down = True
            if time.monotonic() - started > _SLOW_SECONDS:
                breaker.open_until = time.monotonic() + _REST_SECONDS
            raise
        if self.is_down:
            log.warning("The embedder is back.")
        self.is_down = False
        breaker.open_until = self._queries.open_until = 0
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
