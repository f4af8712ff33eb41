"""The change log: one entry for each change to a memory, numbered without gaps in commit order."""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, func, select

from agent_memory.access.labels import is_subject
from agent_memory.common.times import DAY
from agent_memory.contract.events import EventKind
from agent_memory.domain.memory import Memory
from agent_memory.store.schema import changes, feed, memories
from agent_memory.store.tables.rows import Rows

KEPT_FOR = 30 * DAY

ChangeKind = EventKind | Literal["embedded"]
"""The kind of a change. `embedded` means that vectors were added later, and is the only kind with no new revision."""


class Entry(NamedTuple):
    seq: int
    memory_id: str
    kind: ChangeKind
    revision: int
    at: int
    key_then: int
    key_now: int
    key_of_cause: int | None
    """The access key of the memory whose change flagged this one."""

    @property
    def is_blank(self) -> bool:
        """Whether its subject was erased. Only its number and time are left, so that the log has no gap."""
        return not self.memory_id


class Mark(NamedTuple):
    """A place in the log. A failover can undo the last changes and give their numbers to others, but not their time."""

    seq: int = 0
    at: int = 0


_HEAD = select(func.coalesce(func.max(changes.c.seq), 0))
_POSITION = select(_HEAD.scalar_subquery(), feed.c.access_epoch)
_OLDEST = select(func.coalesce(func.min(changes.c.seq), 0))
_MARKS = (
    select(*changes.c[*Mark._fields])
    .where(changes.c.seq.in_([bindparam("seq"), _HEAD.correlate(None).scalar_subquery()]))
    .order_by(changes.c.seq)
)
_KEY = select(memories.c.access_key).where(memories.c.id == bindparam("id")).scalar_subquery()
# Without `inline` it would return the number, and SQLite cannot commit while something holds an unread result.
_APPEND = changes.insert().inline().values(seq=_HEAD.scalar_subquery() + 1, access_key=_KEY)
_causes = memories.alias()
_ENTRIES = (
    select(*changes.c[*Entry._fields[:5], "access_key"], memories.c.access_key, _causes.c.access_key)
    .outerjoin(memories, memories.c.id == changes.c.memory_id)
    .outerjoin(_causes, _causes.c.id == changes.c.cause)
    .where(changes.c.seq > bindparam("seq"), changes.c.seq <= bindparam("last"))
    .order_by(changes.c.seq)
)


class ChangeLog(Rows):
    def head(self) -> int:
        return int(self._scalar(_HEAD))

    def head_since(self, mark: Mark) -> tuple[Mark, bool]:
        """The mark of the newest change, and whether the log leads there from `mark` with nothing undone or dropped."""
        marks = [Mark._make(row) for row in self._run(_MARKS, seq=mark.seq or 1)]
        if not marks:
            return Mark(), not mark.seq
        return marks[-1], marks[0] == mark if mark.seq else marks[0].seq == 1

    def position(self) -> tuple[int, int]:
        """The number of the newest change, and the access epoch."""
        [(head, epoch)] = self._run(_POSITION)
        return head, epoch

    def cursor_key(self) -> bytes:
        return bytes(self._db.execute(select(feed.c.cursor_key)).scalar_one())

    def append(self, kind: ChangeKind, memory: Memory, now: int, cause: str | None = None) -> None:
        """Logs a change to a memory, which must already be saved."""
        subject = memory.owner_id if is_subject(memory.owner_id) else None
        what = {"kind": kind, "revision": memory.revision, "cause": cause}
        self._run(_APPEND, id=memory.id, memory_id=memory.id, subject=subject, at=now, **what)

    def between(self, seq: int, last: int) -> list[Entry]:
        return [Entry._make(row) for row in self._db.execute(_ENTRIES, {"seq": seq, "last": last})]

    def end_of_silence(self, seq: int, subject: str | None) -> int:
        """The last entry before the next one that is shared, or is this subject's. With no such one, the newest."""
        first = select(func.min(changes.c.seq)).where(changes.c.seq > seq)
        found = (self._db.scalar(first.filter_by(subject=each)) for each in {None, subject})
        return min(filter(None, found), default=self.head() + 1) - 1

    def has_all_after(self, seq: int) -> bool:
        return int(self._scalar(_OLDEST)) <= seq + 1

    def prune(self, before: int) -> None:
        """Drop the oldest entries. The newest always stays, since the numbering goes on from it."""
        first_kept = select(changes.c.seq).where(changes.c.at >= before).order_by(changes.c.seq).limit(1)
        self._db.execute(changes.delete().where(changes.c.seq < (self._db.scalar(first_kept) or self.head())))
