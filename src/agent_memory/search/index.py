"""The in-memory lanes. The database is the truth; this is a cache that catches up from the change log."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from agent_memory.memories.record import Status
from agent_memory.search.column import NOTHING, Column, Mask, Scored
from agent_memory.search.fusion import LANE_DEPTH, Ranking, fuse
from agent_memory.search.terms import query_terms, terms
from agent_memory.search.text_lane import TextLane
from agent_memory.search.vector_lane import VectorLane
from agent_memory.store.database import Transaction
from agent_memory.store.memories import Selection
from agent_memory.store.vectors import Entry, Vectors

_STATUS_BITS = {status: 1 << position for position, status in enumerate(Status)}
_NEVER = np.iinfo(np.int64).max


class Lanes:
    """Each version of a memory takes the next slot. The slot that it had before is retired: it matches no status."""

    def __init__(self) -> None:
        self._slot_of: dict[int, int] = {}
        self._numbers = Column(np.int64)
        self._keys = Column(np.intp)
        self._statuses = Column(np.uint8)
        self._valid_until = Column(np.int64)
        self._tagged: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self._highest_key = 0
        self._text = TextLane()
        # By dimension: an endpoint can change its model and keep its name.
        self._vectors: dict[int, VectorLane] = {}

    @property
    def is_mostly_retired(self) -> bool:
        return len(self._numbers) > 2 * len(self._slot_of) + 1000

    def put(self, entry: Entry) -> None:
        number, key, memory, embedded = entry
        if number in self._slot_of:
            self._statuses.values[self._slot_of[number]] = 0
        slot = self._slot_of[number] = len(self._numbers)
        self._numbers.append(number)
        self._keys.append(key)
        self._highest_key = max(self._highest_key, key)
        self._statuses.append(_STATUS_BITS[memory.status])
        self._valid_until.append(_NEVER if memory.valid_until is None else memory.valid_until)
        for tag in memory.tags:
            self._tagged[tag].append(slot)
        self._text.append(terms(" ".join([memory.title or "", memory.content, *memory.tags])))
        if embedded is not None:
            dimensions = embedded.shape[1]
            if dimensions not in self._vectors:
                self._vectors[dimensions] = VectorLane(dimensions)
            self._vectors[dimensions].add(slot, embedded)

    def search(self, query: str, vector: Vectors | None, selection: Selection) -> Ranking:
        """Both lanes, fused. With no vector, full text answers alone."""
        selected = self._mask(selection)
        by_text = self._best(self._text.score(query_terms(query), selected), LANE_DEPTH)
        return fuse(by_text, self._best(self._cosines(vector, selected), LANE_DEPTH))

    def similar(self, vector: Vectors, selection: Selection, at_least: float) -> Ranking:
        """Every selected memory with a passage this close."""
        slots, cosines = self._cosines(vector, self._mask(selection))
        close = cosines >= at_least
        return self._best((slots[close], cosines[close]), len(slots))

    def _cosines(self, vector: Vectors | None, selected: Mask) -> Scored:
        if vector is None or len(vector) not in self._vectors:
            return NOTHING
        return self._vectors[len(vector)].score(vector, selected)

    def _mask(self, selection: Selection) -> Mask:
        keys = np.array(selection.keys, np.intp)
        admitted = np.zeros(self._highest_key + 1, np.bool_)
        admitted[keys[keys <= self._highest_key]] = True
        selected: Mask = admitted.take(self._keys.values)
        selected &= (self._statuses.values & sum(_STATUS_BITS[status] for status in selection.statuses)) != 0
        if selection.unexpired_at is not None:
            selected &= self._valid_until.values > selection.unexpired_at
        for tag in selection.tags:
            tagged = np.zeros_like(selected)
            tagged[np.array(self._tagged.get(tag, ()), np.intp)] = True
            selected &= tagged
        return selected

    def _best(self, scored: Scored, limit: int) -> Ranking:
        """Ties go to the newer memory, and never by slot, so that every process ranks alike."""
        slots, scores = scored
        if len(scores) > limit:
            top = np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])
            slots, scores = slots.take(top), scores.take(top)
        numbers = self._numbers.values.take(slots)
        order = np.lexsort((-numbers, -scores))[:limit]
        return list(zip(numbers[order].tolist(), scores[order].tolist(), strict=True))


class Index:
    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._lanes: Lanes | None = None
        self._seq = 0

    @contextmanager
    def current(self, tx: Transaction) -> Iterator[Lanes]:
        """The lanes exactly as `tx` sees the store, for one thread at a time.

        `tx` must not have read yet: its snapshot is then taken under the lock, and is no older than the lanes.
        """
        with self._lock:
            head = tx.changes.head()
            if self._lanes is None or head != self._seq:
                # Set aside meanwhile, so that a failure half-way leads to a rebuild.
                lanes, self._lanes = self._lanes, None
                changed: Sequence[str] | None = None
                if lanes and head > self._seq and not lanes.is_mostly_retired:
                    changed = tx.changes.changed_after(self._seq)
                if lanes is None or changed is None:
                    lanes = Lanes()
                for entry in tx.vectors.entries(self._model, changed):
                    lanes.put(entry)
                self._lanes, self._seq = lanes, head
            yield self._lanes
