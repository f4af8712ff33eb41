"""BM25 whose statistics come from the selected rows alone, so that a hidden row cannot move a score."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.common.terms import MAX_COUNT
from agent_memory.search.column import NOTHING, Arrays, Column, Mask, Scored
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

    def over(self, selected: Mask) -> Callable[[Sequence[str], int], Scored]:
        """A BM25 scorer whose statistics come from the selected slots alone. It is valid until the next `append`.

        Called with terms and a limit, it returns unsorted slots and scores, among which are the best `limit` matches.
        """
        chosen = np.flatnonzero(selected)
        rows, lowest = len(chosen), (chosen << COUNT_BITS).astype(np.uint32)
        place_of = selected.cumsum(dtype=np.int32) - 1
        lengths = self._lengths.values.take(chosen)
        mean_length = max(int(lengths.sum(dtype=np.int64)), 1) / max(rows, 1)
        damping = K1 * (1 - B) + K1 * B / mean_length * lengths.astype(np.float32)

        def shortened(postings: NDArray[np.uint32]) -> NDArray[np.uint32]:
            if rows * _SEEK_COST >= len(postings):
                return postings
            nearest = postings.take(postings.searchsorted(lowest), mode="clip")
            return nearest.compress((nearest ^ lowest) <= MAX_COUNT)

        def score(terms: Sequence[str], limit: int) -> Scored:
            if not terms:
                return NOTHING
            lists = [shortened(self._postings.of(term)) for term in terms]
            postings = np.concatenate(lists)
            [kept] = selected.take(postings >> COUNT_BITS).nonzero()
            postings, bounds = postings.take(kept), kept.searchsorted([0, *accumulate(map(len, lists))])
            sizes = bounds[1:] - bounds[:-1]
            idfs = [math.log(1 + (rows - size + 0.5) / (size + 0.5)) for size in sizes.tolist()]
            places = place_of.take(postings >> COUNT_BITS).astype(np.intp)
            counts = (postings & MAX_COUNT).astype(np.float32)
            gains = np.array(idfs, np.float32).repeat(sizes) * counts / (counts + damping.take(places))
            scores: NDArray[Any] = np.bincount(places, gains)
            # Split the scores into `limit` runs: the lowest of their maxima is a cut-off. `np.partition` is slow on
            # zeros.
            least = scores[len(scores) % limit :].reshape(limit, -1).max(axis=1, initial=0).min()
            [best] = (scores >= least if least else scores > 0).nonzero()
            return chosen.take(best), scores.take(best)

        return score
