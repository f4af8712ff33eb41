"""Each memory's vectors, under the name of the model that made them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import and_, bindparam, exists, select

from agent_memory.access.labels import SUBJECT_PREFIX
from agent_memory.common.caching import cached_by_text
from agent_memory.domain.indexing import with_vectors
from agent_memory.domain.memory import Memory, Status
from agent_memory.store.schema import changes, jobs, memories, vectors
from agent_memory.store.tables.access_keys import AccessKeyRows
from agent_memory.store.tables.memories import decode
from agent_memory.store.tables.rows import Rows, among, bytewise
from agent_memory.store.tables.slots import Slots

Vectors = NDArray[np.float32]
"""A memory's vectors: one row of unit length for each passage."""


class Entry(NamedTuple):
    """One of a memory's documents, with all that a search index needs. Those of its parts follow its first."""

    number: int
    key: int
    document: Memory
    vectors: Vectors | None
    is_a_part: bool = False


_OF_MODEL = and_(vectors.c.memory_id == memories.c.id, vectors.c.model == bindparam("model"))
_IN_USE = memories.c.status != Status.WITHDRAWN
_ENTRIES = select(*memories.c["number", "access_key", "record"], *vectors.c["dimensions", "data"]).select_from(
    memories.outerjoin(vectors, _OF_MODEL)
)
# As two ranges of an index, so that the subjects' rows between them are not read.
_owner, _numbers = bytewise(memories.c.owner_id), select(memories.c.number)
_of_users = _numbers.where(_owner < SUBJECT_PREFIX).union_all(_numbers.where(_owner > SUBJECT_PREFIX + "~"))
_SHARED = select(_of_users.subquery())
_OF_SUBJECT = _numbers.where(memories.c.owner_id == bindparam("subject"))
_changed = select(changes.c.memory_id).where(changes.c.seq > bindparam("seq"))
_SHARED_CHANGED = _numbers.where(memories.c.id.in_(_changed.filter_by(subject=None)))
_SUBJECTS_CHANGED = _numbers.where(memories.c.id.in_(_changed.filter_by(subject=bindparam("subject"))))
_NUMBERED = _ENTRIES.where(among(memories.c.number, "numbers")).order_by(memories.c.number)
_PAGE = 500
_INSERT = vectors.insert()
_CLEAR = vectors.delete().filter_by(memory_id=bindparam("memory_id"))
# The same few memories are hits again and again.
_decode_a_hit = cached_by_text(decode)


class VectorRows(Rows):
    def of(self, memory_id: str, model: str) -> Vectors | None:
        query = select(*vectors.c["dimensions", "data"]).filter_by(memory_id=memory_id, model=model)
        return next((_decoded(*row) for row in self._db.execute(query).all()), None)

    def with_memories(self, numbers: list[int], model: str) -> list[tuple[Memory, Vectors | None]]:
        """The memories with these row numbers, in the same order, each with its vectors."""
        found = {
            number: (_decode_a_hit(record), _decoded(dimensions, data) if data else None)
            for number, _, record, dimensions, data in (
                self._run(_NUMBERED, numbers=numbers, model=model) if numbers else ()
            )
        }
        return [found[number] for number in numbers]

    def add(self, memory_id: str, model: str, embedded: Vectors) -> None:
        """Stores the vectors of a memory that has none from this model."""
        data = Slots(self._db).for_value(embedded.astype("<f4").tobytes())
        self._run(_INSERT, memory_id=memory_id, model=model, dimensions=embedded.shape[1], data=data)

    def save(self, memory_id: str, model: str, embedded: Vectors) -> None:
        self._db.execute(vectors.delete().filter_by(memory_id=memory_id, model=model))
        self.add(memory_id, model, embedded)

    def clear(self, memory_id: str) -> None:
        self._run(_CLEAR, memory_id=memory_id)

    def keep_only(self, model: str) -> None:
        self._db.execute(vectors.delete().where(vectors.c.model != model))

    def oldest_lacks(self, model: str) -> bool:
        """Whether the oldest memory has no vectors from this model: a quick sign that the model has changed."""
        oldest = self._db.execute(
            _ENTRIES.where(_IN_USE).order_by(memories.c.number).limit(1), {"model": model}
        ).first()
        return oldest is not None and oldest.data is None

    def lacking(
        self, model: str, dimensions: int, limit: int | None = None, *, among: Sequence[str] = (), but_for_job: str = ""
    ) -> list[str]:
        """The ids of the memories, other than withdrawn ones, with no vectors of this model and size, newest first."""
        has = exists().where(_OF_MODEL, vectors.c.dimensions == dimensions)
        waits = exists().where(jobs.c.kind == but_for_job, jobs.c.subject == memories.c.id)
        query = select(memories.c.id).where(_IN_USE, ~has, ~waits).order_by(memories.c.number.desc()).limit(limit)
        return list(self._db.scalars(query.where(memories.c.id.in_(among)) if among else query, {"model": model}))

    def entries(self, model: str, changed_after: int | None = None, subject: str | None = None) -> Iterator[Entry]:
        """Streams one subject's memories, or those of no subject, for the search index: all, or the changed."""
        if changed_after is None:
            found = self._run(_OF_SUBJECT, subject=subject) if subject else self._run(_SHARED)
        else:
            found = self._run(_SUBJECTS_CHANGED if subject else _SHARED_CHANGED, seq=changed_after, subject=subject)
        numbers = sorted(number for (number,) in found)
        # In pages, since PostgreSQL's driver holds the whole of a result.
        pages = (numbers[start : start + _PAGE] for start in range(0, len(numbers), _PAGE))
        rows = (row for page in pages for row in self._run(_NUMBERED, numbers=page, model=model))
        for number, key, record, dimensions, data in rows:
            first, *parts = with_vectors(decode(record), _decoded(dimensions, data) if data else None)
            yield Entry(number, key, *first)
            for part, embedded in parts:
                yield Entry(number, AccessKeyRows(self._db).number(part.key), part, embedded, is_a_part=True)


def _decoded(dimensions: int, data: bytes) -> Vectors:
    return np.frombuffer(data, "<f4").reshape(-1, dimensions)
