"""Which users watch which memories. An expired watch is kept for a stream that resumes from before its end."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from agent_memory.store.schema import watches
from agent_memory.store.tables.memories import in_batches
from agent_memory.store.tables.rows import Rows, among

_OF = select(watches).where(among(watches.c.memory_id, "ids"))


class Watch(NamedTuple):
    memory_id: str
    user_name: str
    after_seq: int
    expires_at: int


class WatchRows(Rows):
    def of(self, ids: Sequence[str]) -> list[Watch]:
        return [Watch(*row) for row in self._run(_OF, ids=list(ids))] if ids else []

    def add(self, user: str, ids: Sequence[str], after_seq: int, expires_at: int, kept_per_user: int) -> None:
        """Adds watches, or extends existing ones. Beyond `kept_per_user`, those that expire first are deleted."""
        mine = watches.c.user_name == user
        for batch in in_batches(ids):
            named = mine & watches.c.memory_id.in_(batch)
            known = set(self._db.scalars(select(watches.c.memory_id).where(named)))
            self._db.execute(
                watches.update().where(named, watches.c.expires_at < expires_at).values(expires_at=expires_at)
            )
            if new := [Watch(each, user, after_seq, expires_at)._asdict() for each in batch if each not in known]:
                self._db.execute(watches.insert(), new)
        surplus = select(watches.c.memory_id).where(mine).order_by(watches.c.expires_at.desc()).offset(kept_per_user)
        self._db.execute(watches.delete().where(mine, watches.c.memory_id.in_(surplus)))

    def prune(self, before: int) -> None:
        self._db.execute(watches.delete().where(watches.c.expires_at < before))
