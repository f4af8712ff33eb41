"""The full-text and the vector retriever, held in this process's memory."""

import math
from bisect import bisect_right, insort
from collections.abc import Iterable, Sequence

import numpy as np

from agent_memory.domain.filters import (
    NUMERIC_COLUMNS,
    Above,
    Below,
    Condition,
    HasValue,
    InRange,
    Outside,
    Selection,
    Tagged,
)
from agent_memory.domain.indexing import terms_of
from agent_memory.domain.memory import Memory, Status
from agent_memory.domain.metadata import Datum
from agent_memory.search.column import NOTHING, Arrays, Column, Mask, Scored
from agent_memory.search.fusion import RETRIEVER_DEPTH, Ranking
from agent_memory.search.postings import Postings
from agent_memory.search.retrievers import Retrievers
from agent_memory.search.text_retriever import Bm25, Statistics, TextRetriever
from agent_memory.search.vector_retriever import VectorRetriever, VectorScorer
from agent_memory.store.tables.vectors import Entry, Vectors

_STATUS_BITS = {status: 1 << position for position, status in enumerate(Status)}
_PREPARED_SELECTIONS = 8
# For fewer slots, looking each key up is quicker than making a table of the keys.
_FEW_SLOTS = 5
_COLUMNS = {"numbers": np.int64, "keys": np.intp, "statuses": np.uint8} | dict.fromkeys(NUMERIC_COLUMNS, np.int64)


class _Prepared:
    """Which slots a selection has, and its scorers. Each is brought up to date on use, as a write needs only one."""

    def __init__(self, text: TextRetriever, vectors: dict[int, VectorRetriever]) -> None:
        self.selected = Column(np.empty(0, np.bool_))
        self._by_text, self._vectors = text.scorer(), vectors
        self._by_size: dict[int, VectorScorer] = {}

    def by_text(self) -> Bm25:
        return self._by_text.following(self.selected.values)

    def by_vector(self, vector: Vectors, limit: int) -> Scored:
        if (size := len(vector)) not in self._vectors:
            return NOTHING
        if size not in self._by_size:
            self._by_size[size] = VectorScorer(self._vectors[size])
        return self._by_size[size].following(self.selected.values).score(vector, limit)

    def has(self, slot: int) -> bool:
        return slot < len(self.selected) and bool(self.selected.values[slot])


class InProcessRetrievers(Retrievers):
    """An index with a slot for each document of each version of a memory. Those of one version are adjacent.

    An outdated slot is retired, and then matches no status.
    """

    def __init__(self, saved: Arrays, guided: Iterable[tuple[int, Memory]] = ()) -> None:
        """Load the arrays that `packed` returned, or start empty if there are none."""
        self._columns = {name: Column(saved[name] if saved else np.empty(0, kind)) for name, kind in _COLUMNS.items()}
        self._numbers, self._keys, self._statuses, *_ = self._columns.values()
        # Each memory's number, in order, and its first slot. A table by number would grow with other indexes' rows.
        self._known, self._first_slots = map(Column, np.unique(self._numbers.values, return_index=True))
        self.retired = 0
        self._tagged, self._said_in, self._data = (Postings(name, saved) for name in ("tags", "conversations", "data"))
        # A slot holds its key's place in `keys`, since on PostgreSQL the keys' own numbers are huge.
        keys, self._keys.values[:] = np.unique(self._keys.values, return_inverse=True)
        self.keys: dict[int, int] = {key: place for place, key in enumerate(keys.tolist())}
        self._key_numbers = Column(keys)
        self.highest_key = max(self.keys, default=0)
        self._text = TextRetriever(saved)
        # There is one retriever per vector size, since an endpoint can change its model and keep its name.
        self._vectors = {size: VectorRetriever(size, saved) for size in (saved["dimensions"].tolist() if saved else ())}
        self._expiries: list[float] = [-math.inf, *np.unique(self._columns["valid_until"].values).tolist()]
        self._prepared: dict[object, _Prepared] = {}
        self.guided: dict[int, Memory] = dict(guided)

    @property
    def slots(self) -> int:
        return len(self._numbers)

    def packed(self) -> Arrays:
        """The index as arrays to be saved, without the retired slots."""
        live = self._statuses.values != 0
        packed = {name: column.values[live] for name, column in self._columns.items()}
        packed["keys"] = self._key_numbers.values.take(packed["keys"])
        for index in (self._tagged, self._said_in, self._data, self._text):
            packed |= index.packed(live)
        for retriever in self._vectors.values():
            packed |= retriever.packed(live)
        return packed | {"dimensions": np.fromiter(self._vectors, int), "guided": np.fromiter(self.guided, int)}

    def put(self, entry: Entry) -> None:
        number, key, memory, embedded, is_a_part = entry
        slot = self.slots
        if not is_a_part:
            self._begin(number, slot)
        self._numbers.append(number)
        if key not in self.keys:
            self.keys[key] = len(self.keys)
            self._key_numbers.append(key)
        self._keys.append(self.keys[key])
        if memory.guidance_approved:
            self.guided[number] = memory
        self.highest_key = max(self.highest_key, key)
        self._statuses.append(_STATUS_BITS[memory.status])
        for name, value_of in NUMERIC_COLUMNS.items():
            self._columns[name].append(value_of(memory))
        if memory.valid_until is not None:
            insort(self._expiries, memory.valid_until)
        self._tagged.add(slot, memory.tags)
        self._data.add(slot, (f"{each.key}.{each.literal}" for each in memory.metadata))
        if memory.conversation:
            self._said_in.add(slot, [memory.conversation])
        self._text.append(terms_of(memory))
        if embedded is not None:
            dimensions = embedded.shape[1]
            if dimensions not in self._vectors:
                self._vectors[dimensions] = VectorRetriever(dimensions, {})
            self._vectors[dimensions].add(slot, embedded)

    def _begin(self, number: int, first_slot: int) -> None:
        """Begin a memory's version, and retire the one before. New memories come in the order of their numbers."""
        known = self._known.values
        if not len(known) or number > known[-1]:
            self._known.append(number)
            self._first_slots.append(first_slot)
            return
        self.guided.pop(number, None)
        slot = self._first_slots.values[at := known.searchsorted(number)]
        self._first_slots.values[at] = first_slot
        while slot < first_slot and self._numbers.values[slot] == number:
            self._statuses.values[slot] = 0
            for key in [key for key, each in self._prepared.items() if each.has(slot)]:
                del self._prepared[key]
            self.retired, slot = self.retired + 1, slot + 1

    def by_text(self, words: Sequence[str], selection: Selection, statistics: Statistics | None = None) -> Ranking:
        scored = self._prepare(selection).by_text().score(words, RETRIEVER_DEPTH, statistics) if words else NOTHING
        return self._best(scored, RETRIEVER_DEPTH)

    def statistics(self, words: Sequence[str], selection: Selection) -> Statistics:
        return self._prepare(selection).by_text().statistics(words)

    def by_vector(self, vector: Vectors, selection: Selection, limit: int, at_least: float | None) -> Ranking:
        slots, cosines = self._prepare(selection).by_vector(vector, limit)
        close = slice(None) if at_least is None else cosines >= at_least
        return self._best((slots[close], cosines[close]), limit)

    def _prepare(self, selection: Selection) -> _Prepared:
        """Callers repeat selections, so the last few are kept. One takes in new slots until a slot of its retires."""
        # The cache key holds the last stored expiry before a time, since all times until the next select the same rows.
        conditions = (
            self._expiries[bisect_right(self._expiries, each.value) - 1]
            if isinstance(each, Above) and each.column == "valid_until"
            else (type(each), each)
            for each in selection.conditions
        )
        key = selection.keys, selection.statuses, selection.also, *conditions
        prepared = self._prepared.pop(key, None) or _Prepared(self._text, self._vectors)
        if (start := len(prepared.selected)) < self.slots:
            prepared.selected.extend(self._mask(selection, start))
        if len(self._prepared) >= _PREPARED_SELECTIONS:
            del self._prepared[next(iter(self._prepared))]
        self._prepared[key] = prepared
        return prepared

    def _mask(self, selection: Selection, start: int) -> Mask:
        """Whether each slot from `start` on is selected."""
        keys = self._keys.values[start:]
        if len(keys) < _FEW_SLOTS:
            numbers = self._key_numbers.values.take(keys).tolist()
            selected: Mask = np.array([each in selection.keys for each in numbers], np.bool_)
        else:
            selected = np.isin(self._key_numbers.values, np.array(selection.keys, np.intp)).take(keys)
        if selection.also:
            named = self._first_slots.values[np.isin(self._known.values, selection.also)]
            selected[named[named >= start] - start] = True
        selected &= (self._statuses.values[start:] & sum(_STATUS_BITS[status] for status in selection.statuses)) != 0
        for condition in selection.conditions:
            selected &= self._meeting(condition, start)
        return selected

    def _meeting(self, condition: Condition, start: int) -> Mask:
        match condition:
            case Above(column, value):
                return self._columns[column].values[start:] > value
            case Below(column, value):
                return self._columns[column].values[start:] < value
            case Tagged(tag):
                return self._having(self._tagged, [tag], start)
            case Outside(conversation):
                return ~self._having(self._said_in, [conversation], start)
            case HasValue(key, literals):
                return self._having(self._data, (f"{key}.{each}" for each in literals), start)
            case InRange(key):
                of_the_key = (each for each in self._data.terms if each.startswith(f"{key}."))
                admitted = (each for each in of_the_key if condition.admits(Datum(*each.split(".", 1))))
                return self._having(self._data, admitted, start)

    def _having(self, postings: Postings, terms: Iterable[str], start: int) -> Mask:
        mask = np.zeros(self.slots, np.bool_)
        mask[postings.slots(terms)] = True
        return mask[start:]

    def _best(self, scored: Scored, limit: int) -> Ranking:
        """The top hits, best first. Ties go to the newer memory and not by slot, so that every process ranks alike."""
        slots, scores = scored
        # Cutting to the top scores before sorting pays off only for a long list.
        if len(scores) > 4 * limit:
            top = np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])
            slots, scores = slots.take(top), scores.take(top)
        numbers = self._numbers.values.take(slots)
        order = np.lexsort((-numbers, -scores))[:limit]
        return list(zip(numbers[order].tolist(), scores[order].tolist(), strict=True))
