"""Exports the whole store as archive entries, and restores it. No order here depends on an engine's collation."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Column, Row, Table, func, select

from agent_memory.access.grants import Grant
from agent_memory.access.principals import Subject
from agent_memory.domain import archive
from agent_memory.domain.archive import Entry
from agent_memory.store import schema
from agent_memory.store.database import Transaction
from agent_memory.store.tables.memories import decode
from agent_memory.store.tables.proposals import decode_proposal
from agent_memory.store.tables.slots import Slots

_PAGE = 200
_COPIED_TABLES: dict[type[archive.Line], Table] = {
    archive.UserEntry: schema.users,
    archive.TokenEntry: schema.tokens,
    archive.DecisionEntry: schema.decisions,
}

_Line = TypeVar("_Line", bound=archive.Line)
_Row = Row[*tuple[Any, ...]]


class ArchiveRows:
    def __init__(self, tx: Transaction) -> None:
        self._tx, self._db = tx, tx.connection

    def entries(self) -> Iterator[Entry]:
        """All entries of the store. Each follows those that it refers to, and otherwise they are in stored order."""
        record, edition = self._tx.policies.in_force()
        yield archive.PolicyEntry(policy=json.loads(record), edition=edition)
        yield from self._plain(archive.UserEntry, schema.users.c.number)
        yield from sorted(self._plain(archive.TokenEntry, schema.tokens.c.id), key=attrgetter("id"))
        yield from sorted(self._plain(archive.GrantEntry, schema.grants.c.id), key=attrgetter("id"))
        yield from sorted(self._plain(archive.SubjectEntry, schema.subjects.c.owner), key=attrgetter("user_name", "id"))
        for page in self._pages(schema.memories.c.number):
            yield from self._memories(page)
        yield from self._plain(archive.PinEntry, schema.pins.c.number)
        for page in self._pages(schema.proposals.c.number):
            yield from (archive.ProposalEntry(proposal=decode_proposal(row.record)) for row in page)
        yield from self._plain(archive.DecisionEntry, schema.decisions.c.number)

    def is_unused(self) -> bool:
        """Whether the store holds no more than a first start creates: one administrator."""
        memories, grants, users = (
            self._db.scalar(select(func.count()).select_from(table)) or 0
            for table in (schema.memories, schema.grants, schema.users)
        )
        return not memories and not grants and users <= 1

    def mark_restored(self, checksum: str, now: int) -> None:
        self._db.execute(schema.feed.update().values(restored=f"{checksum} {now}"))

    def is_as_restored(self, checksum: str) -> bool:
        """Whether the store was restored from the archive with this checksum, and no memory has changed since."""
        changed_at = select(schema.changes.c.at).order_by(schema.changes.c.seq.desc()).limit(1)
        return bool(self._db.scalar(select(schema.feed.c.restored)) == f"{checksum} {self._db.scalar(changed_at)}")

    def clear_first_start(self) -> None:
        for user in self._tx.accounts.users():
            # Removing a user also makes open streams check their credentials again.
            self._tx.accounts.remove_user(user.name, 0)
        for table in (schema.sessions, schema.tokens, schema.users, schema.decisions):
            self._db.execute(table.delete())

    def add(self, entries: Sequence[Entry], now: int) -> None:
        tx = self._tx
        for kind, table in _COPIED_TABLES.items():
            if rows := [each.model_dump(exclude={"type"}) for each in entries if type(each) is kind]:
                self._db.execute(table.insert(), [Slots(self._db).for_row(table, row) for row in rows])
        for entry in entries:
            match entry:
                case archive.PolicyEntry():
                    tx.policies.add(json.dumps(entry.policy), entry.edition, now)
                case archive.GrantEntry():
                    tx.accounts.save_grant(Grant(entry.id, entry.read, entry.write))
                case archive.SubjectEntry():
                    tx.subjects.add(Subject(entry.user_name, entry.id))
                case archive.MemoryEntry():
                    self._add_memory(entry, now)
                case archive.RevisionEntry():
                    tx.revisions.add(entry.memory)
                case archive.PinEntry():
                    tx.pins.add(entry.user_name, entry.memory_id)
                case archive.ProposalEntry():
                    tx.proposals.save(entry.proposal)

    def _add_memory(self, entry: archive.MemoryEntry, now: int) -> None:
        tx, memory = self._tx, entry.memory
        tx.memories.save(memory, None)
        if entry.distilled:
            tx.undistilled.mark_read([memory.id])
        for each in entry.vectors:
            tx.vectors.save(memory.id, each.model, np.frombuffer(each.data, "<f4").reshape(-1, each.dimensions))
        for kind in entry.pending:
            tx.jobs.add(kind, memory.id, now)
        # A running server learns of the memory from the change log.
        tx.changes.append("created", memory, now)

    def _memories(self, page: Sequence[_Row]) -> Iterator[Entry]:
        ids = [row.id for row in page]
        vectors, pending = defaultdict(list), defaultdict(list)
        for row in self._db.execute(select(schema.vectors).where(schema.vectors.c.memory_id.in_(ids))):
            vectors[row.memory_id].append(_entry(archive.Embedding, row))
        jobs = schema.jobs.c
        for row in self._db.execute(select(schema.jobs).where(jobs.kind.in_(archive.CHECKS), jobs.subject.in_(ids))):
            pending[row.subject].append(row.kind)
        for memory, distilled in ((decode(row.record), row.distilled) for row in page):
            by_model = sorted(vectors[memory.id], key=attrgetter("model"))
            yield archive.MemoryEntry(
                memory=memory, vectors=by_model, pending=sorted(pending[memory.id]), distilled=distilled
            )
            for older in self._pages(schema.revisions.c.revision, memory_id=memory.id) if memory.revision > 1 else ():
                yield from (archive.RevisionEntry(memory=decode(row.record)) for row in older)

    def _plain(self, kind: type[_Line], key: Column[Any]) -> Iterator[_Line]:
        return (_entry(kind, row) for page in self._pages(key) for row in page)

    def _pages(self, key: Column[Any], **which: str) -> Iterator[Sequence[_Row]]:
        """A table's rows in pages, ordered by `key`. With one query, the driver might load them all at once."""
        query = first = select(key.table).filter_by(**which).order_by(key).limit(_PAGE)
        while page := self._db.execute(query).all():
            yield page
            if len(page) < _PAGE:
                return
            query = first.where(key > getattr(page[-1], key.name))


def _entry(kind: type[_Line], row: _Row) -> _Line:
    return kind.model_validate(row, from_attributes=True)
