"""Reranks a search's best hits token by token. The constants were chosen by measuring; see docs/benchmarks.md."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from agent_memory.common.breaker import CircuitBreaker
from agent_memory.common.caching import forgettable
from agent_memory.common.terms import terms
from agent_memory.common.times import HOUR
from agent_memory.domain.filters import Selection
from agent_memory.domain.indexing import words_asked
from agent_memory.domain.memory import Memory
from agent_memory.domain.passages import passages
from agent_memory.errors import Unavailable
from agent_memory.models.entries import EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.search.fusion import Ranking, leads, ranked
from agent_memory.store.database import Transaction

log = logging.getLogger(__name__)

DEPTH = 40
_MATCH_WEIGHT = 0.6
_BOOSTING_HITS, _BOOST_SHARE, _FIXED_HITS = 10, 0.2, 3
# A cached passage takes up to about 200 kB.
_CACHED_PASSAGES = 500
_COOLDOWN_SECONDS = 30

Matches = Mapping[int, float]
"""How well each hit matches the query, by memory number."""


class Reranker:
    def __init__(self, model: EmbeddingModel) -> None:
        self._tokens = forgettable(lru_cache(_CACHED_PASSAGES)(OnnxModel(model).tokens))
        self._breaker = CircuitBreaker()

    def matches(self, query: str, hits: Mapping[int, Memory]) -> Matches:
        """Scores the hits, or none if the model is unavailable. This is slow: call it outside any transaction."""
        try:
            if hits and not self._breaker.is_open:
                return dict(zip(hits, self._matches(query, list(hits.values())), strict=True))
        except Unavailable as error:
            log.warning("%s Searches are not reranked for %d seconds.", error, _COOLDOWN_SECONDS)
            self._breaker.open_for(_COOLDOWN_SECONDS)
        return {}

    def _matches(self, query: str, memories: Sequence[Memory]) -> list[float]:
        """How close each token of the query comes to some token of each memory. Rare, informative tokens count most."""
        asked, found = self._tokens(query), [self._tokens(_likeliest_passage(query, each)) for each in memories]
        frequency = np.array([np.isin(asked.ids, each.ids) for each in found]).sum(axis=0)
        weights = asked.weights * np.log(1 + (len(found) - frequency + 0.5) / (frequency + 0.5))
        return [float((asked.directions @ each.directions.T).max(axis=1, initial=0) @ weights) for each in found]


def reranked(fused: Ranking, matches: Matches) -> Ranking:
    """Blends the fused scores with the reranker's."""
    scores = {number: (1 - _MATCH_WEIGHT) * score for number, score in fused}
    for number, lead in leads(ranked({number: matches[number] for number in matches if number in scores}), is_cut=True):
        scores[number] += _MATCH_WEIGHT * lead
    return ranked(scores)


def _likeliest_passage(query: str, memory: Memory) -> str:
    return max(passages(*memory.prose), key=lambda passage: len(set(terms(passage)).intersection(words_asked(query))))


def with_neighbours(tx: Transaction, ranking: Ranking, selection: Selection) -> Ranking:
    """Boosts what a good hit's owner wrote just before and after it. The first few hits keep their places."""
    top, scores = ranking[:_FIXED_HITS], defaultdict(float, ranking)
    for number, score in ranking[:_BOOSTING_HITS]:
        for neighbour in tx.memories.beside(number, selection, HOUR):
            scores[neighbour] += _BOOST_SHARE * score
    return [*top, *((number, min(score, top[-1][1])) for number, score in ranked(scores) if number not in dict(top))]
