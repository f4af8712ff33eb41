"""The interface of the full-text and vector retrievers, and the fusion of their rankings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent_memory.domain.filters import Selection
from agent_memory.domain.indexing import terms_asked, words_asked
from agent_memory.domain.memory import Memory
from agent_memory.search.fusion import RETRIEVER_DEPTH, Ranking, fuse
from agent_memory.store.tables.vectors import Vectors

_RELEVANT_COSINE = 0.2
_MOST_SIMILAR, _NEAREST = 400, 3


class Fused(NamedTuple):
    ranking: Ranking = ()
    nearest: Sequence[int] = ()
    """The numbers of the few memories that are closest in meaning."""


class Retrievers(ABC):
    """The two retrievers. A ranking depends only on the selected rows, and ties go to the newer memory."""

    highest_key: int
    guided: Mapping[int, Memory]
    """Cached memories that have guidance, by number. Most gated searches need some, and this saves them a query."""

    def search(self, query: str, vector: Vectors | None, selection: Selection) -> Fused:
        """The fused ranking of both retrievers. With no vector, full text answers alone."""
        return self._fused(terms_asked(query), vector, selection, None)

    def relevant(self, query: str, vector: Vectors | None, selection: Selection) -> Ranking:
        """The ranking of `search`, in which each hit must share a word with the query or be close to it in meaning."""
        return self._fused(words_asked(query), vector, selection, _RELEVANT_COSINE).ranking

    def _fused(
        self, terms: Sequence[str], vector: Vectors | None, selection: Selection, at_least: float | None
    ) -> Fused:
        by_vector = [] if vector is None else _each_once(self.by_vector(vector, selection, RETRIEVER_DEPTH, at_least))
        ranking = fuse(_each_once(self.by_text(terms, selection)), by_vector)
        return Fused(ranking, [number for number, _ in by_vector[:_NEAREST]])

    def similar(self, vector: Vectors, selection: Selection, at_least: float) -> Ranking:
        """The selected memories that have a passage whose cosine with `vector` is `at_least` or more."""
        return _each_once(self.by_vector(vector, selection, _MOST_SIMILAR, at_least))

    @abstractmethod
    def by_text(self, words: Sequence[str], selection: Selection) -> Ranking: ...

    @abstractmethod
    def by_vector(self, vector: Vectors, selection: Selection, limit: int, at_least: float | None) -> Ranking: ...


def _each_once(ranking: Ranking) -> Ranking:
    """A retriever ranks documents, and a memory with parts has several. Its best one stands for it."""
    best = dict(reversed(ranking))
    return ranking if len(best) == len(ranking) else [(number, best[number]) for number in dict(ranking)]
