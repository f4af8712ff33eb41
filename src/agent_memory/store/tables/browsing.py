"""The queries behind the console's lists. Each stops early, so that a large store costs little more than a small."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnCollection, Select, func, select, tuple_

from agent_memory.domain.filters import Selection, Tagged
from agent_memory.store.schema import STANDING, memories, tags
from agent_memory.store.tables.conversations import Conversation
from agent_memory.store.tables.memories import has_key, selected
from agent_memory.store.tables.rows import Rows, among

_FEW = 2000
"""Up to this many rows are quicker found by their keys and sorted, than by going through an index of times."""
_ROW = memories.c
_TAGS = select(*tags.c["memory_id", "tag"]).where(among(tags.c.memory_id, "ids"))
_BACKWARDS = _ROW.created_at.desc(), _ROW.number.desc()
_Query = Select[*tuple[Any, ...]]


class Extent(NamedTuple):
    """The row numbers of a conversation's first and last selected messages, and how many it has."""

    first: int
    last: int
    messages: int


class BrowsingRows(Rows):
    def last_updated(self, selection: Selection, limit: int) -> dict[str, int]:
        """The ids of the last updated of the selected memories, each with the number of its access key."""
        if tagged := [each.tag for each in selection.conditions if isinstance(each, Tagged)]:
            rows = selected(selection).where(_ROW.id.in_(select(tags.c.memory_id).filter_by(tag=tagged[0])))
        else:
            rows = selected(selection, by_key=self._are_few(selection))
        query = rows.with_only_columns(_ROW.id, _ROW.access_key)
        query = query.order_by(_ROW.updated_at.desc(), _ROW.number.desc()).limit(limit)
        return dict(self._db.execute(query).all())

    def tags_of(self, ids: Sequence[str]) -> list[tuple[str, str]]:
        return [(memory_id, tag) for memory_id, tag in self._run(_TAGS, ids=list(ids))]

    def has_tag(self, selection: Selection, tag: str) -> bool:
        query = selected(selection).with_only_columns(_ROW.number).join(tags).where(tags.c.tag == tag)
        return self._db.scalar(query.limit(1)) is not None

    def all_tags(self) -> list[str]:
        """Every tag in the store, whoever may read it."""
        return list(self._db.scalars(select(select(tags.c.tag).distinct().subquery())))

    def latest_conversations(self, selection: Selection, limit: int, before: tuple[int, str] | None) -> list[Extent]:
        """The conversations that were last spoken in, before the time and the id of a last message."""
        said = _messages(selected(selection, by_key=self._are_few(selection))).subquery("said").c
        is_last = said.number == _beside(said, selection).order_by(*_BACKWARDS).limit(1).scalar_subquery()
        below = [tuple_(said.created_at, said.id) < before] if before else []
        lasts = select(*said).where(*below, is_last).order_by(said.created_at.desc(), said.id.desc())
        return self._extents(lasts.limit(limit), selection)

    def conversation(self, conversation: Conversation, selection: Selection) -> Extent | None:
        said = _messages(selected(selection)).filter_by(conversation=conversation.id, owner_id=conversation.owner_id)
        return next(iter(self._extents(said.order_by(*_BACKWARDS).limit(1), selection)), None)

    def _extents(self, last_messages: _Query, selection: Selection) -> list[Extent]:
        last = last_messages.subquery("last").c
        first = _beside(last, selection).order_by(_ROW.created_at, _ROW.number).limit(1)
        count = _beside(last, selection).with_only_columns(func.count())
        query = select(first.scalar_subquery(), last.number, count.scalar_subquery())
        return [Extent(*row) for row in self._db.execute(query.order_by(last.created_at.desc(), last.id.desc()))]

    def _are_few(self, selection: Selection) -> bool:
        keyed = select(_ROW.number).where(has_key(memories, selection.keys), STANDING)
        return self._db.scalar(keyed.offset(_FEW).limit(1)) is None


def _messages(rows: Select[str]) -> _Query:
    return rows.with_only_columns(*_ROW["number", "id", "conversation", "owner_id", "created_at"])


def _beside(message: ColumnCollection[str, Any], selection: Selection) -> _Query:
    """The row numbers of the selected messages in the conversation of an outer query's message."""
    is_in_it = _ROW.conversation == message.conversation, _ROW.owner_id == message.owner_id
    return selected(selection).with_only_columns(_ROW.number).where(*is_in_it)
