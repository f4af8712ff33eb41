"""The in-memory lanes. The database is the truth; this is a cache that catches up from the change log."""

import threading
from array import array
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from agent_memory.memories.indexing import terms_of
from agent_memory.memories.record import Memory, Status
from agent_memory.search.column import NOTHING, Column, Mask, Scored
from agent_memory.search.fusion import LANE_DEPTH, Ranking
from agent_memory.search.lanes import Lanes
from agent_memory.search.text_lane import TextLane
from agent_memory.search.vector_lane import VectorLane
from agent_memory.store.database import Transaction
from agent_memory.store.memories import Selection
from agent_memory.store.vectors import Entry, Vectors

_STATUS_BITS = {status: 1 << position for position, status in enumerate(Status)}
_NEVER = np.iinfo(np.int64).max
_PREPARED_SELECTIONS = 8


@dataclass(frozen=True, slots=True)
class _Scorers:
    by_text: Callable[[Sequence[str]], Scored]
    by_size: dict[int, Callable[[Vectors], Scored]]


class _HeldLanes(Lanes):
    """Each version of a memory takes the next slot. The slot that it had before is retired: it matches no status."""

    def __init__(self) -> None:
        self._slot_of: dict[int, int] = {}
        self._numbers = Column(np.int64)
        self._keys = Column(np.intp)
        self._statuses = Column(np.uint8)
        self._valid_until = Column(np.int64)
        self._tagged: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self.highest_key = 0
        self._text = TextLane()
        # By dimension: an endpoint can change its model and keep its name.
        self._vectors: dict[int, VectorLane] = {}
        self._expiries = [-_NEVER]
        self._prepared: dict[Selection, _Scorers] = {}
        self.guided: dict[int, Memory] = {}

    @property
    def is_mostly_retired(self) -> bool:
        return len(self._numbers) > 2 * len(self._slot_of) + 1000

    def put(self, entry: Entry) -> None:
        number, key, memory, embedded = entry
        self._prepared.clear()
        if number in self._slot_of:
            self._statuses.values[self._slot_of[number]] = 0
        slot = self._slot_of[number] = len(self._numbers)
        self._numbers.append(number)
        self._keys.append(key)
        self.guided.pop(number, None)
        if memory.guidance_approved:
            self.guided[number] = memory
        self.highest_key = max(self.highest_key, key)
        self._statuses.append(_STATUS_BITS[memory.status])
        self._valid_until.append(_NEVER if memory.valid_until is None else memory.valid_until)
        if memory.valid_until is not None:
            insort(self._expiries, memory.valid_until)
        for tag in memory.tags:
            self._tagged[tag].append(slot)
        self._text.append(terms_of(memory))
        if embedded is not None:
            dimensions = embedded.shape[1]
            if dimensions not in self._vectors:
                self._vectors[dimensions] = VectorLane(dimensions)
            self._vectors[dimensions].add(slot, embedded)

    def by_text(self, words: Sequence[str], selection: Selection) -> Ranking:
        return self._best(self._scorers(selection).by_text(words), LANE_DEPTH)

    def by_vector(self, vector: Vectors, selection: Selection, limit: int, at_least: float | None) -> Ranking:
        scorer = self._scorers(selection).by_size.get(len(vector))
        slots, cosines = scorer(vector) if scorer else NOTHING
        close = slice(None) if at_least is None else cosines >= at_least
        return self._best((slots[close], cosines[close]), limit)

    def _scorers(self, selection: Selection) -> _Scorers:
        """Kept until the next write, since a caller's searches all run over the same rows."""
        if selection.unexpired_at is not None:
            # All times between two expiries select alike.
            last_expiry = self._expiries[bisect_right(self._expiries, selection.unexpired_at) - 1]
            selection = replace(selection, unexpired_at=last_expiry)
        if selection not in self._prepared:
            if len(self._prepared) >= _PREPARED_SELECTIONS:
                del self._prepared[next(iter(self._prepared))]
            selected = self._mask(selection)
            by_size = {dimensions: lane.over(selected) for dimensions, lane in self._vectors.items()}
            self._prepared[selection] = _Scorers(self._text.over(selected), by_size)
        return self._prepared[selection]

    def _mask(self, selection: Selection) -> Mask:
        keys = np.array(selection.keys, np.intp)
        admitted = np.zeros(self.highest_key + 1, np.bool_)
        admitted[keys[keys <= self.highest_key]] = True
        selected: Mask = admitted.take(self._keys.values)
        selected[[self._slot_of[number] for number in selection.also]] = True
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
        self._lanes: _HeldLanes | None = None
        self._seq = 0
        self.is_warm = False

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
                    lanes = _HeldLanes()
                for entry in tx.vectors.entries(self._model, changed):
                    lanes.put(entry)
                self._lanes, self._seq, self.is_warm = lanes, head, True
            yield self._lanes
