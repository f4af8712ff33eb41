"""Memories, with their links, tags and metadata."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, ColumnElement, Select, Table, bindparam, literal, select, true, tuple_

from agent_memory.domain.filters import Selection, Tagged
from agent_memory.domain.memory import Memory, Status
from agent_memory.store.schema import IN_THE_INBOX, STANDING, changes, data, jobs, links, memories, tags
from agent_memory.store.tables.access_keys import AccessKeyRows
from agent_memory.store.tables.conditions import in_sql
from agent_memory.store.tables.rows import Rows, among, bytewise
from agent_memory.store.tables.slots import Slots

LinkKind = Literal["supersedes", "cites", "inherits"]
InboxReason = Literal["needs_review", "awaits_approval", "has_proposals", "newly_withheld"]

_Value = TypeVar("_Value")
_RECENT_ROWS = 1000
_MEMORY = TypeAdapter(Memory)

_ONE = select(memories.c.record).where(memories.c.id == bindparam("id"))
_BY_ID = select(memories.c.record).where(among(memories.c.id, "ids"))
_BY_NUMBER = select(*memories.c["number", "record"]).where(among(memories.c.number, "numbers"))
_NUMBERS = select(memories.c.number).where(among(memories.c.id, "ids"))
_LINKING = (
    select(memories.c.record)
    .join(links, links.c.memory_id == memories.c.id)
    .where(links.c.target == bindparam("target"), links.c.kind == bindparam("kind"))
    .order_by(memories.c.number)
)
_INSERT = memories.insert()
_UPDATE = memories.update().where(memories.c.id == bindparam("memory_id"))
_ADD = {table: table.insert() for table in (links, tags, data)}
_CLEAR = {table: table.delete().filter_by(memory_id=bindparam("memory_id")) for table in _ADD}


def decode(record: str) -> Memory:
    return _MEMORY.validate_json(record)


def encode(memory: Memory) -> str:
    """The stored record. Most fields have their defaults, and without them it is read twice as fast."""
    return _MEMORY.dump_json(memory, exclude_defaults=True).decode()


def has_key(table: Table, keys: Sequence[int]) -> ColumnElement[bool]:
    # The keys go into the SQL as literal integers, since there can be more than an engine will bind.
    return table.c.access_key.in_(bindparam("keys", list(keys), literal_execute=True))


def in_batches(ids: Sequence[str]) -> list[Sequence[str]]:
    """Split ids into batches that are short enough for any engine's limit on bound values."""
    return [ids[start : start + 500] for start in range(0, len(ids), 500)]


class MemoryRows(Rows):
    def get(self, memory_id: str) -> Memory | None:
        record = self._scalar(_ONE, id=memory_id)
        return decode(record) if record else None

    def many(self, ids: Iterable[str]) -> dict[str, Memory]:
        """The memories with these ids, by id. An id that names nothing is left out."""
        rows = self._run(_BY_ID, ids=wanted) if (wanted := list(set(ids))) else ()
        return {memory.id: memory for memory in (decode(record) for (record,) in rows)}

    def numbered(self, numbers: Sequence[int]) -> list[Memory]:
        """The memories with these row numbers, in the same order."""
        records = {row[0]: row[1] for row in self._run(_BY_NUMBER, numbers=list(numbers))} if numbers else {}
        return [decode(records[number]) for number in numbers]

    def numbers(self, ids: Sequence[str]) -> tuple[int, ...]:
        return tuple(number for (number,) in self._run(_NUMBERS, ids=list(ids)))

    def all_ids(self) -> list[str]:
        return list(self._db.scalars(select(memories.c.id).order_by(memories.c.number)))

    def ids_superseded_first(self) -> list[str]:
        order = memories.c.status != Status.SUPERSEDED, memories.c.number
        return list(self._db.scalars(select(memories.c.id).order_by(*order)))

    def ids_changed_after(self, seq: int) -> list[str]:
        """The ids of the memories with a new revision after a position in the change log."""
        return list(self._db.scalars(select(memories.c.id).where(_is_changed_after(seq)).order_by(memories.c.number)))

    def changed_after(self, seq: int, selection: Selection) -> list[Memory]:
        return list(self._load(selected(selection).where(_is_changed_after(seq))))

    def queue_all(self, kind: str, now: int) -> None:
        """Queue a job for every memory, in place of any that it has of this kind."""
        self._db.execute(jobs.delete().filter_by(kind=kind))
        rows = select(literal(kind), memories.c.id, literal(0), literal(now, BigInteger))
        self._db.execute(jobs.insert().from_select(["kind", "subject", "attempts", "run_at"], rows))

    def ids_with_successors(self) -> list[str]:
        """The ids of the memories that another lists in `supersedes`, or that an import marked superseded."""
        is_listed = memories.c.id.in_(select(links.c.target).filter_by(kind="supersedes"))
        query = select(memories.c.id).where(is_listed | memories.c.record.contains('"awaits_replacement":true'))
        return list(self._db.scalars(query.order_by(memories.c.number)))

    def ids_of_heirs(self) -> list[str]:
        return list(self._db.scalars(select(memories.c.id).where(memories.c.record.contains('"inherited":[{'))))

    def linking_to(self, target: str, kind: LinkKind) -> list[Memory]:
        return [decode(record) for (record,) in self._run(_LINKING, target=target, kind=kind)]

    def deriving_from(self, source: str) -> list[Memory]:
        linked = {each.id: each for each in self.linking_to(source, "cites") + self.linking_to(source, "supersedes")}
        return [each for each in linked.values() if source in each.derives_from]

    def superseding(self, memory_id: str) -> list[Memory]:
        """The memories that list this one in `supersedes`, withdrawn ones too."""
        return self.linking_to(memory_id, "supersedes")

    def last_updated(self, selection: Selection, limit: int | None, *, owner: str | None = None) -> list[Memory]:
        if limit and not owner:
            return self.page(selection, limit)
        query = _newest_first(selected(selection, by_key=limit is None)).limit(limit)
        return list(self._load(query if owner is None else query.where(memories.c.owner_id == owner)))

    def to_review(self, selection: Selection, owner: str) -> list[Memory]:
        query = selected(selection).where(memories.c.owner_id == owner, memories.c.needs_review == True)  # noqa: E712
        return list(self._load(_newest_first(query)))

    def page(self, selection: Selection, limit: int, before: tuple[int, int] | None = None) -> list[Memory]:
        """A page of the last updated, before a time and row number. It is quick even if few rows are selected."""
        row = memories.c
        below = [tuple_(row.updated_at, row.number) < before] if before else []
        query = _newest_first(selected(selection).with_only_columns(row.number).where(*below)).limit(limit)
        lately = _newest_first(select(row.updated_at).where(*below)).offset(_RECENT_ROWS).limit(1)
        if (
            selection.is_a_sliver
            or Status.WITHDRAWN in selection.statuses
            or (floor := self._db.scalar(lately)) is None
        ):
            return self.numbered(self._db.scalars(query).all())
        # Try the latest rows first. If they fill the page, that saves a look-up for each tag or key.
        if len(recent := self._db.scalars(query.where(row.updated_at > floor)).all()) == limit:
            return self.numbered(recent)
        tagged = [
            row.id.in_(select(tags.c.memory_id).filter_by(tag=each.tag))
            for each in selection.conditions
            if isinstance(each, Tagged)
        ]
        return self.numbered(self._db.scalars(query.where(*tagged) if tagged else query.where(STANDING)).all())

    def waiting_for(self, reason: InboxReason, owner: str) -> Generator[Memory]:
        """Those of an owner's memories that wait for something, last updated first. Each is read as it is asked for."""
        query = (
            select(memories.c.record)
            .filter_by(owner_id=owner)
            .where(IN_THE_INBOX.get(reason, memories.c[reason] == true()))
        )
        if reason != "has_proposals":
            query = query.filter_by(status=Status.ACTIVE)
        with self._db.scalars(_newest_first(query)) as records:
            yield from map(decode, records)

    def first_created(self, selection: Selection, limit: int, after: tuple[int, str] | None) -> list[Memory]:
        return list(self._load(_oldest_first(selected(selection), after).limit(limit)))

    def all_by_creation(self, statuses: Iterable[Status], limit: int, after: tuple[int, str] | None) -> list[Memory]:
        query = select(memories.c.record).where(memories.c.status.in_(statuses))
        return list(self._load(_oldest_first(query, after).limit(limit)))

    def beside(self, number: int, selection: Selection, within: int) -> list[int]:
        """The numbers of the selected memories that the same owner wrote just before and after, `within` ms."""
        row = memories.c
        owner, at = self._db.execute(select(row.owner_id, row.updated_at).filter_by(number=number)).one()
        near = selected(selection).with_only_columns(row.number).filter_by(owner_id=owner).limit(1)
        order = tuple_(row.updated_at, row.number)
        before = _newest_first(near.where(row.updated_at > at - within, order < (at, number)))
        after = near.where(row.updated_at < at + within, order > (at, number)).order_by(*order.clauses)
        return [*self._db.scalars(before), *self._db.scalars(after)]

    def save(self, memory: Memory, stored: Memory | None) -> None:
        """Write a memory over `stored`, which is what the database holds now."""
        keys, slots = AccessKeyRows(self._db), Slots(self._db)
        values = {
            "access_key": keys.number(memory.key),
            "owner_id": memory.owner_id,
            "status": memory.status,
            "needs_review": bool(memory.reviews),
            "awaits_approval": memory.awaits_approval,
            "has_proposals": memory.has_proposals,
            "newly_withheld": memory.newly_withheld,
            "valid_until": memory.valid_until,
            "created_at": memory.author.at,
            "updated_at": memory.updated_at,
            "conversation": memory.conversation,
            "record": slots.for_record(encode(memory)),
        }
        # The search index has a memory's parts under keys of their own.
        for document in memory.documents[1:]:
            keys.number(document.key)
        if stored is None:
            self._run(_INSERT, id=memory.id, **values)
        else:
            self._run(_UPDATE, memory_id=memory.id, **values)
        for table, rows_of in ((links, _link_rows), (tags, _tag_rows), (data, _datum_rows)):
            old, new = rows_of(stored) if stored else [], rows_of(memory)
            if old and old != new:
                self._run(_CLEAR[table], memory_id=memory.id)
            for row in new if old != new else ():
                self._run(_ADD[table], **slots.for_row(table, row))

    def _load(self, query: Select[str]) -> Iterator[Memory]:
        return map(decode, self._db.scalars(query))


def selected(selection: Selection, *, by_key: bool = False) -> Select[str]:
    """The selected rows. `by_key` finds them by their keys, which beats reading in order unless many are selected."""
    admitted = has_key(memories, selection.keys)
    if selection.also:
        admitted |= memories.c.number.in_(selection.also)
    has_status = memories.c.status.in_(selection.statuses)
    query = select(memories.c.record).where(admitted, has_status, *map(in_sql, selection.conditions))
    is_by_key = (by_key or selection.is_a_sliver) and Status.WITHDRAWN not in selection.statuses
    return query.where(STANDING) if is_by_key else query


def _is_changed_after(seq: int) -> ColumnElement[bool]:
    return memories.c.id.in_(select(changes.c.memory_id).where(changes.c.seq > seq, changes.c.kind != "embedded"))


def _oldest_first(query: Select[str], after: tuple[int, str] | None) -> Select[str]:
    order = memories.c.created_at, bytewise(memories.c.id)
    return (query if after is None else query.where(tuple_(*order) > after)).order_by(*order)


def _newest_first(query: Select[_Value]) -> Select[_Value]:
    return query.order_by(memories.c.updated_at.desc(), memories.c.number.desc())


def _link_rows(memory: Memory) -> list[dict[str, object]]:
    kinds = {"supersedes": memory.supersedes, "cites": memory.cites, "inherits": memory.classification.sources}
    return [{"memory_id": memory.id, "kind": kind, "target": target} for kind in kinds for target in kinds[kind]]


def _tag_rows(memory: Memory) -> list[dict[str, object]]:
    return [{"memory_id": memory.id, "tag": tag} for tag in memory.tags]


def _datum_rows(memory: Memory) -> list[dict[str, object]]:
    return [
        {"memory_id": memory.id, "key": each.key, "literal": each.literal, "text": each.text, "number": each.number}
        for each in memory.metadata
    ]
