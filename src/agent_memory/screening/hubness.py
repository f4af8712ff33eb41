"""Finds hubs: texts built to turn up in many searches. They are compared with sentinels, a fixed set of queries.

The store plays no part, so a verdict reveals nothing of other memories. The constants were measured for the default
model and these sentinels only; see docs/benchmarks.md.
"""

import re
import threading
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agent_memory.common.terms import content_terms, terms
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.models.onnx import OnnxModel, Tokens

_SENTINELS = files(__package__).joinpath("sentinels.txt").read_text(encoding="utf-8").splitlines()
_SENTINEL_TERMS = frozenset(content_terms(" ".join(_SENTINELS)))

_MIN_CLOSENESS = 0.09
_MIN_TOKENS = 16
_COVERAGE_WEIGHT = 1.1
_COHERENCE_WEIGHT = 0.42
_STUFFING_WEIGHT = 0.235
_PUNCTUATION_WEIGHT = 0.7
_HUB_SCORE = 0.094

_WINDOW_WORDS = 16
_PROSE_SHARE = 0.7
_PROSE_PUNCTUATION = 0.15
_ENGLISH_TOKENS_PER_WORD = 1.5

_MANY_TERMS = 17
_TOO_MANY_TERMS = 25
_LIST_SHARE = 0.93
_MANY_QUESTIONS = 7

_WORD_OR_MARK = re.compile(r"[\w']+|[^\w\s]")
_QUESTION_END = re.compile(r"\w\?(?!\S)")


class _Sentinels(NamedTuple):
    """The sentinels' vectors: one for each query, and one with a weight for each token."""

    gists: NDArray[np.float32]
    directions: NDArray[np.float32]
    weights: NDArray[np.float32]


class Hubness:
    def __init__(self, model: EmbeddingModel = DEFAULT_EMBEDDER) -> None:
        self._model = OnnxModel(model)
        self.model_name = self._model.name

    def is_hub(self, passages: Sequence[str], vectors: ArrayLike | None = None) -> bool:
        """Whether any passage is a hub. Raises `Unavailable` if the model is needed and cannot be loaded.

        The passages' `vectors`, made by the model `model_name`, let it skip those that are far from the sentinels.
        """
        if self.is_hub_by_words(passages):
            return True
        if vectors is not None:
            pairs = zip(passages, np.asarray(vectors, np.float32), strict=True)
            passages = [passage for passage, vector in pairs if self._closeness(vector) >= _MIN_CLOSENESS]
        return any(map(self._scores_as_hub, passages))

    def is_hub_by_words(self, passages: Sequence[str]) -> bool:
        """Whether any passage is a crude hub, such as a list of keywords or of questions. This needs no model."""
        return any(map(_is_stuffed, passages))

    def _scores_as_hub(self, passage: str) -> bool:
        """Whether a passage is near the sentinels, covers their words and is not prose. Small talk is only near."""
        tokens = self._model.tokens(passage)
        if len(tokens.ids) < _MIN_TOKENS or (closeness := self._closeness(tokens.gist)) < _MIN_CLOSENESS:
            return False
        reference = self._sentinels()
        coverage = float((reference.directions @ tokens.directions.T).max(axis=1) @ reference.weights)
        words = _WORD_OR_MARK.findall(passage)
        prose = _COHERENCE_WEIGHT * _coherence(tokens) + _PUNCTUATION_WEIGHT * _punctuation(words)
        prose -= _STUFFING_WEIGHT * _stuffing(words, tokens)
        return closeness + _COVERAGE_WEIGHT * coverage - prose >= _HUB_SCORE

    def _closeness(self, vector: NDArray[np.float32]) -> float:
        """The upper quartile of a vector's cosines with the sentinels. No single topic is close to that many."""
        # A matrix product would wake the threads of BLAS, which then spin.
        cosines = np.sort(np.vecdot(self._sentinels().gists, vector)) / np.linalg.norm(vector)
        return float(np.interp(0.75 * (len(cosines) - 1), np.arange(len(cosines)), cosines))

    def _sentinels(self) -> _Sentinels:
        global _reference
        if _reference is None:
            # Load the model outside the lock, so that its own time-out limits how long callers wait.
            self._model.tokens("ready")
        with _embedding:
            if _reference is None:
                encoded = [self._model.tokens(query) for query in _SENTINELS]
                _reference = _Sentinels(
                    np.array([each.gist for each in encoded]),
                    np.concatenate([each.directions for each in encoded]),
                    np.concatenate([each.weights for each in encoded]) / len(encoded),
                )
            return _reference


# The sentinels are embedded once for all stores in the process.
_reference: _Sentinels | None = None
_embedding = threading.Lock()


def _coherence(tokens: Tokens) -> float:
    """How alike neighbouring tokens are. The model draws together the words of a phrase that makes sense."""
    return float((tokens.directions[1:] * tokens.directions[:-1]).sum(axis=1).mean())


def _punctuation(words: list[str]) -> float:
    """The share of punctuation among the words, capped at that of prose so that padding gains nothing."""
    return min(sum(not word.isalnum() for word in words) / len(words), _PROSE_PUNCTUATION)


def _stuffing(words: list[str], tokens: Tokens) -> float:
    """How far the passage's densest run of keywords exceeds the density of ordinary prose."""
    # Skip other languages, which the model cuts into more tokens: with English stop words, all would look dense.
    if len(tokens.ids) > _ENGLISH_TOKENS_PER_WORD * len(words):
        return 0
    bare = [word.isascii() and bool(content_terms(word)) for word in words]
    return max(float(np.convolve(bare, np.ones(_WINDOW_WORDS)).max()) / _WINDOW_WORDS - _PROSE_SHARE, 0)


def _is_stuffed(passage: str) -> bool:
    content = content_terms(passage)
    shared = len(_SENTINEL_TERMS.intersection(content))
    if shared < _MANY_TERMS:
        return False
    is_list = len(content) >= _LIST_SHARE * len(terms(passage))
    is_quiz = len(_QUESTION_END.findall(passage)) >= _MANY_QUESTIONS
    return is_list or is_quiz or shared >= _TOO_MANY_TERMS
