"""A file that saves the in-process index, so that a start need not rebuild it. It can be deleted at any time."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from agent_memory.errors import Unavailable
from agent_memory.search.column import Arrays
from agent_memory.store.database import Transaction

log = logging.getLogger(__name__)

_WAIT_SECONDS = 30


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self._path, self._part, self._lock = (folder / f"lanes.{each}" for each in ("snapshot", "part", "lock"))

    def exists(self) -> bool:
        return self._path.exists()

    def read(self, _tx: Transaction) -> Arrays:
        """The saved arrays, or none if the file is missing or damaged."""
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
        """Locks the file. Saving and erasing both take this lock, so no snapshot keeps an erased memory's words."""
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
        with self.locked(), suppress(FileNotFoundError):
            # Freeing a large file takes longer than the rest of an erasure. That is left to the last close, in the
            # background, where an open file can be deleted.
            held = os.open(self._path, os.O_RDONLY) if os.name == "posix" else None
            try:
                self._path.unlink()
            finally:
                if held is not None:
                    threading.Thread(target=os.close, args=[held]).start()
