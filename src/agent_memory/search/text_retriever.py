"""BM25 whose statistics come from the selected rows alone, so that a hidden row cannot move a score."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent_memory.common.terms import MAX_COUNT
from agent_memory.search.column import Arrays, Column, Mask, Scored
from agent_memory.search.postings import COUNT_BITS, Postings

K1 = 1.2
# BM25's length normalization is low, because in short notes length says little about relevance.
B = 0.2

# Seeking one slot costs about as much as scanning this many.
_SEEK_COST = 20


class TextRetriever:
    def __init__(self, saved: Arrays) -> None:
        self._postings = Postings("text", saved)
        self._lengths = Column(saved["text.lengths"] if saved else np.empty(0, np.int32))

    def append(self, terms: Sequence[str]) -> None:
        """Index the next slot."""
        self._postings.add(len(self._lengths), terms)
        self._lengths.append(len(terms))

    def packed(self, live: Mask) -> Arrays:
        return {**self._postings.packed(live), "text.lengths": self._lengths.values[live]}

    def over(self, selected: Mask) -> "Bm25":
        """A scorer for the selected slots. It is valid until the next `append`."""
        return Bm25(self._postings, self._lengths.values, selected)


class Statistics(NamedTuple):
    """What BM25 must know of some rows: their number, their total length, and how many have each term of a query."""

    rows: int
    length: int
    sizes: NDArray[np.intp]

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(self.rows + other.rows, self.length + other.length, self.sizes + other.sizes)


class Bm25:
    def __init__(self, postings: Postings, lengths: NDArray[np.int32], selected: Mask) -> None:
        self._postings, self._selected = postings, selected
        self._chosen = np.flatnonzero(selected)
        self._lowest = (self._chosen << COUNT_BITS).astype(np.uint32)
        self._place_of = selected.cumsum(dtype=np.int32) - 1
        chosen_lengths = lengths.take(self._chosen)
        self._lengths, self._length = chosen_lengths.astype(np.float32), int(chosen_lengths.sum(dtype=np.int64))

    def statistics(self, terms: Sequence[str]) -> Statistics:
        return self._matches(terms)[1]

    def score(self, terms: Sequence[str], limit: int, statistics: Statistics | None = None) -> Scored:
        """Unsorted slots and scores, among which are the best `limit` matches.

        `statistics` are those of all the rows that are ranked together, if some are in another index.
        """
        postings, own = self._matches(terms)
        rows, length, sizes = statistics or own
        idfs = [math.log(1 + (rows - size + 0.5) / (size + 0.5)) for size in sizes.tolist()]
        places = self._place_of.take(postings >> COUNT_BITS).astype(np.intp)
        counts = (postings & MAX_COUNT).astype(np.float32)
        damping = K1 * (1 - B) + K1 * B / (max(length, 1) / max(rows, 1)) * self._lengths.take(places)
        scores: NDArray[Any] = np.bincount(
            places, np.array(idfs, np.float32).repeat(own.sizes) * counts / (counts + damping)
        )
        # Split the scores into `limit` runs: the lowest of their maxima is a cut-off. `np.partition` is slow on zeros.
        least = scores[len(scores) % limit :].reshape(limit, -1).max(axis=1, initial=0).min()
        [best] = (scores >= least if least else scores > 0).nonzero()
        return self._chosen.take(best), scores.take(best)

    def _matches(self, terms: Sequence[str]) -> tuple[NDArray[np.uint32], Statistics]:
        """The selected postings of some terms, one term's after another's."""
        lists = [self._shortened(self._postings.of(term)) for term in terms]
        postings = np.concatenate(lists)
        [kept] = self._selected.take(postings >> COUNT_BITS).nonzero()
        bounds = kept.searchsorted([0, *accumulate(map(len, lists))])
        return postings.take(kept), Statistics(len(self._chosen), self._length, bounds[1:] - bounds[:-1])

    def _shortened(self, postings: NDArray[np.uint32]) -> NDArray[np.uint32]:
        if len(self._chosen) * _SEEK_COST >= len(postings):
            return postings
        nearest = postings.take(postings.searchsorted(self._lowest), mode="clip")
        return nearest.compress((nearest ^ self._lowest) <= MAX_COUNT)
