"""Keeps an index in this process in step with the memories of some access keys."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, Protocol, TypeVar

from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory, Status
from agent_memory.store.database import Database, Transaction
from agent_memory.store.tables.changes import Mark
from agent_memory.warrant.policy import Policy

_BATCH = 32


class _Indexing(Protocol):
    def add(self, memory_id: str, item: Any, key: int, /) -> None: ...

    def discard(self, memory_id: str, /) -> None: ...


_Index = TypeVar("_Index", bound=_Indexing)


@dataclass(frozen=True, slots=True, eq=False)
class _Unread:
    """Marks a memory that is yet to be indexed. Each change to the memory gives it a new mark."""

    key: int


class _State(Generic[_Index]):
    """An index under one policy, and what it lacks. It is changed only under its lock."""

    def __init__(self, policy: Policy, empty: Callable[[], _Index]) -> None:
        self.policy, self.lock, self._empty = policy, threading.Lock(), empty
        self._clear()

    def _clear(self) -> None:
        self.index = self._empty()
        self._read_at: set[Mark] = set()
        self.keys: set[int] = set()
        self._unread: dict[str, _Unread] = {}

    def follow(self, key: int, ids: list[str], mark: Mark) -> None:
        """Take in a key that these memories had at `mark`. The log is read again from there."""
        if key not in self.keys:
            self._unread |= dict.fromkeys(ids, _Unread(key))
            self._read_at.add(mark)
            self.keys.add(key)

    # `_read_at` and `_unread` move only after the work that they stand for, so the next use makes good a failure.
    def drop_changed(self, tx: Transaction) -> None:
        if not self.keys:
            return
        (head, *_), are_unbroken = zip(*map(tx.changes.head_since, self._read_at), strict=True)
        if not all(are_unbroken):
            self._clear()
            return
        since = min(each.seq for each in self._read_at)
        for each in tx.changes.between(since, head.seq) if since < head.seq else ():
            self.index.discard(each.memory_id)
            self._unread.pop(each.memory_id, None)
            if each.key_now in self.keys:
                self._unread[each.memory_id] = _Unread(each.key_now)
        self._read_at = {head}

    def next_batch(self, keys: Collection[int]) -> dict[str, _Unread]:
        """Some unread memories with these keys. They go to the back, so that another thread takes others."""
        ids = list(islice((each for each, unread in self._unread.items() if unread.key in keys), _BATCH))
        batch = {each: self._unread.pop(each) for each in ids}
        self._unread |= batch
        return batch

    def add(self, batch: dict[str, _Unread], items: dict[str, object]) -> None:
        """Index what was made of a batch, except for the memories that have changed since it was taken."""
        for memory_id, unread in batch.items():
            if self._unread.get(memory_id) is unread:
                if memory_id in items:
                    self.index.add(memory_id, items[memory_id], unread.key)
                del self._unread[memory_id]


class Mirror(Generic[_Index]):
    """An index of the memories with the access keys that have been asked for. It catches up from the change log.

    A caller reads only the memories with its own keys, and all but the last few of them outside the lock. So one who
    has many secrets keeps nobody else waiting.
    """

    def __init__(
        self,
        database: Database,
        empty: Callable[[], _Index],
        prepare: Callable[[Memory, Policy], object],
        statuses: frozenset[Status],
    ) -> None:
        self._database, self._empty, self._prepare, self._statuses = database, empty, prepare, statuses
        self._lock = threading.Lock()
        self._state: _State[_Index] | None = None

    @contextmanager
    def current(self, keys: Collection[int], policy: Policy) -> Iterator[_Index]:
        """The index, with at least the memories that have these keys. Call it outside any transaction."""
        with self._lock:
            if (state := self._state) is None or state.policy is not policy:
                state = self._state = _State(policy, self._empty)
        wanted = set(keys)
        while True:
            for key in wanted - state.keys:
                self._follow(state, key)
            # The transaction begins under the lock, so that it sees no older a store than the index has.
            with state.lock:
                with self._database.read() as tx:
                    state.drop_changed(tx)
                    batch = state.next_batch(wanted)
                    memories = tx.memories.many(batch)
                if len(batch) < _BATCH and wanted <= state.keys:
                    state.add(batch, self._prepared(memories, policy))
                    yield state.index
                    return
            items = self._prepared(memories, policy)
            with state.lock:
                state.add(batch, items)

    def drop_changed(self) -> None:
        """Drop the memories that have changed, unless the index is in use. Its next use reads them again."""
        if (state := self._state) and state.lock.acquire(blocking=False):
            try:
                with self._database.read() as tx:
                    state.drop_changed(tx)
            finally:
                state.lock.release()

    def _follow(self, state: _State[_Index], key: int) -> None:
        with self._database.read() as tx:
            head, _ = tx.changes.head_since(Mark())
            memories = tx.memories.last_updated(Selection((key,), self._statuses), None)
        with state.lock:
            state.follow(key, [each.id for each in memories], head)

    def _prepared(self, memories: dict[str, Memory], policy: Policy) -> dict[str, object]:
        return {each.id: self._prepare(each, policy) for each in memories.values() if each.status in self._statuses}
