"""Keeps the in-process search index up to date, by following the database's change log."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import numpy as np

from agent_memory.domain.filters import NUMERIC_COLUMNS
from agent_memory.errors import Unavailable
from agent_memory.search.in_process import InProcessRetrievers
from agent_memory.search.retrievers import Retrievers
from agent_memory.search.snapshot import Snapshot
from agent_memory.search.stored_snapshot import StoredSnapshot
from agent_memory.search.subjects import SubjectIndexes, Together
from agent_memory.store.database import Database, Transaction
from agent_memory.store.tables.changes import Mark

log = logging.getLogger(__name__)

# An index of fewer memories is rebuilt in a moment, so it is neither saved nor compacted.
_FEW = 1000
_UNSAVED_SHARE = 0.1
# Saving holds up searches and writes, so the snapshot that an erasure deleted waits for this long a lull, or the close.
_LULL_SECONDS = 5
# The snapshot's format and the versions that wrote it. Read once, as an upgrade can change them under a running
# process.
_MADE_BY = 7, version("agent-memory"), version("PyStemmer")


class Index:
    """The search index, which each process keeps in memory."""

    def __init__(self, database: Database, model: str, snapshot: Snapshot | StoredSnapshot) -> None:
        self._database, self._model, self._snapshot = database, model, snapshot
        self._lock = threading.Lock()
        self._retrievers: InProcessRetrievers | None = None
        self._subjects = SubjectIndexes(model)
        self._mark, self._unsaved = Mark(), 0
        self._busy_until = 0.0
        self._had_file = self.is_warm = False

    @contextmanager
    def current(self, tx: Transaction, subject: str | None = None) -> Iterator[Retrievers]:
        """Locks the retrievers, and brings them to exactly the state of the store that `tx` sees.

        `tx` must not have read yet, so that its snapshot is taken under the lock and is no older than the retrievers.
        They have the memories of no subject but this one.
        """
        self._busy_until = time.monotonic() + _LULL_SECONDS
        if subject is None:
            with self._shared(tx) as shared:
                yield shared
            return
        with self._subjects.borrowed(subject) as own:
            # A subject is loaded before the lock is taken, so that a large one holds up nobody else.
            if own.is_cold:
                self._database.read_before(tx, own.caught_up)
            with self._shared(tx) as shared:
                yield Together(own.caught_up(tx), shared)

    def forget(self, subject: str) -> None:
        self._subjects.forget(subject)

    @contextmanager
    def _shared(self, tx: Transaction) -> Iterator[InProcessRetrievers]:
        with self._lock:
            head, is_unbroken = tx.changes.head_since(self._mark)
            if self._retrievers is None or head != self._mark:
                # Unset the retrievers while they are updated, so that a failure half-way leads to a rebuild.
                retrievers, self._retrievers = self._retrievers if is_unbroken else None, None
                self._retrievers = self._caught_up(tx, retrievers or self._restored(tx))
                self._mark, self.is_warm = head, True
            yield self._retrievers

    def keep_up(self) -> None:
        """Applies new changes now, so that the next search need not."""
        with self._database.read() as tx, self._shared(tx):
            pass
        self.save(is_quiet=time.monotonic() > self._busy_until)

    def save(self, *, is_quiet: bool = True) -> None:
        """Writes the snapshot if enough has changed since the last one. After a failure, the count starts again."""
        size = retrievers.slots if (retrievers := self._retrievers) else 0
        is_gone = is_quiet and self._had_file and size >= _FEW and not self._snapshot.exists()
        if not is_gone and self._unsaved < max(_FEW, _UNSAVED_SHARE * size):
            return
        self._unsaved, self._had_file = 0, False
        try:
            with self._snapshot.locked():
                with self._database.read() as tx, self._shared(tx) as retrievers:
                    arrays = {
                        **retrievers.packed(),
                        "seq": np.array(self._mark.seq),
                        "mark": np.array(self._fingerprint(tx, self._mark.seq)),
                    }
                self._snapshot.write(arrays)
            self._had_file = True
        except Unavailable as error:
            log.warning("%s The next start will be slower.", error)

    def _caught_up(self, tx: Transaction, retrievers: InProcessRetrievers | None) -> InProcessRetrievers:
        since = self._mark.seq if retrievers else None
        retrievers = retrievers or InProcessRetrievers({})
        for entry in tx.vectors.entries(self._model, since):
            retrievers.put(entry)
            self._unsaved += 1
        is_mostly_retired = 2 * retrievers.retired > retrievers.slots + _FEW
        return InProcessRetrievers(retrievers.packed(), retrievers.guided.items()) if is_mostly_retired else retrievers

    def _restored(self, tx: Transaction) -> InProcessRetrievers | None:
        saved = self._snapshot.read(tx)
        if not {"seq", "mark"} <= saved.keys() or str(saved["mark"]) != self._fingerprint(tx, int(saved["seq"])):
            return None
        if not tx.changes.has_all_after(seq := int(saved["seq"])):
            return None
        self._mark, self._unsaved, self._had_file = Mark(seq), 0, True
        guided = saved["guided"].tolist()
        return InProcessRetrievers(saved, zip(guided, tx.memories.numbered(guided), strict=True))

    def _fingerprint(self, tx: Transaction, seq: int) -> str:
        """Identifies the release, model and history at change `seq`. A snapshot must match this to be used."""
        entries = [(each.memory_id, each.revision, each.at) for each in tx.changes.between(seq - 1, seq)]
        return repr((_MADE_BY, list(NUMERIC_COLUMNS), self._model, entries))
