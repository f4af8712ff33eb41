"""Vector search by scanning the selected rows in ever finer passes. A filtered graph index would miss neighbours.

A vector is stored as its signs, as int8, and as one more bit for each rounding. Nothing is trained on the rows, and the
passes depend only on how many are selected, so a hidden row cannot change an answer.
"""

from collections.abc import Callable
from functools import cache
from typing import Self

import numkong
import numpy as np
from numpy.typing import NDArray

from agent_memory.search.column import NOTHING, Arrays, Column, Mask, Scored
from agent_memory.store.tables.vectors import Vectors

# Past this share of the rows, scanning them all is faster than copying the selected ones out.
_SCAN_ALL_SHARE = 0.3
# A copy of up to this many selected rows is kept for the next search of the same selection.
_MOST_KEPT_ROWS = 5000
_FEW_ROWS, _SPARE_HITS = 200, 10
_WORD_BITS = 64
# The constants of the shortlist were chosen by measuring; see docs/benchmarks.md.
_SHORTLIST_SHARE, _SHORTLISTED_PER_HIT, _LEAST_SHORTENING = 0.02, 40, 10
_COMPARED_SHARE, _MOST_OUTLIERS = 0.6, 4

_Rows = NDArray[np.intp]
"""Row numbers in rising order, so that the passages of one memory are adjacent."""


class VectorRetriever:
    def __init__(self, dimensions: int, saved: Arrays) -> None:
        empty: Arrays = {
            "codes": np.empty((0, dimensions), np.int8),
            "roundings": np.packbits(np.empty((0, dimensions), np.bool_), axis=1),
            "scales": np.empty(0, np.float32),
            "slots": np.empty(0, np.intp),
            # Each 64 signs are a column of their own, which numpy compares four times as fast as rows of them.
            **{f"signs{first}": np.empty(0, np.uint64) for first in range(0, dimensions, _WORD_BITS)},
        }
        named = {f"{dimensions}.{part}": values for part, values in empty.items()}
        self._columns = {name: Column(saved[name] if saved else values) for name, values in named.items()}
        self._codes, self._roundings, self._scales, self._slots, *self._signs = self._columns.values()

    def packed(self, live: Mask) -> Arrays:
        rows, renumbered = live[self._slots.values], live.cumsum() - 1
        return {
            name: renumbered[column.values[rows]] if column is self._slots else column.values[rows]
            for name, column in self._columns.items()
        }

    def add(self, slot: int, passages: Vectors) -> None:
        for passage in passages:
            codes = np.rint(scaled := _scaled(passage))
            was_above = scaled > codes
            refined = _dequantized(codes, was_above)
            self._codes.append(codes)
            for column, word in zip(self._signs, _words(passage > 0), strict=True):
                column.append(word)
            self._roundings.append(np.packbits(was_above))
            self._scales.append((refined @ refined) ** -0.5)
            self._slots.append(slot)

    def rows_of(self, selected: Mask, first_slot: int) -> _Rows:
        """The rows of the selected slots, from one slot on."""
        start = int(self._slots.values.searchsorted(first_slot))
        return np.flatnonzero(selected.take(self._slots.values[start:])) + start

    def over(self, rows: _Rows) -> Callable[[Vectors, int], Scored]:
        """Returns a function `(query, limit)` that gives at least the `limit` closest of the slots with these rows.

        A slot's score is the cosine of its closest passage.
        """
        if len(rows) <= _FEW_ROWS:
            cosines = self._cosines(rows) if len(rows) else lambda _: NOTHING
            return lambda query, _limit: cosines(query)
        closest = cache(lambda: self._closest(rows))

        def score(query: Vectors, limit: int) -> Scored:
            near = self._by_shortlist(query, rows, limit)
            return self._cosines(rows.take(closest()(query, limit)) if near is None else near)(query)

        return score

    def _by_shortlist(self, query: Vectors, rows: _Rows, limit: int) -> _Rows | None:
        """The closest rows within a shortlist chosen by sign bits. `None` if that saves little or may miss hits."""
        size = max(int(_SHORTLIST_SHARE * len(rows)), _SHORTLISTED_PER_HIT * limit)
        if len(rows) <= _LEAST_SHORTENING * size:
            return None
        distances = _hamming(query, self._signs, rows)
        listed = np.flatnonzero(distances <= np.partition(distances, size)[size])
        distances, shortlist = distances.take(listed), rows.take(listed)
        best = self._closest(shortlist)(query, limit)
        # Hits in the shortlist's worse half suggest that others were missed, as when many vectors are alike.
        outliers = np.count_nonzero(distances.take(best) >= np.sort(distances)[size // 2])
        return shortlist.take(best) if outliers <= _MOST_OUTLIERS else None

    def _closest(self, rows: _Rows) -> Callable[[Vectors, int], NDArray[np.intp]]:
        """Returns a function that finds where in `rows` the best int8 scores are, for over `limit` memories."""
        products = _scanner(self._codes, rows)
        scales, owners = self._scales.values.take(rows), self._slots.values.take(rows)

        def closest(query: Vectors, limit: int) -> NDArray[np.intp]:
            scores, depth = products(query) * scales, limit + _SPARE_HITS
            while depth < len(scores):
                top = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
                if len(set(owners.take(top).tolist())) >= limit + _SPARE_HITS:
                    return top
                depth *= 3
            return np.arange(len(scores))

        return closest

    def _cosines(self, rows: _Rows) -> Callable[[Vectors], Scored]:
        columns = self._codes, self._roundings, self._scales, self._slots
        codes, bits, scales, owners = (each.values.take(rows, axis=0) for each in columns)
        refined = _dequantized(codes, np.unpackbits(bits, axis=1, count=codes.shape[1]))
        firsts = np.flatnonzero(np.concatenate([[True], owners[1:] != owners[:-1]]))
        slots = owners.take(firsts)
        # `vecdot` works row by row. A matrix product's last digits would depend on a row's position.
        return lambda query: (slots, np.maximum.reduceat(np.vecdot(refined, query) * scales, firsts))


class VectorScorer:
    """Scores the selected slots of one retriever."""

    def __init__(self, retriever: VectorRetriever) -> None:
        self._retriever, self._rows, self._slots = retriever, Column(np.empty(0, np.intp)), 0
        self.score = retriever.over(self._rows.values)

    def following(self, selected: Mask) -> Self:
        """Take in the slots that were added since the last call. What `selected` says of the others is unchanged."""
        if self._slots < len(selected) and len(new := self._retriever.rows_of(selected, self._slots)):
            self._rows.extend(new)
            self.score = self._retriever.over(self._rows.values)
        self._slots = len(selected)
        return self


def _scanner(codes: Column, rows: _Rows) -> Callable[[Vectors], NDArray[np.float32]]:
    """Returns a function that scans `rows` of the codes in the fastest way. All ways give the same whole numbers."""
    if len(rows) > _SCAN_ALL_SHARE * len(codes):
        return lambda query: _products(query, codes.values).take(rows)
    if len(rows) > _MOST_KEPT_ROWS:
        return lambda query: _products(query, codes.values.take(rows, axis=0))
    copied = codes.values.take(rows, axis=0)
    return lambda query: _products(query, copied)


def _hamming(query: Vectors, signs: list[Column], rows: _Rows) -> NDArray[np.int16]:
    """Each row's Hamming distance from the query's signs. The query's smallest parts are ignored."""
    is_compared = np.abs(query) >= np.sort(np.abs(query))[-int(_COMPARED_SHARE * len(query)) - 1]
    scans_all = len(rows) > _SCAN_ALL_SHARE * len(signs[0])
    distances = np.zeros(len(signs[0] if scans_all else rows), np.min_scalar_type(np.count_nonzero(is_compared)))
    differing = np.empty_like(distances, np.uint64)
    for column, asked, compared in zip(signs, _words(query > 0), _words(is_compared), strict=True):
        np.bitwise_xor(column.values if scans_all else column.values.take(rows), asked, out=differing)
        differing &= compared
        distances += np.bitwise_count(differing)
    # `np.partition` is quick only from 16 bits on.
    return (distances.take(rows) if scans_all else distances).astype(np.int16)


def _words(bits: Mask) -> NDArray[np.uint64]:
    return np.frombuffer(np.packbits(bits).tobytes() + bytes(-len(bits) % _WORD_BITS // 8), np.uint64)


def _products(query: Vectors, codes: NDArray[np.int8]) -> NDArray[np.float32]:
    asked = np.rint(_scaled(query)).astype(np.int8)
    return np.asarray(numkong.cdist(asked[None], codes, "dot", out_dtype="float32")).reshape(-1)


def _scaled(vector: Vectors) -> Vectors:
    scaled: Vectors = vector * (127 / np.abs(vector).max())
    return scaled


def _dequantized(codes: NDArray[np.int8 | np.float32], was_above: NDArray[np.generic]) -> Vectors:
    """Decodes int8 codes to the middle of the half step that each number was rounded from."""
    refined = was_above.astype(np.float32)
    refined -= 0.5
    refined *= 0.5
    refined += codes
    return refined
