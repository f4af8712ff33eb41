"""A file of the in-process retrievers, which spares a start their rebuilding. It can be deleted at any time."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock

from agent_memory.errors import Unavailable
from agent_memory.search.column import Arrays

log = logging.getLogger(__name__)

_WAIT_SECONDS = 30


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self._path, self._part, self._lock = (folder / f"lanes.{each}" for each in ("snapshot", "part", "lock"))

    def exists(self) -> bool:
        return self._path.exists()

    def read(self) -> Arrays:
        """Nothing, unless the file is whole."""
        try:
            with self._path.open("rb") as file, np.load(file) as arrays:
                if arrays.zip.testzip() is None:
                    return dict(arrays)
        except FileNotFoundError:
            return {}
        # Damage makes zipfile and numpy raise errors of many kinds.
        except Exception:
            pass
        log.warning("The search snapshot is damaged. It is made again from the database.")
        return {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The index is read for the file under this lock, so an erasure comes wholly before, or removes the file."""
        try:
            with FileLock(self._lock, _WAIT_SECONDS, mode=0o600):
                try:
                    yield
                finally:
                    self._part.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"The search snapshot cannot be changed ({error.strerror or 'busy'}).") from None

    def write(self, arrays: Arrays) -> None:
        with open(self._part, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            np.savez(file, allow_pickle=False, **arrays)
        self._part.replace(self._path)

    def remove(self) -> None:
        with self.locked():
            self._path.unlink(missing_ok=True)
