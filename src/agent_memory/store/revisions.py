"""The earlier revisions of each memory."""

from collections.abc import Sequence

from sqlalchemy import bindparam, func, select

from agent_memory.memories.record import Memory
from agent_memory.store.memories import MemoryRows, decode, encode, has_key
from agent_memory.store.rows import Rows
from agent_memory.store.schema import revisions

_OLDER = (
    select(revisions.c.record)
    .where(revisions.c.memory_id == bindparam("id"), revisions.c.revision < bindparam("before"))
    .order_by(revisions.c.revision.desc())
    .limit(bindparam("limit"))
)


class RevisionRows(Rows):
    def add(self, memory: Memory) -> None:
        key = MemoryRows(self._db).key_number(memory.key)
        values = {"memory_id": memory.id, "revision": memory.revision, "access_key": key, "record": encode(memory)}
        self._db.execute(revisions.insert(), values)

    def older(self, memory_id: str, before: int, limit: int) -> list[Memory]:
        """Newest first."""
        return [decode(each) for each in self._db.scalars(_OLDER, {"id": memory_id, "before": before, "limit": limit})]

    def counts(self, keys: Sequence[int]) -> dict[str, int]:
        """For each memory, how many of its revisions had one of these keys."""
        query = select(revisions.c.memory_id, func.count()).where(has_key(revisions, keys))
        return {memory_id: count for memory_id, count in self._db.execute(query.group_by(revisions.c.memory_id))}  # noqa: C416

    def clear(self, memory_id: str, keys: Sequence[int] | None = None) -> None:
        """All of a memory's revisions, or those that had one of these keys."""
        delete = revisions.delete().filter_by(memory_id=memory_id)
        self._db.execute(delete if keys is None else delete.where(has_key(revisions, keys)))
