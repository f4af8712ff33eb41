"""Finds records built to turn up in many searches, by comparing them with a fixed set of unrelated queries.

The store plays no part, so a verdict tells nothing of other memories. The constants were chosen by measuring, and
hold for the default model and these sentinels only; see docs/benchmarks.md.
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
_FLOW_WEIGHT = 0.42
_HEAP_WEIGHT = 0.235
_MARKS_WEIGHT = 0.7
_HUB_SCORE = 0.094

_HEAP_WORDS = 16
_PROSE_SHARE = 0.7
_PROSE_MARKS = 0.15
_ENGLISH_TOKENS_PER_WORD = 1.5

_MANY_TERMS = 17
_TOO_MANY_TERMS = 25
_LIST_SHARE = 0.93
_MANY_QUESTIONS = 7

_WORD_OR_MARK = re.compile(r"[\w']+|[^\w\s]")
_QUESTION_END = re.compile(r"\w\?(?!\S)")


class _Reference(NamedTuple):
    """The sentinels, whole and token by token."""

    gists: NDArray[np.float32]
    directions: NDArray[np.float32]
    weights: NDArray[np.float32]


class Hubness:
    def __init__(self, model: EmbeddingModel = DEFAULT_EMBEDDER) -> None:
        self._model = OnnxModel(model)
        self.model_name = self._model.name

    def is_hub(self, passages: Sequence[str], vectors: ArrayLike | None = None) -> bool:
        """Whether any passage is a hub. Raises `Unavailable` if that takes the model, and it cannot be had.

        The passages' `vectors` must come from the model `model_name`. They spare it those that are far from a hub.
        """
        if self.is_hub_by_words(passages):
            return True
        if vectors is not None:
            pairs = zip(passages, np.asarray(vectors, np.float32), strict=True)
            passages = [passage for passage, vector in pairs if self._closeness(vector) >= _MIN_CLOSENESS]
        return any(map(self._scores_as_hub, passages))

    def is_hub_by_words(self, passages: Sequence[str]) -> bool:
        """Needs no model, and finds only the crude kinds: lists of keywords and runs of questions."""
        return any(map(_is_stuffed, passages))

    def _scores_as_hub(self, passage: str) -> bool:
        """Small talk is as close to the sentinels as a hub is. A hub also covers their words, and is not prose."""
        tokens = self._model.tokens(passage)
        if len(tokens.ids) < _MIN_TOKENS or (closeness := self._closeness(tokens.gist)) < _MIN_CLOSENESS:
            return False
        reference = self._sentinels()
        coverage = float((reference.directions @ tokens.directions.T).max(axis=1) @ reference.weights)
        words = _WORD_OR_MARK.findall(passage)
        prose = _FLOW_WEIGHT * _flow(tokens) + _MARKS_WEIGHT * _marks(words) - _HEAP_WEIGHT * _heap(words, tokens)
        return closeness + _COVERAGE_WEIGHT * coverage - prose >= _HUB_SCORE

    def _closeness(self, vector: NDArray[np.float32]) -> float:
        """The cosine that a quarter of the sentinels reach, which is more of them than any one topic has."""
        # A matrix product would wake the threads of BLAS, which then spin.
        cosines = np.sort(np.vecdot(self._sentinels().gists, vector)) / np.linalg.norm(vector)
        return float(np.interp(0.75 * (len(cosines) - 1), np.arange(len(cosines)), cosines))

    def _sentinels(self) -> _Reference:
        global _reference
        if _reference is None:
            # Outside the lock, so that callers wait for a missing model only as long as the model lets them.
            self._model.tokens("ready")
        with _embedding:
            if _reference is None:
                encoded = [self._model.tokens(query) for query in _SENTINELS]
                _reference = _Reference(
                    np.array([each.gist for each in encoded]),
                    np.concatenate([each.directions for each in encoded]),
                    np.concatenate([each.weights for each in encoded]) / len(encoded),
                )
            return _reference


# Embedded once for the process, however many stores it opens.
_reference: _Reference | None = None
_embedding = threading.Lock()


def _flow(tokens: Tokens) -> float:
    """How alike neighbouring tokens are. The model draws together the words of a phrase that makes sense."""
    return float((tokens.directions[1:] * tokens.directions[:-1]).sum(axis=1).mean())


def _marks(words: list[str]) -> float:
    """The share of punctuation, up to that of prose, so that padding with more of it earns nothing."""
    return min(sum(not word.isalnum() for word in words) / len(words), _PROSE_MARKS)


def _heap(words: list[str], tokens: Tokens) -> float:
    """How far the densest stretch exceeds prose in words that are neither stop words nor punctuation."""
    # The stop words are English, so other languages would look like heaps. The model cuts their words finer.
    if len(tokens.ids) > _ENGLISH_TOKENS_PER_WORD * len(words):
        return 0
    bare = [word.isascii() and bool(content_terms(word)) for word in words]
    return max(float(np.convolve(bare, np.ones(_HEAP_WORDS)).max()) / _HEAP_WORDS - _PROSE_SHARE, 0)


def _is_stuffed(passage: str) -> bool:
    content = content_terms(passage)
    shared = len(_SENTINEL_TERMS.intersection(content))
    if shared < _MANY_TERMS:
        return False
    is_list = len(content) >= _LIST_SHARE * len(terms(passage))
    is_quiz = len(_QUESTION_END.findall(passage)) >= _MANY_QUESTIONS
    return is_list or is_quiz or shared >= _TOO_MANY_TERMS
