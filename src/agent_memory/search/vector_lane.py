"""An exhaustive scan of the selected rows' vectors, held as int8. A filtered graph index would miss neighbours."""

from collections.abc import Callable

import numkong
import numpy as np
from numpy.typing import NDArray

from agent_memory.search.column import NOTHING, Arrays, Column, Mask, Scored
from agent_memory.store.vectors import Vectors

# Past this share of the rows, scanning them all is faster than copying the selected ones out.
_SCAN_ALL_SHARE = 0.3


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

    def over(self, selected: Mask) -> Callable[[Vectors], Scored]:
        """A function that gives the cosine of each selected slot's closest passage. It is good until the lane grows."""
        rows = np.flatnonzero(selected.take(self._slots.values))
        if not len(rows):
            return lambda _query: NOTHING
        codes, scales, owners = self._codes.values, self._scales.values.take(rows), self._slots.values.take(rows)
        firsts = np.flatnonzero(np.concatenate([[True], owners[1:] != owners[:-1]]))
        slots = owners.take(firsts)

        def score(query: Vectors) -> Scored:
            query_codes, query_scale = _quantized(query)
            # Products are integers, so both ways agree exactly.
            if len(rows) > _SCAN_ALL_SHARE * len(codes):
                products = _products(query_codes, codes).take(rows)
            else:
                products = _products(query_codes, codes.take(rows, axis=0))
            cosines = products * scales * np.float32(query_scale)
            return slots, cosines if len(slots) == len(rows) else np.maximum.reduceat(cosines, firsts)

        return score


def _products(query: NDArray[np.int8], rows: NDArray[np.int8]) -> NDArray[np.float32]:
    return np.asarray(numkong.cdist(query[None], rows, "dot", out_dtype="float32")).reshape(-1)
