"""BM25 whose statistics come from the selected rows alone, so that a hidden row cannot move a score."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from agent_memory.search.column import Column, Mask, Scored

_K1 = 1.2
# Low, because in short notes length says little about relevance.
_B = 0.2

# A posting is one 32-bit number: the slot, then the term's count, which BM25 has all but saturated by 15.
_COUNT_BITS = 4
_MAX_COUNT = (1 << _COUNT_BITS) - 1


class TextLane:
    def __init__(self) -> None:
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self._lengths = Column(np.int32)

    def append(self, terms: Sequence[str]) -> None:
        """Index the next slot."""
        slot = len(self._lengths) << _COUNT_BITS
        for term, count in Counter(terms).items():
            self._postings[term].append(slot | min(count, _MAX_COUNT))
        self._lengths.append(len(terms))

    def over(self, selected: Mask) -> Callable[[Sequence[str]], Scored]:
        """A function that scores the selected slots which hold any of some terms. It is good until the lane grows."""
        lengths = self._lengths.values
        rows = int(np.count_nonzero(selected))
        mean_length = max(int(lengths.sum(where=selected, dtype=np.int64)), 1) / max(rows, 1)

        def score(terms: Sequence[str]) -> Scored:
            scores = np.zeros(len(lengths), np.float32)
            for term in filter(self._postings.__contains__, terms):
                postings = np.array(self._postings[term], np.uint32)
                postings = postings.compress(selected.take(postings >> _COUNT_BITS))
                slots = (postings >> _COUNT_BITS).astype(np.intp)
                counts = (postings & _MAX_COUNT).astype(np.float32)
                rarity = math.log(1 + (rows - len(slots) + 0.5) / (len(slots) + 0.5))
                damping = _K1 * (1 - _B) + _K1 * _B / mean_length * lengths.take(slots).astype(np.float32)
                scores[slots] += rarity * counts / (counts + damping)
            matches = np.flatnonzero(scores > 0)
            return matches, scores.take(matches)

        return score
