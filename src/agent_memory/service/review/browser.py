"""The console's page for one memory, with those linked to it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agent_memory.contract.memory import MemoryView
from agent_memory.contract.validation import check_id
from agent_memory.domain.memory import Memory, Status
from agent_memory.errors import AgentMemoryError
from agent_memory.service.authz.redaction import redact, redact_one, visible_successors
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase
from agent_memory.store.database import Transaction


@dataclass(frozen=True, slots=True)
class Surroundings:
    """A memory, the actions offered on it, and the linked memories that the viewer may read."""

    memory: MemoryView
    actions: frozenset[str]
    replaces: list[MemoryView]
    replaced_by: list[MemoryView]
    cites: list[MemoryView]
    cited_by: list[MemoryView]


class Browser(UseCase):
    def around(self, viewer: Viewer, memory_id: str) -> Surroundings:
        viewer.require_person()
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            is_pinned = any(each.id == memory.id for each in tx.pins.memories(viewer.id))
            pinning = {"unpin"} if is_pinned else set() if memory.key.withdrawn or memory.conversation else {"pin"}
            offered = actions(viewer, memory) | pinning
            heirs = (each for each in tx.memories.linking_to(memory.id, "inherits") if viewer.may_read(each.key))
            if "edit" in offered and not memory.hold and any(each.classification.reasons for each in heirs):
                offered |= {"release"}
            return Surroundings(
                redact_one(viewer, tx, memory),
                offered,
                replaces=_named(viewer, tx, memory.supersedes),
                replaced_by=redact(viewer, tx, visible_successors(viewer, tx, memory)),
                cites=_named(viewer, tx, memory.cites),
                cited_by=redact(viewer, tx, tx.memories.linking_to(memory.id, "cites")[::-1]),
            )

    def named(self, viewer: Viewer, ids: Iterable[str]) -> dict[str, MemoryView]:
        """The memories with these ids that the viewer may read, by id."""
        viewer.require_person()
        with self._core.database.read() as tx:
            return {each.id: each for each in _named(viewer, tx, ids)}


def actions(viewer: Viewer, memory: Memory) -> frozenset[str]:
    """The actions that the console offers on a memory. Each action still checks permission when it is run."""
    stands, is_active = not memory.key.withdrawn, memory.status is Status.ACTIVE
    owns = _passes(lambda: viewer.require_editor(memory))
    writes = stands and _passes(lambda: viewer.require_writable(memory.scopes))
    edits, clears = owns and writes, stands and memory.key.flagged and viewer.is_cleared
    offers = {
        "edit": edits and is_active,
        "replace": writes and is_active,
        "confirm": edits and is_active,
        "release": edits and not memory.hold and (memory.classification.reasons or memory.parts),
        "approve-guidance": edits and memory.awaits_approval,
        "restore": owns and (memory.status is Status.SUPERSEDED or memory.has_proposals),
        "accept-replacement": owns and memory.has_proposals,
        "withdraw": stands and (owns or viewer.may_review(memory.key)),
        "erase": owns and not memory.erased,
        "lift-hold": stands and memory.hold and viewer.may_lift_hold(memory.key),
        "confirm-scope": clears,
        "rescope": clears and is_active,
    }
    return frozenset(name for name in offers if offers[name])


def _passes(requirement: Callable[[], None]) -> bool:
    try:
        requirement()
    except AgentMemoryError:
        return False
    return True


def _named(viewer: Viewer, tx: Transaction, ids: Iterable[str]) -> list[MemoryView]:
    return redact(viewer, tx, sorted(tx.memories.many(ids).values(), key=lambda each: each.created_order, reverse=True))
