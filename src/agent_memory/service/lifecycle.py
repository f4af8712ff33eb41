"""What can happen to a memory apart from an edit: withdrawal, confirmation, links, restoring and release."""

from dataclasses import replace

from agent_memory.errors import Conflict, InvalidInput
from agent_memory.memories import editing
from agent_memory.memories.inputs import MAX_SUPERSEDES, Links, Withdrawal
from agent_memory.memories.record import Memory
from agent_memory.memories.validation import check_id, parse
from agent_memory.memories.views import OneMemory
from agent_memory.service import preconditions
from agent_memory.service.changeset import Changeset
from agent_memory.service.core import Core
from agent_memory.service.decisions import decision
from agent_memory.service.preconditions import ANY_REVISION, Revisions
from agent_memory.service.showing import Lens, show_changed
from agent_memory.service.viewer import Viewer, memory_not_found
from agent_memory.store.database import Transaction


class Lifecycle:
    def __init__(self, core: Core) -> None:
        self._core = core

    def withdraw(self, viewer: Viewer, memory_id: str, expected: Revisions, fields: object) -> OneMemory:
        check_id(memory_id)
        reason = parse(Withdrawal, fields).reason
        with self._core.changing() as change:
            memory = change.tx.memories.get(memory_id)
            if memory is None or not (viewer.sees(memory.key) or viewer.wrote(memory)):
                raise memory_not_found()
            viewer.require_editor(memory)
            preconditions.require_not_withdrawn(memory)
            preconditions.require_revision(memory, expected)
            policy = self._core.policies.gate(change.tx).policy
            return self._saved(viewer, change, memory, editing.withdrawn(memory, reason, change.now, policy))

    def confirm(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Say that a memory still holds, which clears its review flag."""
        with self._core.changing() as change:
            memory = _editable(viewer, change.tx, memory_id)
            preconditions.require_active(memory)
            _require_if_named(memory, expected)
            unseen = Lens(viewer, change.tx, [memory]).unseen_reviews(memory)
            return self._saved(
                viewer, change, memory, replace(memory, confirmed=viewer.stamp(change.now), reviews=unseen)
            )

    def supersede(self, viewer: Viewer, memory_id: str, expected: Revisions, fields: object) -> OneMemory:
        """Make a memory the replacement of others that exist."""
        links = parse(Links, fields)
        if memory_id in links.ids:
            raise editing.self_supersede()
        with self._core.changing() as change:
            memory = _editable(viewer, change.tx, memory_id)
            preconditions.require_revision(memory, expected)
            known = Lens(viewer, change.tx, [memory]).as_known(memory).supersedes
            new_ids = [each for each in links.ids if each not in known]
            for old in (viewer.fetch(change.tx, each) for each in new_ids):
                preconditions.require_replaceable(old, memory)
                if links.revisions.get(old.id, old.revision) != old.revision:
                    raise preconditions.stale()
            if len(known) + len(new_ids) > MAX_SUPERSEDES:
                raise InvalidInput("supersedes_too_many", f"A memory supersedes at most {MAX_SUPERSEDES} others.")
            return self._saved(viewer, change, memory, replace(memory, supersedes=(*memory.supersedes, *new_ids)))

    def restore(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Cut the links that supersede a memory, whoever made them."""
        viewer.require_person()
        with self._core.changing() as change:
            memory = _own(viewer, change.tx, memory_id)
            _require_if_named(memory, expected)
            change.save(
                *(
                    replace(replacement, supersedes=tuple(each for each in replacement.supersedes if each != memory_id))
                    for replacement in change.tx.memories.replacements(memory_id)
                )
            )
            return show_changed(viewer, change.tx, memory, viewer.fetch(change.tx, memory_id))

    def release(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Let agents have a withheld memory, until its text changes."""
        viewer.require_person()
        with self._core.changing() as change:
            memory = _editable(viewer, change.tx, memory_id)
            _require_if_named(memory, expected)
            if why := memory.classification.why:
                change.tx.decisions.add([decision(change.now, "release", why, None, viewer, memory)])
            return self._saved(viewer, change, memory, replace(memory, classification=memory.classification.release()))

    def approve_guidance(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Let guidance that an agent wrote count."""
        viewer.require_person()
        with self._core.changing() as change:
            memory = _editable(viewer, change.tx, memory_id)
            _require_if_named(memory, expected)
            if not memory.guidance:
                raise Conflict("no_guidance", "The memory has no guidance.")
            return self._saved(viewer, change, memory, replace(memory, guidance_approved=True))

    def _saved(self, viewer: Viewer, change: Changeset, before: Memory, after: Memory) -> OneMemory:
        [saved] = change.save(after)
        self._core.log.note_given(viewer, [saved] if viewer.sees(before.key) else [], "own change")
        return show_changed(viewer, change.tx, before, saved)


def _own(viewer: Viewer, tx: Transaction, memory_id: str) -> Memory:
    # Hidden and absent must look alike, so this precedes every other check.
    memory = viewer.fetch(tx, check_id(memory_id))
    viewer.require_editor(memory)
    preconditions.require_not_withdrawn(memory)
    return memory


def _editable(viewer: Viewer, tx: Transaction, memory_id: str) -> Memory:
    memory = _own(viewer, tx, memory_id)
    viewer.require_writable(memory.scopes)
    return memory


def _require_if_named(memory: Memory, expected: Revisions) -> None:
    preconditions.require_revision(memory, ANY_REVISION if expected is None else expected)
