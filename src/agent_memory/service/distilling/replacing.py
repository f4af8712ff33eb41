"""Finds the notes that a proposal may repeat or replace."""

from itertools import islice

from agent_memory.contract.recall import Query
from agent_memory.domain.memory import Memory, Status
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.distilling.support import MAX_CHARS
from agent_memory.service.recall.selection import loaded, selection_for
from agent_memory.store.database import Transaction

_MOST = 5


def similar_notes(core: Core, agent: Viewer, content: str, message: Memory) -> list[Memory]:
    """The closest current notes that the agent may read, and that apply wherever the message does."""
    [vector] = core.embedder.embed([content])
    with core.database.read() as tx:
        with core.index.current(tx) as retrievers:
            reader = agent.in_project(message.project)
            selection = selection_for(core, reader, tx, Query(kind="note"), retrievers.highest_key)
            ranking = retrievers.similar(vector, selection, core.settings.supersession.similarity)
        notes = (note for note, _ in loaded(tx, ranking, page=_MOST) if agent.may_read(note.key))
        return list(islice((each for each in notes if each.project in (None, message.project)), _MOST))


def may_replace(tx: Transaction, message: Memory, note: Memory) -> bool:
    """Whether a note from this message could stand in for another: for the same readers, and with nothing else lost."""
    is_alike = (note.owner_id, note.scopes, note.project) == (message.owner_id, message.scopes, message.project)
    is_brief = len(note.content) <= MAX_CHARS and not note.parts
    return is_alike and is_brief and note.status is Status.ACTIVE and _dates_from(tx, note) <= message.author.at


def _dates_from(tx: Transaction, note: Memory) -> int:
    """When a note was last known to hold. For one that rests on messages, that is when they were said."""
    if vouched := [each.at for each in (note.last_editor, note.confirmed) if each]:
        return max(vouched)
    said = (each.author.at for each in tx.memories.many(note.cites).values() if each.kind == "message")
    return max(said, default=note.author.at)
