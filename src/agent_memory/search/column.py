"""A numpy array that grows at its end."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Mask = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]
"""Named arrays, in which the in-process index is saved to a snapshot."""
Scored = tuple[NDArray[np.intp], NDArray[np.floating[Any]]]
"""Slots, which are positions in the in-process index, and a score for each."""
NOTHING: Scored = (np.empty(0, np.intp), np.empty(0, np.float32))


class Column:
    def __init__(self, values: NDArray[Any]) -> None:
        self._buffer, self._size = values, len(values)

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> NDArray[Any]:
        return self._buffer[: self._size]

    def append(self, value: ArrayLike) -> None:
        self._make_room(1)
        self._buffer[self._size] = value
        self._size += 1

    def extend(self, values: NDArray[Any]) -> None:
        self._make_room(len(values))
        self._buffer[self._size : self._size + len(values)] = values
        self._size += len(values)

    def _make_room(self, more: int) -> None:
        if self._size + more > len(self._buffer):
            # The spare part is not written to, so it takes no memory until it is used.
            larger = np.empty((2 * self._size + more + 64, *self._buffer.shape[1:]), self._buffer.dtype)
            larger[: self._size] = self.values
            self._buffer = larger
