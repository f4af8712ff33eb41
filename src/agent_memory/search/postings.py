"""The inverted index: each term's slots, in rising order. A posting packs a slot and a count into 32 bits."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.common.terms import MAX_COUNT
from agent_memory.search.column import Arrays, Mask

COUNT_BITS = MAX_COUNT.bit_length()


class Postings:
    def __init__(self, name: str, saved: Arrays) -> None:
        self._name = name
        self._lists: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        if saved:
            terms, bounds, postings = (saved[f"{name}.{part}"] for part in ("terms", "bounds", "postings"))
            for term, (start, end) in zip(json.loads(terms.tobytes()), pairwise(bounds.tolist()), strict=True):
                self._lists[term].frombytes(postings[start:end].tobytes())

    def add(self, slot: int, terms: Iterable[str]) -> None:
        for term, count in Counter(terms).items():
            self._lists[term].append(slot << COUNT_BITS | min(count, MAX_COUNT))

    def of(self, term: str) -> NDArray[np.uint32]:
        """A term's postings, as a view that must be released before the next `add`."""
        return np.frombuffer(self._lists.get(term, b""), np.uint32)

    def slots(self, terms: Iterable[str]) -> NDArray[np.integer[Any]]:
        """The slots that have any of these terms."""
        return np.frombuffer(b"".join(self._lists.get(term, b"") for term in terms), np.uint32) >> COUNT_BITS

    @property
    def terms(self) -> Iterable[str]:
        return self._lists.keys()

    def packed(self, live: Mask) -> Arrays:
        """The postings of the live slots, renumbered, as arrays for a snapshot. Unused terms are dropped."""
        postings = np.frombuffer(b"".join(self._lists.values()), np.uint32)
        bounds = np.cumsum([0, *map(len, self._lists.values())])
        dropped = np.flatnonzero(~live[postings >> COUNT_BITS])
        bounds -= dropped.searchsorted(bounds)
        postings = np.delete(postings, dropped)
        postings -= ((~live).cumsum(dtype=np.uint32) << COUNT_BITS)[postings >> COUNT_BITS]
        terms = json.dumps(list(compress(self._lists, np.diff(bounds)))).encode()
        parts = {"terms": np.frombuffer(terms, np.uint8), "bounds": np.unique(bounds), "postings": postings}
        return {f"{self._name}.{part}": values for part, values in parts.items()}
