"""Conversations. They have no table: one is its owner's memories with its id, in the order in which they were said."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ScalarSelect, Select, func, select, tuple_

from agent_memory.domain.filters import Selection
from agent_memory.domain.memory import Memory
from agent_memory.store.schema import memories
from agent_memory.store.tables.memories import decode, selected
from agent_memory.store.tables.rows import Rows

_ROW, _HIT = memories.c, memories.alias("hit").c
_ORDER = _ROW.created_at, _ROW.number
_BACKWARDS = tuple(column.desc() for column in _ORDER)


class Conversation(NamedTuple):
    id: str
    owner_id: str


class Summary(NamedTuple):
    id: str
    owner_id: str
    message_count: int
    started_at: int
    last_at: int
    last_number: int
    """The row number of the message that was stored last."""


class Surrounded(NamedTuple):
    """A message, with the row numbers of those at some distances from it. None stands where there is none."""

    number: int
    conversation: Conversation
    neighbours: Sequence[int | None]


class ConversationRows(Rows):
    def summaries(self, selection: Selection, limit: int, offset: int) -> list[Summary]:
        """The conversations that have selected messages, the last spoken in first. Only those messages count."""
        last_at, said_in = func.max(_ROW.created_at), (_ROW.conversation, _ROW.owner_id)
        query = (
            selected(selection, by_key=True)
            .with_only_columns(*said_in, func.count(), func.min(_ROW.created_at), last_at, func.max(_ROW.number))
            .group_by(*said_in)
            .order_by(last_at.desc(), func.max(_ROW.number).desc())
        )
        return [Summary(*row) for row in self._db.execute(query.limit(limit).offset(offset))]

    def messages(
        self, conversation: Conversation, selection: Selection, limit: int | None = None, after: str | None = None
    ) -> list[Memory]:
        """The selected messages in order, from the start or after the one with the id `after`."""
        query = _within(conversation, selected(selection)).order_by(*_ORDER).limit(limit)
        if after:
            query = query.where(tuple_(*_ORDER) > tuple(self._db.execute(select(*_ORDER).filter_by(id=after)).one()))
        return [*map(decode, self._db.scalars(query))]

    def last(self, conversation: Conversation, selection: Selection, limit: int) -> list[Memory]:
        """The last few of the selected messages, in order."""
        query = _within(conversation, selected(selection)).order_by(*_BACKWARDS).limit(limit)
        return [*map(decode, self._db.scalars(query))][::-1]

    def last_stored(self, conversation: Conversation, limit: int) -> list[Memory]:
        """The last few of all its messages, in the order in which they arrived."""
        newest = _within(conversation, select(_ROW.number)).order_by(_ROW.number.desc()).limit(limit)
        query = select(_ROW.record).where(_ROW.number.in_(newest)).order_by(_ROW.number)
        return [*map(decode, self._db.scalars(query))]

    def surrounded(self, numbers: Sequence[int], selection: Selection, distances: Sequence[int]) -> list[Surrounded]:
        """The neighbours of some messages. Distances count selected messages alone, and are negative for earlier."""
        same = selected(selection).with_only_columns(_ROW.number)
        same = same.where(_ROW.conversation == _HIT.conversation, _ROW.owner_id == _HIT.owner_id)
        place, of_the_hit = tuple_(*_ORDER), tuple_(_HIT.created_at, _HIT.number)
        earlier = same.where(place < of_the_hit).order_by(*_BACKWARDS)
        later = same.where(place > of_the_hit).order_by(*_ORDER)

        def at(distance: int) -> ScalarSelect[int]:
            return (later if distance > 0 else earlier).limit(1).offset(abs(distance) - 1).scalar_subquery()

        query = select(_HIT.number, _HIT.conversation, _HIT.owner_id, *map(at, distances))
        rows = {row[0]: row for row in self._db.execute(query.where(_HIT.number.in_(numbers)))}
        return [Surrounded(number, Conversation(*rows[number][1:3]), rows[number][3:]) for number in numbers]

    def unerased(self, stored_before: int, limit: int) -> list[Memory]:
        is_old = _ROW.conversation.is_not(None), _ROW.updated_at < stored_before
        query = select(_ROW.record).where(*is_old, ~_ROW.record.contains('"erased":true')).limit(limit)
        return [*map(decode, self._db.scalars(query))]

    def ids(self, conversation: Conversation) -> list[str]:
        return list(self._db.scalars(_within(conversation, select(_ROW.id))))


def _within(conversation: Conversation, query: Select[str]) -> Select[str]:
    return query.where(_ROW.conversation == conversation.id, _ROW.owner_id == conversation.owner_id)
