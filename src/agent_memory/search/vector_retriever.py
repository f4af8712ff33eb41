"""A scan of every selected row's vector, in ever finer passes. A filtered graph index would miss neighbours.

A vector is held as its signs, as int8, and as one more bit of each rounding. Nothing is learnt from the rows, and the
passes depend only on how many are selected, so a hidden row cannot change an answer.
"""

from collections.abc import Callable
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from agent_memory.search.column import NOTHING, Arrays, Column, Mask, Scored
from agent_memory.store.tables.vectors import Vectors

# Past this share of the rows, scanning them all is faster than copying the selected ones out.
_SCAN_ALL_SHARE = 0.3
# Up to this many, the copy is kept for the selection's next search.
_MOST_KEPT_ROWS = 5000
_FEW_ROWS, _SPARE_HITS = 200, 10
# The constants of the shortlist were chosen by measuring; see docs/benchmarks.md.
_SHORTLIST_SHARE, _SHORTLISTED_PER_HIT, _LEAST_SHORTENING = 0.02, 40, 10
_TELLING_SHARE, _MOST_STRAYS = 0.6, 4

_Rows = NDArray[np.intp]
"""In rising order, so that the passages of a memory are neighbours."""


class VectorRetriever:
    def __init__(self, dimensions: int, saved: Arrays) -> None:
        bits = np.packbits(np.empty((0, dimensions), np.bool_), axis=1)
        empty: Arrays = {
            "codes": np.empty((0, dimensions), np.int8),
            "signs": bits,
            "roundings": bits,
            "scales": np.empty(0, np.float32),
            "slots": np.empty(0, np.intp),
        }
        named = {f"{dimensions}.{part}": values for part, values in empty.items()}
        self._columns = {name: Column(saved[name] if saved else values) for name, values in named.items()}
        self._codes, self._signs, self._roundings, self._scales, self._slots = self._columns.values()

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
            refined = _refined(codes, was_above)
            self._codes.append(codes)
            self._signs.append(np.packbits(passage > 0))
            self._roundings.append(np.packbits(was_above))
            self._scales.append((refined @ refined) ** -0.5)
            self._slots.append(slot)

    def over(self, selected: Mask) -> Callable[[Vectors, int], Scored]:
        """A function that gives at least so many of the closest slots, each with the cosine of its closest passage.

        It is good until the retriever grows.
        """
        rows = np.flatnonzero(selected.take(self._slots.values))
        if len(rows) <= _FEW_ROWS:
            cosines = self._cosines(rows) if len(rows) else lambda _: NOTHING
            return lambda query, _limit: cosines(query)
        closest = self._closest(rows)

        def score(query: Vectors, limit: int) -> Scored:
            near = self._by_shortlist(query, rows, limit)
            return self._cosines(rows.take(closest(query, limit)) if near is None else near)(query)

        return score

    def _by_shortlist(self, query: Vectors, rows: _Rows, limit: int) -> _Rows | None:
        """The closest of the rows whose signs agree best. None if that saves little, or cannot be trusted."""
        size = max(int(_SHORTLIST_SHARE * len(rows)), _SHORTLISTED_PER_HIT * limit)
        if len(rows) <= _LEAST_SHORTENING * size:
            return None
        discord = _scanner(_discord, self._signs, rows)(query)
        listed = np.flatnonzero(discord <= np.partition(discord, size)[size])
        discord, shortlist = discord.take(listed), rows.take(listed)
        best = self._closest(shortlist)(query, limit)
        # Hits in the worse half mean that more lie beyond it, as when all vectors lean one way or many are equal.
        strays = np.count_nonzero(discord.take(best) >= np.sort(discord)[size // 2])
        return shortlist.take(best) if strays <= _MOST_STRAYS else None

    def _closest(self, rows: _Rows) -> Callable[[Vectors, int], NDArray[np.intp]]:
        """Finds where in `rows` the best are by int8: all that tie, and enough to belong to over so many memories."""
        products = _scanner(_products, self._codes, rows)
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
        refined = _refined(codes, np.unpackbits(bits, axis=1, count=codes.shape[1]))
        firsts = np.flatnonzero(np.concatenate([[True], owners[1:] != owners[:-1]]))
        slots = owners.take(firsts)
        # Row by row. A matrix product's last digits would depend on a row's place.
        return lambda query: (slots, np.maximum.reduceat(np.vecdot(refined, query) * scales, firsts))


def _scanner(
    scan: Callable[[Vectors, NDArray[Any]], NDArray[Any]], column: Column, rows: _Rows
) -> Callable[[Vectors], NDArray[Any]]:
    """A scan gives whole numbers, so both ways agree exactly."""
    if len(rows) > _SCAN_ALL_SHARE * len(column):
        return lambda query: scan(query, column.values).take(rows)
    if len(rows) > _MOST_KEPT_ROWS:
        return lambda query: scan(query, column.values.take(rows, axis=0))
    copied = column.values.take(rows, axis=0)
    return lambda query: scan(query, copied)


def _discord(query: Vectors, signs: NDArray[np.uint8]) -> NDArray[np.int16]:
    """How many of each row's signs differ from the query's, less a constant. Those near zero would only add noise."""
    least = np.sort(np.abs(query))[-int(_TELLING_SHARE * len(query)) - 1]
    asked = numkong.dots_pack(np.packbits([query <= -least, query >= least], axis=1), dtype="uint1")
    against, along = np.asarray(numkong.dots_packed(signs, asked)).T
    discord: NDArray[np.int16] = np.subtract(against, along, dtype=np.int16, casting="unsafe")
    return discord


def _products(query: Vectors, codes: NDArray[np.int8]) -> NDArray[np.float32]:
    asked = np.rint(_scaled(query)).astype(np.int8)
    return np.asarray(numkong.cdist(asked[None], codes, "dot", out_dtype="float32")).reshape(-1)


def _scaled(vector: Vectors) -> Vectors:
    scaled: Vectors = vector * (127 / np.abs(vector).max())
    return scaled


def _refined(codes: NDArray[np.int8 | np.float32], was_above: NDArray[np.generic]) -> Vectors:
    """The middle of the half step that each number was rounded from."""
    refined = was_above.astype(np.float32)
    refined -= 0.5
    refined *= 0.5
    refined += codes
    return refined
