"""The snapshot of the search index on PostgreSQL. It is in the database, where any node's erasure can reach it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

import numpy as np

from agent_memory.common.times import MINUTE, Clock
from agent_memory.errors import Unavailable
from agent_memory.search.column import Arrays
from agent_memory.store.database import Database, Transaction
from agent_memory.store.tables.snapshot import SnapshotRows

# All nodes find a new snapshot due at the same moment, and after each erasure. Only the first in this time saves one.
_REST = MINUTE
_WAIT_SECONDS = 30


class StoredSnapshot:
    """Has the methods of `Snapshot`."""

    _locked_rows: SnapshotRows

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        # Threads queue here with no connection, since the one that saves needs a second to read the store.
        self._turn = threading.Lock()

    def exists(self) -> bool:
        """Whether there is a snapshot. While no other can be saved, one that was removed counts too."""
        with suppress(Unavailable), self._database.read() as tx:
            rows = SnapshotRows(tx.connection)
            return bool(rows.names()) or self._is_resting(rows)
        return True

    def read(self, tx: Transaction) -> Arrays:
        rows = SnapshotRows(tx.connection)
        return {name: np.load(BytesIO(rows.get(name))) for name in rows.names()}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Saving and erasing both take this lock, so no snapshot keeps an erased memory's words."""
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("The search snapshot cannot be changed (busy).")
        try:
            with self._database.aside("snapshot") as connection:
                self._locked_rows = SnapshotRows(connection)
                yield
        finally:
            self._turn.release()

    def write(self, arrays: Arrays) -> None:
        if self._is_resting(rows := self._locked_rows):
            return
        rows.clear()
        for name, array in arrays.items():
            np.save(file := BytesIO(), array, allow_pickle=False)
            rows.add(name, file.getbuffer(), self._clock())

    def remove(self) -> None:
        with self.locked():
            self._locked_rows.blank()

    def _is_resting(self, rows: SnapshotRows) -> bool:
        return (saved_at := rows.saved_at()) is not None and abs(self._clock() - saved_at) < _REST
