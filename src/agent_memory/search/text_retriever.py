"""BM25 whose statistics come from the selected rows alone, so that a hidden row cannot move a score."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Self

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
_UNSELECTED = -1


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

    def scorer(self) -> "Bm25":
        return Bm25(self._postings, self._lengths)


class Statistics(NamedTuple):
    """What BM25 must know of some rows: their number, their total length, and how many have each term of a query."""

    rows: int
    length: int
    sizes: NDArray[np.intp]

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(self.rows + other.rows, self.length + other.length, self.sizes + other.sizes)


class Bm25:
    """Scores the selected slots. A slot's *place* is its position among those."""

    def __init__(self, postings: Postings, lengths: Column) -> None:
        self._postings, self._all_lengths = postings, lengths
        self._place_of = Column(np.empty(0, np.int32))
        # By place: the slot's lowest possible posting, and its length.
        self._lowest, self._lengths = Column(np.empty(0, np.uint32)), Column(np.empty(0, np.float32))
        self._length = 0

    def following(self, selected: Mask) -> Self:
        """Take in the slots that were added since the last call. What `selected` says of the others is unchanged."""
        if (start := len(self._place_of)) < len(selected):
            new = np.flatnonzero(selected[start:])
            places = np.full(len(selected) - start, _UNSELECTED, np.int32)
            places[new] = np.arange(len(self._lowest), len(self._lowest) + len(new))
            lengths = self._all_lengths.values[start:].take(new)
            self._place_of.extend(places)
            self._lowest.extend((new + start) << COUNT_BITS)
            self._lengths.extend(lengths)
            self._length += int(lengths.sum(dtype=np.int64))
        return self

    def statistics(self, terms: Sequence[str]) -> Statistics:
        return self._matches(terms)[2]

    def score(self, terms: Sequence[str], limit: int, statistics: Statistics | None = None) -> Scored:
        """Unsorted slots and scores, among which are the best `limit` matches.

        `statistics` are those of all the rows that are ranked together, if some are in another index.
        """
        postings, places, own = self._matches(terms)
        rows, length, sizes = statistics or own
        idfs = [math.log(1 + (rows - size + 0.5) / (size + 0.5)) for size in sizes.tolist()]
        counts = (postings & MAX_COUNT).astype(np.float32)
        damping = K1 * (1 - B) + K1 * B / (max(length, 1) / max(rows, 1)) * self._lengths.values.take(places)
        scores: NDArray[Any] = np.bincount(
            places, np.array(idfs, np.float32).repeat(own.sizes) * counts / (counts + damping)
        )
        # Split the scores into `limit` runs: the lowest of their maxima is a cut-off. `np.partition` is slow on zeros.
        least = scores[len(scores) % limit :].reshape(limit, -1).max(axis=1, initial=0).min()
        [best] = (scores >= least if least else scores > 0).nonzero()
        return (self._lowest.values.take(best) >> COUNT_BITS).astype(np.intp), scores.take(best)

    def _matches(self, terms: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.intp], Statistics]:
        """The selected postings of some terms, one term's after another's, and their places."""
        lists = [self._shortened(self._postings.of(term)) for term in terms]
        postings = np.concatenate(lists)
        places = self._place_of.values.take(postings >> COUNT_BITS)
        [kept] = (places != _UNSELECTED).nonzero()
        bounds = kept.searchsorted([0, *accumulate(map(len, lists))])
        statistics = Statistics(len(self._lowest), self._length, bounds[1:] - bounds[:-1])
        return postings.take(kept), places.take(kept).astype(np.intp), statistics

    def _shortened(self, postings: NDArray[np.uint32]) -> NDArray[np.uint32]:
        lowest = self._lowest.values
        if len(lowest) * _SEEK_COST >= len(postings):
            return postings
        nearest = postings.take(postings.searchsorted(lowest), mode="clip")
        return nearest.compress((nearest ^ lowest) <= MAX_COUNT)
