"""A slower, closer look at a search's best hits. The constants were chosen by measuring; see docs/benchmarks.md."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from agent_memory.common.terms import terms
from agent_memory.common.times import HOUR
from agent_memory.domain.filters import Selection
from agent_memory.domain.indexing import words_asked
from agent_memory.domain.memory import Memory
from agent_memory.errors import Unavailable
from agent_memory.models.entries import EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.search.fusion import Ranking, leads, ranked
from agent_memory.search.passages import passages
from agent_memory.store.database import Transaction

log = logging.getLogger(__name__)

DEPTH = 40
_MATCH_WEIGHT = 0.6
_LENDERS, _LENT_SHARE, _SAFE_PLACES = 10, 0.2, 3
# Up to about 200 kB each.
_REMEMBERED_PASSAGES = 500
_REST_SECONDS = 30

Matches = Mapping[int, float]
"""By memory number."""


class Reranker:
    def __init__(self, model: EmbeddingModel) -> None:
        self._tokens = lru_cache(_REMEMBERED_PASSAGES)(OnnxModel(model).tokens)
        self._rest_until = 0.0

    def matches(self, query: str, hits: Mapping[int, Memory]) -> Matches:
        """Outside any transaction, as it runs the model. While that cannot be had, there are none."""
        try:
            if hits and time.monotonic() >= self._rest_until:
                return dict(zip(hits, self._matches(query, list(hits.values())), strict=True))
        except Unavailable as error:
            log.warning("%s Searches are not reranked for %d seconds.", error, _REST_SECONDS)
            self._rest_until = time.monotonic() + _REST_SECONDS
        return {}

    def _matches(self, query: str, memories: Sequence[Memory]) -> list[float]:
        """How close each token of the query comes to some token of each memory. Rare and telling tokens count most."""
        asked, found = self._tokens(query), [self._tokens(_likeliest_passage(query, each)) for each in memories]
        holders = np.array([np.isin(asked.ids, each.ids) for each in found]).sum(axis=0)
        weights = asked.weights * np.log(1 + (len(found) - holders + 0.5) / (holders + 0.5))
        return [float((asked.directions @ each.directions.T).max(axis=1, initial=0) @ weights) for each in found]


def reranked(tx: Transaction, fused: Ranking, matches: Matches, selection: Selection) -> Ranking:
    """It looks at selected rows alone."""
    scores = {number: (1 - _MATCH_WEIGHT) * score for number, score in fused}
    for number, lead in leads(ranked({number: matches[number] for number in matches if number in scores}), is_cut=True):
        scores[number] += _MATCH_WEIGHT * lead
    return _with_neighbours(tx, ranked(scores), selection)


def _likeliest_passage(query: str, memory: Memory) -> str:
    return max(passages(*memory.prose), key=lambda passage: len(set(terms(passage)).intersection(words_asked(query))))


def _with_neighbours(tx: Transaction, ranking: Ranking, selection: Selection) -> Ranking:
    """A good hit lends to what its owner wrote just before and after it, which is often the rest of the story."""
    safe, scores = ranking[:_SAFE_PLACES], defaultdict(float, ranking)
    for number, score in ranking[:_LENDERS]:
        for neighbour in tx.memories.beside(number, selection, HOUR):
            scores[neighbour] += _LENT_SHARE * score
    return [*safe, *((number, min(score, safe[-1][1])) for number, score in ranked(scores) if number not in dict(safe))]
