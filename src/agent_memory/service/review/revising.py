"""What a person must know before changing a memory in the console: its fields, what stands in the way, what follows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import HistoryQuery
from agent_memory.contract.validation import check_id
from agent_memory.domain.memory import Memory, Status
from agent_memory.domain.supersession import successors
from agent_memory.errors import AgentMemoryError
from agent_memory.service.authz.redaction import redact, redact_one, visible_successors
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.recall.reader import Reader
from agent_memory.service.write import preconditions
from agent_memory.store.database import Transaction


@dataclass(frozen=True, slots=True)
class Editable:
    memory: MemoryView
    """It has only the classes that its author declared, not the detected ones."""
    replaced_by: list[MemoryView]
    edit_refusal: str | None
    """The code of the error that any edit would meet."""
    replace_refusal: str | None


class Revising:
    def __init__(self, core: Core, reader: Reader) -> None:
        self._core, self._reader = core, reader

    def editable(self, viewer: Viewer, memory_id: str) -> Editable:
        viewer.require_person()
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))

            def writable(memory: Memory) -> None:
                viewer.require_writable(memory.scopes)

            return Editable(
                _as_declared(redact_one(viewer, tx, memory), memory),
                redact(viewer, tx, visible_successors(viewer, tx, memory)),
                _refusal(memory, preconditions.require_active, viewer.require_editor, writable),
                _refusal(memory, preconditions.require_not_withdrawn, writable),
            )

    def as_it_was(self, viewer: Viewer, memory_id: str, revision: int) -> MemoryView | None:
        """An earlier revision as `editable` gave it, unless it is erased or the viewer may not read it."""
        viewer.require_person()
        views = self._reader.history(viewer, memory_id, HistoryQuery(before=revision + 1, limit=1)).revisions
        with self._core.database.read() as tx:
            stored = tx.revisions.older(memory_id, revision + 1, 1)
        is_there = views and stored and views[0].revision == stored[0].revision == revision
        return _as_declared(views[0], stored[0]) if is_there else None

    def returning(self, viewer: Viewer, memory_id: str) -> list[MemoryView]:
        """The memories that come back if this one is withdrawn. One that the viewer may not read counts as absent."""
        viewer.require_person()
        now = self._core.clock()
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            tombstone = replace(memory, status=Status.WITHDRAWN)

            def linking(older_id: str) -> list[Memory]:
                return [tombstone if each.id == memory.id else each for each in tx.memories.superseding(older_id)]

            def is_hidden(older: Memory, by: Callable[[str], list[Memory]]) -> bool:
                found = successors(older, by, now)
                hiding = found.all if older.awaits_replacement else found.replacements
                return any(viewer.may_read(each.key) for each in hiding)

            superseded = (each for each in _ancestors(tx, memory) if each.status is Status.SUPERSEDED)
            freed = [
                each for each in superseded if is_hidden(each, tx.memories.superseding) and not is_hidden(each, linking)
            ]
            return redact(viewer, tx, freed)

    def heirs(self, viewer: Viewer, memory_id: str) -> list[MemoryView]:
        """The memories that are withheld through this one, to any depth, and that its release may therefore free."""
        viewer.require_person()
        found: dict[str, Memory] = {}
        with self._core.database.read() as tx:
            waiting = [viewer.fetch(tx, check_id(memory_id))]
            while waiting:
                for each in tx.memories.linking_to(waiting.pop().id, "inherits"):
                    is_new = each.id != memory_id and each.id not in found
                    if is_new and each.classification.reasons and viewer.may_read(each.key):
                        found[each.id] = each
                        waiting.append(each)
            return redact(viewer, tx, [each for each in found.values() if not each.key.withdrawn])


def _as_declared(view: MemoryView, memory: Memory) -> MemoryView:
    classed = memory.classification
    declared = {"sensitivity": classed.declared, "classes": classed.declared_classes}
    return view.model_copy(update=declared) if view.withheld else view


def _refusal(memory: Memory, *requirements: Callable[[Memory], None]) -> str | None:
    try:
        for require in requirements:
            require(memory)
    except AgentMemoryError as error:
        return error.code
    return None


def _ancestors(tx: Transaction, memory: Memory) -> list[Memory]:
    """What a memory supersedes, directly or through a chain."""
    found: dict[str, Memory] = {}
    waiting = set(memory.supersedes)
    while waiting:
        found |= (older := tx.memories.many(waiting))
        waiting = {each for one in older.values() for each in one.supersedes} - set(found)
    return list(found.values())
