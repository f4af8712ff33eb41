"""The search index for subjects. Each has a small one, so that a search never touches another's rows."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from agent_memory.domain.filters import Selection
from agent_memory.search.fusion import RETRIEVER_DEPTH, Ranking
from agent_memory.search.in_process import InProcessRetrievers
from agent_memory.search.retrievers import Retrievers
from agent_memory.store.database import Transaction
from agent_memory.store.tables.changes import Mark
from agent_memory.store.tables.vectors import Vectors

# The indexes of the subjects that searched last are kept, up to these totals. The others are loaded when needed.
_MOST_SUBJECTS, _MOST_SLOTS = 128, 20_000


class SubjectIndex:
    def __init__(self, subject: str, model: str) -> None:
        self._subject, self._model = subject, model
        self.retrievers = InProcessRetrievers({})
        self._since_seq: int | None = None
        self._mark: Mark | None = None

    @property
    def is_cold(self) -> bool:
        return self._mark is None

    def caught_up(self, tx: Transaction) -> InProcessRetrievers:
        """The retrievers, at the state that `tx` sees."""
        mark, since_seq = self._mark, tx.subjects.since_seq(self._subject)
        head, is_unbroken = tx.changes.head_since(mark or Mark())
        if mark and not (
            is_unbroken and since_seq == self._since_seq and 2 * self.retrievers.retired <= self.retrievers.slots
        ):
            self.retrievers, mark = InProcessRetrievers({}), None
        for entry in tx.vectors.entries(self._model, mark.seq if mark else None, self._subject) if mark != head else ():
            self.retrievers.put(entry)
        self._mark, self._since_seq = head, since_seq
        return self.retrievers


class SubjectIndexes:
    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._kept: dict[str, SubjectIndex] = {}

    @contextmanager
    def borrowed(self, subject: str) -> Iterator[SubjectIndex]:
        """A subject's index, for one thread alone. After a failure it is dropped, since it may be half updated."""
        with self._lock:
            index = self._kept.pop(subject, None)
        yield (index := index or SubjectIndex(subject, self._model))
        with self._lock:
            slots = sum(each.retrievers.slots for each in self._kept.values())
            while len(self._kept) >= _MOST_SUBJECTS or slots > _MOST_SLOTS:
                slots -= self._kept.pop(next(iter(self._kept))).retrievers.slots
            self._kept[subject] = index

    def forget(self, subject: str) -> None:
        with self._lock:
            self._kept.pop(subject, None)


class Together(Retrievers):
    """A subject's index and the shared one, which rank as one index with the rows of both would."""

    def __init__(self, own: InProcessRetrievers, shared: InProcessRetrievers) -> None:
        self._indexes = own, shared
        self.highest_key, self.guided = shared.highest_key, shared.guided

    def by_text(self, words: Sequence[str], selection: Selection) -> Ranking:
        parts = self._parts(selection) if words else []
        if len(parts) < 2:
            return [hit for index, some in parts for hit in index.by_text(words, some)]
        own, shared = (index.statistics(words, some) for index, some in parts)
        return _merged([index.by_text(words, some, own.plus(shared)) for index, some in parts], RETRIEVER_DEPTH)

    def by_vector(self, vector: Vectors, selection: Selection, limit: int, at_least: float | None) -> Ranking:
        return _merged(
            [index.by_vector(vector, some, limit, at_least) for index, some in self._parts(selection)], limit
        )

    def _parts(self, selection: Selection) -> list[tuple[InProcessRetrievers, Selection]]:
        """Each index that may have selected rows, with its own keys. So all subjects share one prepared selection."""
        parts = (
            (index, replace(selection, keys=tuple(each for each in selection.keys if each in index.keys)))
            for index in self._indexes
        )
        return [(index, some) for index, some in parts if some.keys or some.also]


def _merged(rankings: Sequence[Ranking], limit: int) -> Ranking:
    return sorted((hit for each in rankings for hit in each), key=lambda hit: (-hit[1], -hit[0]))[:limit]
