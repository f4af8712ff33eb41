"""The earlier revisions of each memory."""

from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam, select

from agent_memory.domain.memory import Memory
from agent_memory.store.schema import revisions
from agent_memory.store.tables.access_keys import AccessKeyRows
from agent_memory.store.tables.memories import decode, encode, has_key
from agent_memory.store.tables.rows import Rows
from agent_memory.store.tables.slots import Slots

_INSERT = revisions.insert()
_OLDER = (
    select(revisions.c.record)
    .where(revisions.c.memory_id == bindparam("id"), revisions.c.revision < bindparam("before"))
    .order_by(revisions.c.revision.desc())
    .limit(bindparam("limit"))
)


class RevisionRows(Rows):
    def add(self, memory: Memory) -> None:
        key, record = AccessKeyRows(self._db).number(memory.key), Slots(self._db).for_record(encode(memory))
        self._run(_INSERT, memory_id=memory.id, revision=memory.revision, access_key=key, record=record)

    def older(self, memory_id: str, before: int, limit: int) -> list[Memory]:
        """A memory's revisions before number `before`, newest first."""
        return [decode(each) for each in self._db.scalars(_OLDER, {"id": memory_id, "before": before, "limit": limit})]

    def all_of(self, memory_id: str) -> list[Memory]:
        """All earlier revisions of a memory, oldest first."""
        query = select(revisions.c.record).filter_by(memory_id=memory_id).order_by(revisions.c.revision)
        return [decode(each) for each in self._db.scalars(query)]

    def with_keys(self, keys: Sequence[int]) -> Iterator[Memory]:
        return map(decode, self._db.scalars(select(revisions.c.record).where(has_key(revisions, keys))))

    def clear(self, memory_id: str, numbers: Sequence[int] | None = None) -> None:
        """Deletes the revisions with these numbers, or all revisions of the memory."""
        delete = revisions.delete().filter_by(memory_id=memory_id)
        for each in [delete] if numbers is None else (delete.filter_by(revision=number) for number in numbers):
            self._db.execute(each)
