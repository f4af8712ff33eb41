"""Keeps an index in this process in step with the memories of some access keys."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, Status
from agent_memory.store.database import Database, Transaction
from agent_memory.store.tables.changes import Mark
from agent_memory.warrant.policy import Policy


class _Discarding(Protocol):
    def discard(self, memory_id: str, /) -> None: ...


_Index = TypeVar("_Index", bound=_Discarding)


class Mirror(Generic[_Index]):
    """An index of the memories with the access keys that have been asked for. It catches up from the change log."""

    def __init__(
        self,
        database: Database,
        empty: Callable[[], _Index],
        add: Callable[[_Index, Memory, int, Policy], None],
        statuses: frozenset[Status],
    ) -> None:
        self._database, self._empty, self._add, self._statuses = database, empty, add, statuses
        self._lock = threading.Lock()
        self._clear(None)

    @contextmanager
    def current(self, keys: Collection[int], policy: Policy) -> Iterator[_Index]:
        """The index, with at least the memories that have these keys. Call it outside any transaction."""
        # The transaction begins under the lock, so that it sees no older a store than the index has.
        with self._lock:
            with self._database.read() as tx:
                if policy is not self._policy:
                    self._clear(policy)
                self._drop_changed(tx)
                self._load(tx, keys, policy)
            yield self._index

    def drop_changed(self) -> None:
        """Drop the memories that have changed, unless the index is in use. Its next use reads them again."""
        if self._keys and self._lock.acquire(blocking=False):
            try:
                with self._database.read() as tx:
                    self._drop_changed(tx)
            finally:
                self._lock.release()

    def _clear(self, policy: Policy | None) -> None:
        self._policy, self._index, self._mark = policy, self._empty(), Mark()
        self._keys: set[int] = set()
        self._to_read: dict[str, int] = {}

    # `_mark`, `_to_read` and `_keys` move only after the work they stand for, so the next use makes good a failure.
    def _drop_changed(self, tx: Transaction) -> None:
        head, is_unbroken = tx.changes.head_since(self._mark)
        if head == self._mark and self._keys:
            return
        if not (self._keys and is_unbroken):
            self._clear(self._policy)
        for each in tx.changes.between(self._mark.seq, head.seq) if self._keys else ():
            self._index.discard(each.memory_id)
            self._to_read.pop(each.memory_id, None)
            if each.key_now in self._keys:
                self._to_read[each.memory_id] = each.key_now
        self._mark = head

    def _load(self, tx: Transaction, keys: Collection[int], policy: Policy) -> None:
        for memory in tx.memories.many(self._to_read).values():
            if memory.status in self._statuses:
                self._add(self._index, memory, self._to_read[memory.id], policy)
        self._to_read.clear()
        for key in set(keys) - self._keys:
            for memory in tx.memories.last_updated(Selection((key,), self._statuses), None):
                self._add(self._index, memory, key, policy)
            self._keys.add(key)
