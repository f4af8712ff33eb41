"""Each user's pinned memories."""

from sqlalchemy import bindparam, select

from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory
from agent_memory.store.schema import memories, pins
from agent_memory.store.tables.memories import decode, selected
from agent_memory.store.tables.rows import Rows

_KEYS = select(memories.c.access_key).join(pins).where(pins.c.user_name == bindparam("user"))


class PinRows(Rows):
    def memories(self, user: str, selection: Selection | None = None) -> list[Memory]:
        """A user's pinned memories, in the order they were pinned."""
        query = selected(selection) if selection else select(memories.c.record)
        query = query.join(pins).where(pins.c.user_name == user).order_by(pins.c.number)
        return [decode(record) for record in self._db.scalars(query)]

    def keys(self, user: str) -> set[int]:
        return {key for (key,) in self._run(_KEYS, user=user)}

    def add(self, user: str, memory_id: str) -> None:
        self._db.execute(pins.insert().values(user_name=user, memory_id=memory_id))

    def remove(self, user: str, memory_id: str) -> None:
        self._db.execute(pins.delete().filter_by(user_name=user, memory_id=memory_id))
