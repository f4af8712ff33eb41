"""The subjects for which anything is stored, and all the rows that belong to one."""

import sys
from typing import NamedTuple

from sqlalchemy import bindparam, func, or_, select, tuple_

from agent_memory.access.principals import Subject
from agent_memory.domain.memory import Memory
from agent_memory.store import schema
from agent_memory.store.schema import changes, memories, subjects
from agent_memory.store.tables.memories import decode
from agent_memory.store.tables.rows import Rows
from agent_memory.store.tables.slots import Slots

_ROW = subjects.c
_SINCE_SEQ = select(_ROW.since_seq).where(_ROW.owner == bindparam("owner"))
_ADD = subjects.insert().values(since_seq=select(func.coalesce(func.max(changes.c.seq), 0)).scalar_subquery())
_OF_A_MEMORY = (
    *(schema.links, schema.tags, schema.data, schema.vectors),
    *(schema.revisions, schema.pins, schema.watches),
)
_OF_A_USER = schema.pins, schema.watches, schema.turns, schema.escalations


class Listed(NamedTuple):
    id: str
    user: str
    memory_count: int
    last_written_at: int | None


class SubjectRows(Rows):
    def add(self, subject: Subject) -> None:
        if self.since_seq(owner := subject.owner) is None:
            self._run(_ADD, owner=owner, user_name=subject.user, id=subject.id)

    def since_seq(self, owner: str) -> int | None:
        """Where the change log stood as a subject was added. After an erasure, the same id gets another."""
        seq: int | None = self._scalar(_SINCE_SEQ, owner=owner)
        return seq

    def named(self, owner: str) -> Subject | None:
        row = self._db.execute(select(_ROW.user_name, _ROW.id).filter_by(owner=owner)).first()
        return Subject(*row) if row else None

    def users_with(self, subject_id: str) -> list[str]:
        return list(self._db.scalars(select(_ROW.user_name).filter_by(id=subject_id)))

    def page(self, user: str | None, limit: int, after: Subject | None, prefix: str, only: str | None) -> list[Listed]:
        """The subjects of one user or of all, by id."""
        its_own = select(memories).where(memories.c.owner_id == _ROW.owner).with_only_columns
        summary = (its_own(each).scalar_subquery() for each in (func.count(), func.max(memories.c.updated_at)))
        order = _ROW.id, _ROW.user_name
        query = select(*order, *summary).order_by(*order).limit(limit)
        wanted = [name == value for name, value in ((_ROW.user_name, user), (_ROW.id, only)) if value]
        if after:
            wanted.append(tuple_(*order) > (after.id, after.user))
        if prefix:
            wanted += _ROW.id >= prefix, _ROW.id < prefix + chr(sys.maxunicode)
        return [Listed(*row) for row in self._db.execute(query.where(*wanted))]

    def memories(self, owner: str) -> list[Memory]:
        query = select(memories.c.record).filter_by(owner_id=owner).order_by(memories.c.created_at, memories.c.number)
        return [*map(decode, self._db.scalars(query))]

    def erase(self, owner: str) -> tuple[bool, int]:
        """Delete all of a subject, with no tombstones. Returns whether it had any row, and how many memories."""
        its_own, log = select(memories.c.id).filter_by(owner_id=owner), schema.decisions
        count = self._db.execute(its_own.with_only_columns(func.count())).scalar_one()
        statements = [
            *(each.delete().where(each.c.memory_id.in_(its_own)) for each in _OF_A_MEMORY),
            *(each.delete().filter_by(user_name=owner) for each in _OF_A_USER),
            schema.jobs.delete().where(schema.jobs.c.subject.in_(its_own)),
            log.delete().where(or_(log.c.user_name == owner, log.c.owner_id == owner)),
            changes.update().filter_by(subject=owner).values(memory_id="", access_key=None, cause=None, subject=""),
            memories.delete().filter_by(owner_id=owner),
            schema.access_keys.delete().filter_by(subject=owner),
            subjects.delete().filter_by(owner=owner),
        ]
        if had_rows := sum(self._db.execute(each).rowcount for each in statements) > 0:
            # A subject's id, and those of its memories and conversations, are in indexes and so in no slot.
            Slots(self._db).ask_for_rewrite()
        return had_rows, count
