"""The change log: one entry for each change to a memory, numbered without gaps in commit order."""

from typing import Literal

from sqlalchemy import bindparam, func, select

from agent_memory.memories.record import Memory
from agent_memory.store.rows import Rows
from agent_memory.store.schema import changes

ChangeKind = Literal["created", "revised", "superseded", "withdrawn", "restored", "flagged", "embedded"]
"""`embedded` marks vectors that came late. It alone leaves the memory's revision as it is."""

_HEAD = select(func.coalesce(func.max(changes.c.seq), 0))
_AFTER = select(*changes.c["seq", "memory_id"]).where(changes.c.seq > bindparam("seq")).order_by(changes.c.seq)
_APPEND = changes.insert().values(seq=_HEAD.scalar_subquery() + 1)


class ChangeLog(Rows):
    def head(self) -> int:
        return int(self._db.execute(_HEAD).scalar_one())

    def append(self, kind: ChangeKind, memory: Memory, now: int) -> None:
        self._db.execute(_APPEND, {"memory_id": memory.id, "kind": kind, "revision": memory.revision, "at": now})

    def changed_after(self, seq: int) -> list[str] | None:
        """The ids changed since an entry, or `None` if the log no longer reaches back that far."""
        entries = self._db.execute(_AFTER, {"seq": seq}).all()
        if entries and entries[0].seq != seq + 1:
            return None
        return list(dict.fromkeys(entry.memory_id for entry in entries))

    def prune(self, before: int) -> None:
        """Drop the oldest entries. The newest always stays, since the numbering goes on from it."""
        first_kept = select(changes.c.seq).where(changes.c.at >= before).order_by(changes.c.seq).limit(1)
        self._db.execute(changes.delete().where(changes.c.seq < (self._db.scalar(first_kept) or self.head())))
