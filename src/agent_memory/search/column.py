"""A numpy array that grows at its end."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Mask = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]
"""The retrievers, or a part of them, packed for a snapshot."""
Scored = tuple[NDArray[np.intp], NDArray[np.floating[Any]]]
"""Slots of the index, and a score for each."""
NOTHING: Scored = (np.empty(0, np.intp), np.empty(0, np.float32))


class Column:
    def __init__(self, values: NDArray[Any]) -> None:
        self._room, self._size = values, len(values)

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> NDArray[Any]:
        return self._room[: self._size]

    def append(self, value: ArrayLike) -> None:
        if self._size == len(self._room):
            # The new half is not written to, so it takes no memory until it is used.
            larger = np.empty((2 * self._size + 64, *self._room.shape[1:]), self._room.dtype)
            larger[: self._size] = self._room
            self._room = larger
        self._room[self._size] = value
        self._size += 1
