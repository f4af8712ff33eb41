"""Pins put a memory first in a user's bootstrap."""

from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import PIN, UNPIN, Pin
from agent_memory.contract.validation import check_id
from agent_memory.domain.memory import Memory, Status
from agent_memory.errors import Conflict
from agent_memory.service.authz.redaction import redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.handlers import UseCase, handles
from agent_memory.service.write.preconditions import require_a_note, require_not_withdrawn
from agent_memory.store.database import Transaction

_MAX_PINS = 50


class Pins(UseCase):
    @handles(PIN)
    def pin(self, viewer: Viewer, memory_id: str) -> Pin:
        with self._core.database.write() as tx:
            memory = viewer.fetch(tx, check_id(memory_id))
            require_not_withdrawn(memory)
            require_a_note(memory)
            # Only what the caller sees is counted, or the limit would tell how much is hidden.
            pinned_ids = []
            for pinned in tx.pins.memories(viewer.id):
                if pinned.status is Status.WITHDRAWN:
                    tx.pins.remove(viewer.id, pinned.id)
                elif viewer.may_read(pinned.key):
                    pinned_ids.append(pinned.id)
            if memory_id not in pinned_ids:
                if len(pinned_ids) >= _MAX_PINS:
                    raise Conflict("pin_limit_exceeded", f"At most {_MAX_PINS} memories can be pinned. Unpin one.")
                tx.pins.add(viewer.id, memory_id)
                viewer.enrol(tx)
            return Pin(pinned=True, memory_id=memory_id, memory=self._shown(viewer, tx, memory, "pin"))

    @handles(UNPIN)
    def unpin(self, viewer: Viewer, memory_id: str) -> Pin:
        with self._core.database.write() as tx:
            memory = viewer.find(tx, check_id(memory_id))
            # An agent cannot undo its person's pin of a memory that it is not given.
            if memory or not viewer.gated:
                tx.pins.remove(viewer.id, memory_id)
            return Pin(pinned=False, memory_id=memory_id, memory=memory and self._shown(viewer, tx, memory, "unpin"))

    def _shown(self, viewer: Viewer, tx: Transaction, memory: Memory, reason: str) -> MemoryView:
        self._core.audit.note_given(viewer, [memory], reason)
        return redact_one(viewer, tx, self._core.policies.without_unjudged_text(tx, viewer, memory))
