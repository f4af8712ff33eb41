"""Keeps the in-process retrievers in step with the database, which is the truth, by way of its change log."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import numpy as np

from agent_memory.domain.filters import NUMERIC_COLUMNS
from agent_memory.errors import Unavailable
from agent_memory.search.in_process import InProcessRetrievers
from agent_memory.search.snapshot import Snapshot
from agent_memory.store.database import Database, Transaction

log = logging.getLogger(__name__)

# Fewer memories than this are indexed in a moment, and are not worth packing.
_FEW = 1000
_UNSAVED_SHARE = 0.1
# Read once, since an upgrade changes what is installed under a running process. The number is of the file's layout.
_MADE_BY = 3, version("agent-memory"), version("PyStemmer")


class Index:
    def __init__(self, database: Database, model: str, snapshot: Snapshot) -> None:
        self._database, self._model, self._snapshot = database, model, snapshot
        self._lock = threading.Lock()
        self._retrievers: InProcessRetrievers | None = None
        self._seq = self._unsaved = 0
        self._had_file = self.is_warm = False

    @contextmanager
    def current(self, tx: Transaction) -> Iterator[InProcessRetrievers]:
        """The retrievers exactly as `tx` sees the store, for one thread at a time.

        `tx` must not have read yet: what it sees is then fixed under the lock, and is no older than the retrievers.
        """
        with self._lock:
            head = tx.changes.head()
            if self._retrievers is None or head != self._seq:
                # Set aside meanwhile, so that a failure half-way leads to a fresh start.
                retrievers, self._retrievers = self._retrievers, None
                self._retrievers = self._caught_up(tx, self._restored(tx) if retrievers is None else retrievers, head)
                self._seq, self.is_warm = head, True
            yield self._retrievers

    def keep_up(self) -> None:
        """Catch up ahead of the next search."""
        with self._database.read() as tx, self.current(tx):
            pass
        self.save()

    def save(self) -> None:
        """Write the snapshot, if that would spare the next start much. A failure waits for as many changes again."""
        size = retrievers.slots if (retrievers := self._retrievers) else 0
        is_gone = self._had_file and size >= _FEW and not self._snapshot.exists()
        if not is_gone and self._unsaved < max(_FEW, _UNSAVED_SHARE * size):
            return
        self._unsaved, self._had_file = 0, False
        try:
            with self._snapshot.locked():
                with self._database.read() as tx, self.current(tx) as retrievers:
                    arrays = {
                        **retrievers.packed(),
                        "seq": np.array(self._seq),
                        "mark": np.array(self._mark(tx, self._seq)),
                    }
                self._snapshot.write(arrays)
            self._had_file = True
        except Unavailable as error:
            log.warning("%s The next start will be slower.", error)

    def _caught_up(self, tx: Transaction, retrievers: InProcessRetrievers | None, head: int) -> InProcessRetrievers:
        since = self._seq if retrievers and head >= self._seq and tx.changes.has_all_after(self._seq) else None
        if retrievers is None or since is None:
            retrievers = InProcessRetrievers({})
        for entry in tx.vectors.entries(self._model, since):
            retrievers.put(entry)
            self._unsaved += 1
        is_mostly_retired = 2 * retrievers.retired > retrievers.slots + _FEW
        return InProcessRetrievers(retrievers.packed(), retrievers.guided.items()) if is_mostly_retired else retrievers

    def _restored(self, tx: Transaction) -> InProcessRetrievers | None:
        saved = self._snapshot.read()
        if not {"seq", "mark"} <= saved.keys() or str(saved["mark"]) != self._mark(tx, int(saved["seq"])):
            return None
        self._seq, self._unsaved, self._had_file = int(saved["seq"]), 0, True
        guided = saved["guided"].tolist()
        return InProcessRetrievers(saved, zip(guided, tx.memories.numbered(guided), strict=True))

    def _mark(self, tx: Transaction, seq: int) -> str:
        """It differs for another release, model or store, and for a backup that has since gone another way."""
        entries = [(each.memory_id, each.revision, each.at) for each in tx.changes.between(seq - 1, seq)]
        return repr((_MADE_BY, list(NUMERIC_COLUMNS), self._model, entries))
