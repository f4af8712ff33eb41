"""An exhaustive scan of the selected rows' vectors, held as int8. A filtered graph index would miss neighbours."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numkong
import numpy as np
from numpy.typing import NDArray

from agent_memory.search.column import NOTHING, Arrays, Column, Mask, Scored
from agent_memory.store.vectors import Vectors

# Past this share of the rows, scanning them all is faster than copying the selected ones out.
_SCAN_ALL_SHARE = 0.3
# A long scan waits for memory, which several cores read faster than one.
_ROWS_PER_THREAD, _MOST_THREADS = 25_000, min(os.cpu_count() or 1, 4)
_SPARE_HITS = 20


def _quantized(vector: Vectors) -> tuple[NDArray[np.int8], float]:
    """The vector in int8, and the factor that gives it unit length again."""
    codes = np.rint(vector * (127 / np.abs(vector).max()))
    return codes.astype(np.int8), 1 / float(np.sqrt(codes @ codes))


class VectorLane:
    def __init__(self, dimensions: int, saved: Arrays) -> None:
        self._names = [f"{dimensions}.{part}" for part in ("codes", "scales", "slots")]
        empty = np.empty((0, dimensions), np.int8), np.empty(0, np.float32), np.empty(0, np.intp)
        self._codes, self._scales, self._slots = map(Column, [saved[name] for name in self._names] if saved else empty)

    def packed(self, live: Mask) -> Arrays:
        rows = live[self._slots.values]
        parts = self._codes.values[rows], self._scales.values[rows], (live.cumsum() - 1)[self._slots.values[rows]]
        return dict(zip(self._names, parts, strict=True))

    def add(self, slot: int, passages: Vectors) -> None:
        for passage in passages:
            codes, scale = _quantized(passage)
            self._codes.append(codes)
            self._scales.append(scale)
            self._slots.append(slot)

    def over(self, selected: Mask) -> Callable[[Vectors, int], Scored]:
        """A function that gives at least so many of the closest slots, each with the cosine of its closest passage.

        It is good until the lane grows.
        """
        rows = np.flatnonzero(selected.take(self._slots.values))
        if not len(rows):
            return lambda _query, _limit: NOTHING
        codes, scales, owners = self._codes.values, self._scales.values.take(rows), self._slots.values.take(rows)

        def score(query: Vectors, limit: int) -> Scored:
            query_codes, _ = _quantized(query)
            # Products are integers, so both ways agree exactly.
            if len(rows) > _SCAN_ALL_SHARE * len(codes):
                products = _products(query_codes, codes).take(rows)
            else:
                products = _products(query_codes, codes.take(rows, axis=0))
            top = _closest(products * scales, owners, limit + _SPARE_HITS)
            # Again with the query as it is, which takes away its share of the rounding.
            cosines = (codes.take(rows.take(top), axis=0) * query).sum(axis=1) * scales.take(top)
            slots, firsts = np.unique(owners.take(top), return_index=True)
            return slots, np.maximum.reduceat(cosines, firsts)

        return score


def _closest(scores: NDArray[np.float32], owners: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """The best rows, with all that tie, and enough of them to have `count` owners."""
    depth = count
    while depth < len(scores):
        top = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
        if np.count_nonzero(np.diff(owners.take(top))) + 1 >= count:
            return top
        depth *= 3
    return np.arange(len(scores))


def _products(query: NDArray[np.int8], rows: NDArray[np.int8]) -> NDArray[np.float32]:
    def scan(part: NDArray[np.int8]) -> NDArray[np.float32]:
        return np.asarray(numkong.cdist(query[None], part, "dot", out_dtype="float32")).reshape(-1)

    if (threads := min(len(rows) // _ROWS_PER_THREAD, _MOST_THREADS)) < 2:
        return scan(rows)
    mine, *others = np.array_split(rows, threads)
    with ThreadPoolExecutor(len(others)) as pool:
        theirs = pool.map(scan, others)
        return np.concatenate([scan(mine), *theirs])
