"""What agents are given of one memory. It asks their Viewers and the redaction, as their own requests would."""

from dataclasses import dataclass, replace
from typing import Literal

from agent_memory.access.labels import NOWHERE, Patterns
from agent_memory.access.principals import Kind, Principal
from agent_memory.contract.memory import MemoryView, WithheldPart
from agent_memory.contract.recall import Query
from agent_memory.contract.validation import check_id
from agent_memory.domain.memory import Memory
from agent_memory.service.authz.key_cache import WithheldKeys
from agent_memory.service.authz.redaction import redact, redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase
from agent_memory.service.recall.selection import selection_for
from agent_memory.store.database import Transaction

Whose = Literal["yours", "owners", "others"]

_NOBODY = "any other reader"
"""No user has this name, since it has spaces."""


@dataclass(frozen=True, slots=True)
class Given:
    """What some agents get, outside a turn and with no audience."""

    whose: tuple[Whose, ...]
    memory: MemoryView | None
    """The reply to a request for it by id."""
    lacks: tuple[WithheldPart, ...]
    is_searched: bool
    """Whether a search that asks for nothing special can give it, or its guidance."""
    guidance: str | None
    """What a search gives in its place."""

    @property
    def outcome(self) -> tuple[object, ...]:
        return self.memory and self.memory.content, self.lacks, self.is_searched, self.guidance


class Reach(UseCase):
    def of(self, viewer: Viewer, memory_id: str) -> list[Given]:
        """What the viewer's agents, the owner's and other readers' get. Those that get the same are listed together."""
        viewer.require_person()
        found: dict[object, Given] = {}
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            parts = dict(zip(memory.named_parts, redact_one(viewer, tx, memory).withheld_parts, strict=True))
            for whose, agent in _agents(viewer, memory).items():
                given = self._given(tx, agent, memory, parts)
                alike = found.get(given.outcome, given)
                found[given.outcome] = replace(alike, whose=(*alike.whose, whose))
        return list(found.values())

    def _given(self, tx: Transaction, agent: Viewer, memory: Memory, parts: dict[str, WithheldPart]) -> Given:
        view = next(iter(redact(agent, tx, [memory])), None)
        steers = not view and WithheldKeys(agent, only_steering=True).admits(memory.key)
        only_it = replace(selection_for(self._core, agent, tx, Query()), keys=(), also=tx.memories.numbers([memory.id]))
        is_searched = bool((view or steers) and tx.memories.last_updated(only_it, 1))
        lacks = tuple(part for name, part in parts.items() if view and view.content and name not in view.parts_given)
        return Given((), view, lacks, is_searched, memory.approved_guidance if steers and is_searched else None)


def _agents(viewer: Viewer, memory: Memory) -> dict[Whose, Viewer]:
    def of(user: str) -> Viewer:
        """An agent whose user is granted just the memory's scopes, so it tells nothing of anyone's real grants."""
        return Viewer(Principal(user, Kind.AGENT, "token", "", False, Patterns.of(memory.scopes), NOWHERE))

    owners: dict[Whose, Viewer] = {} if memory.owner_id == viewer.id else {"owners": of(memory.owner_id)}
    return {"yours": viewer.as_agent(), **owners, "others": of(_NOBODY)}
