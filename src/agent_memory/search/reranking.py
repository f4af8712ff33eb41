"""A slower, closer look at a search's best hits. The constants were chosen by measuring; see docs/benchmarks.md."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from agent_memory.errors import Unavailable
from agent_memory.memories.indexing import terms_asked
from agent_memory.memories.record import Memory
from agent_memory.models.entries import EmbeddingModel
from agent_memory.models.onnx import OnnxModel
from agent_memory.search.fusion import Ranking, leads, ranked
from agent_memory.search.passages import passages
from agent_memory.store.database import Transaction
from agent_memory.store.memories import Selection
from agent_memory.terms import terms
from agent_memory.times import HOUR

_DEPTH = 40
_MATCH_WEIGHT = 0.6
_LENDERS, _LENT_SHARE, _SAFE_PLACES = 10, 0.2, 3
_REMEMBERED_PASSAGES = 1000


class Reranker:
    def __init__(self, model: EmbeddingModel) -> None:
        self._tokens = lru_cache(_REMEMBERED_PASSAGES)(OnnxModel(model).tokens)

    def rerank(self, tx: Transaction, query: str, fused: Ranking, selection: Selection) -> Ranking:
        """It looks at selected rows alone. While its model cannot be had, the ranking stays as it is."""
        numbers = [number for number, _ in fused[:_DEPTH]]
        try:
            matches = self._matches(query, tx.memories.numbered(numbers)) if numbers else []
        except Unavailable:
            return fused
        scores = {number: (1 - _MATCH_WEIGHT) * score for number, score in fused}
        for number, lead in leads(ranked(dict(zip(numbers, matches, strict=True))), is_cut=True):
            scores[number] += _MATCH_WEIGHT * lead
        return _with_neighbours(tx, ranked(scores), selection)

    def _matches(self, query: str, memories: Sequence[Memory]) -> list[float]:
        """How close each token of the query comes to some token of each memory. Rare and telling tokens count most."""
        asked, found = self._tokens(query), [self._tokens(_likeliest_passage(query, each)) for each in memories]
        holders = np.array([np.isin(asked.ids, each.ids) for each in found]).sum(axis=0)
        weights = asked.weights * np.log(1 + (len(found) - holders + 0.5) / (holders + 0.5))
        return [float((asked.directions @ each.directions.T).max(axis=1, initial=0) @ weights) for each in found]


def _likeliest_passage(query: str, memory: Memory) -> str:
    return max(passages(*memory.prose), key=lambda passage: len(set(terms(passage)).intersection(terms_asked(query))))


def _with_neighbours(tx: Transaction, ranking: Ranking, selection: Selection) -> Ranking:
    """A good hit lends to what its owner wrote just before and after it, which is often the rest of the story."""
    safe, scores = ranking[:_SAFE_PLACES], defaultdict(float, ranking)
    for number, score in ranking[:_LENDERS]:
        for neighbour in tx.memories.beside(number, selection, HOUR):
            scores[neighbour] += _LENT_SHARE * score
    return [*safe, *((number, min(score, safe[-1][1])) for number, score in ranked(scores) if number not in dict(safe))]
