"""The embedder in use, and how the rest of the product lives with it being down."""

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
from agent_memory.store.vectors import Vectors

log = logging.getLogger(__name__)

_SLOW_SECONDS = 1
_REST_SECONDS = 30


class Model(Protocol):
    name: str
    """Vectors are compared only with vectors of the same name and size."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One vector for each text, whatever the other texts are. Raises `Unavailable`, with no text in it."""

    def close(self) -> None: ...


class Embedder:
    def __init__(self, settings: EmbeddingModel) -> None:
        self._model: Model = OnnxModel(settings) if settings.backend == "onnx" else OpenAIModel(settings)
        self.name = self._model.name
        self.is_down = False
        self._rest_until = 0.0

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors, or `Unavailable`."""
        started = time.monotonic()
        try:
            vectors = _normalized(self._model.embed(texts), len(texts))
        except Unavailable as error:
            if not self.is_down:
                log.warning("%s Search answers from full text until the embedder is back.", error)
            self.is_down = True
            if time.monotonic() - started > _SLOW_SECONDS:
                self._rest_until = time.monotonic() + _REST_SECONDS
            raise
        if self.is_down:
            log.warning("The embedder is back.")
        self.is_down, self._rest_until = False, 0.0
        return vectors

    def try_embed(self, texts: Sequence[str]) -> Vectors | None:
        """For a caller who is waiting. An embedder that was slow to fail is left alone for a while."""
        try:
            return self.embed(texts) if time.monotonic() >= self._rest_until else None
        except Unavailable:
            return None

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
