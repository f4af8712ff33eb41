"""An exhaustive scan of the selected rows' vectors, held as int8. A filtered graph index would miss neighbours."""

import numkong
import numpy as np
from numpy.typing import NDArray

from agent_memory.search.column import NOTHING, Column, Mask, Scored
from agent_memory.store.vectors import Vectors

# Past this share of the rows, scanning them all is faster than copying the selected ones out.
_SCAN_ALL_SHARE = 0.3


def _quantized(vector: Vectors) -> tuple[NDArray[np.int8], float]:
    """The vector in int8, and the factor that gives it unit length again."""
    codes = np.rint(vector * (127 / np.abs(vector).max()))
    return codes.astype(np.int8), 1 / float(np.sqrt(codes @ codes))


class VectorLane:
    def __init__(self, dimensions: int) -> None:
        self._codes = Column(np.int8, dimensions)
        self._scales = Column(np.float32)
        self._slots = Column(np.intp)

    def add(self, slot: int, passages: Vectors) -> None:
        for passage in passages:
            codes, scale = _quantized(passage)
            self._codes.append(codes)
            self._scales.append(scale)
            self._slots.append(slot)

    def score(self, query: Vectors, selected: Mask) -> Scored:
        """The cosine of each selected slot's closest passage. Products are integers, so both paths agree exactly."""
        rows = np.flatnonzero(selected.take(self._slots.values))
        if not len(rows):
            return NOTHING
        codes, scale = _quantized(query)
        if len(rows) > _SCAN_ALL_SHARE * len(self._slots):
            products = _products(codes, self._codes.values).take(rows)
        else:
            products = _products(codes, self._codes.values.take(rows, axis=0))
        cosines = products * self._scales.values.take(rows) * np.float32(scale)
        slots = self._slots.values.take(rows)
        firsts = np.flatnonzero(np.concatenate([[True], slots[1:] != slots[:-1]]))
        if len(firsts) == len(slots):
            return slots, cosines
        return slots.take(firsts), np.maximum.reduceat(cosines, firsts)


def _products(query: NDArray[np.int8], rows: NDArray[np.int8]) -> NDArray[np.float32]:
    return np.asarray(numkong.cdist(query[None], rows, "dot")).reshape(-1).astype(np.float32)
