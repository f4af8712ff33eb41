"""What can happen to a memory apart from an edit: withdrawal, confirmation, release and review."""

from dataclasses import replace

from agent_memory.access.principals import Kind
from agent_memory.contract.memory import OneMemory
from agent_memory.contract.validation import check_id
from agent_memory.contract.write import (
    APPROVE_GUIDANCE,
    CONFIRM,
    CONFIRM_SCOPE,
    RELEASE,
    RELEASE_ALL,
    WITHDRAW,
    Release,
    Released,
    Withdrawal,
)
from agent_memory.domain.memory import Memory
from agent_memory.errors import Conflict, Forbidden, PreconditionRequired
from agent_memory.service.audit import decision
from agent_memory.service.authz.redaction import Redactor, change_reply
from agent_memory.service.authz.viewer import Viewer, memory_not_found
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits, preconditions
from agent_memory.service.write.changeset import Changeset
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.service.write.preconditions import Revisions
from agent_memory.service.write.release import release
from agent_memory.store.database import Transaction


class Lifecycle:
    def __init__(self, core: Core, pipeline: WritePipeline) -> None:
        self._core, self._pipeline = core, pipeline

    @handles(WITHDRAW)
    def withdraw(self, viewer: Viewer, memory_id: str, withdrawal: Withdrawal, expected: Revisions) -> OneMemory:
        def is_a_review(memory: Memory) -> bool:
            return viewer.may_review(memory.key) and memory.owner_id != viewer.id

        def prepare(tx: Transaction, now: int) -> list[Edit]:
            memory = tx.memories.get(check_id(memory_id))
            if memory is None or not (viewer.may_read(memory.key) or viewer.wrote_last(memory)):
                raise memory_not_found()
            if is_a_review(memory) and not viewer.acts_as_owner(memory):
                viewer.require_person()
            else:
                viewer.require_editor(memory)
            preconditions.require_not_withdrawn(memory)
            preconditions.require_revision(memory, expected)
            scanner = self._core.policies.scanner(self._core.policies.gate(tx).policy)
            return [Edit(memory, edits.withdrawn(memory, withdrawal.reason, now, scanner))]

        with self._pipeline.write(viewer, prepare) as write:
            change, stored, tombstone = write.change, write.edits[0].stored, write.edits[0].memory
            assert stored
            if is_a_review(stored):
                log_review(viewer, change, stored, "withdrawn")
            return reply_to_change(self._core, viewer, change, stored, tombstone)

    @handles(CONFIRM)
    def confirm(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Say that a memory still holds, which clears its review flag and the notice that it is newly withheld."""
        with self._core.changing() as change:
            memory = editable(viewer, change.tx, memory_id)
            preconditions.require_active(memory)
            preconditions.require_if_named(memory, expected)
            unseen = Redactor(viewer, change.tx, [memory]).unseen_reviews(memory)
            confirmed = replace(memory, confirmed=viewer.stamp(change.now), reviews=unseen, newly_withheld=False)
            return self._saved(viewer, change, memory, confirmed)

    @handles(RELEASE)
    def release(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Let agents have a withheld memory until its text changes. If it is held, only lift the hold."""
        with self._core.changing() as change:
            if (memory := viewer.fetch(change.tx, check_id(memory_id))).hold:
                if not viewer.may_lift_hold(memory.key):
                    raise Forbidden("reviewer_required", "Someone else who writes all its scopes must lift the hold.")
                preconditions.require_not_withdrawn(memory)
                if expected is None and memory.classification.reasons:
                    # A revision is required, or a retry would find no hold and release the sensitive text to agents.
                    raise PreconditionRequired(
                        "if_match_required",
                        "It is both held and withheld. Lift the hold first, at a revision, as `review release` does.",
                    )
                preconditions.require_if_named(memory, expected)
                log_review(viewer, change, memory, f"released from {', '.join(memory.hold.reasons)}")
                return self._saved(viewer, change, memory, replace(memory, hold=None))
            memory = editable(viewer, change.tx, memory_id)
            preconditions.require_if_named(memory, expected)
            return reply_to_change(self._core, viewer, change, memory, release(viewer, change, memory))

    @handles(RELEASE_ALL)
    def release_all(self, viewer: Viewer, wanted: Release) -> Released:
        """Release several withheld memories, all or none. Holds stay as they are."""
        with self._core.changing() as change:
            for memory in (editable(viewer, change.tx, each) for each in wanted.ids):
                if wanted.revisions.get(memory.id, memory.revision) != memory.revision:
                    raise preconditions.stale()
            for memory_id in wanted.ids:
                # Read again, since releasing one memory can change another.
                release(viewer, change, viewer.fetch(change.tx, memory_id))
        return Released(released=wanted.ids)

    @handles(CONFIRM_SCOPE)
    def confirm_scope(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Say that a flagged memory may stay where it is, until its text changes."""
        # Not `require_person`: MCP has this tool, where even a person's credential reads through the gate.
        if viewer.principal.kind is not Kind.PERSON or viewer.turn or viewer.audience is not None:
            viewer.require_person()
        with self._core.changing() as change:
            memory = viewer.fetch(change.tx, check_id(memory_id))
            if not viewer.is_cleared:
                raise Forbidden("customer_clearance_required", "This needs customer:* to read and to write.")
            preconditions.require_not_withdrawn(memory)
            if not memory.content_flag:
                raise Conflict("not_flagged", "The memory has no content flag.")
            preconditions.require_if_named(memory, expected)
            log_review(viewer, change, memory, "scope confirmed")
            confirmed = replace(memory, content_flag=None, scope_confirmed=viewer.stamp(change.now))
            return self._saved(viewer, change, memory, confirmed)

    @handles(APPROVE_GUIDANCE)
    def approve_guidance(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Approve guidance that an agent wrote, so that agents are given it."""
        with self._core.changing() as change:
            memory = editable(viewer, change.tx, memory_id)
            preconditions.require_if_named(memory, expected)
            if not memory.guidance:
                raise Conflict("no_guidance", "The memory has no guidance.")
            return self._saved(viewer, change, memory, replace(memory, guidance_approved=True))

    def _saved(self, viewer: Viewer, change: Changeset, before: Memory, after: Memory) -> OneMemory:
        return reply_to_change(self._core, viewer, change, before, *change.save(after))


def reply_to_change(core: Core, viewer: Viewer, change: Changeset, before: Memory, saved: Memory) -> OneMemory:
    core.audit.note_given(viewer, [saved] if viewer.may_read(before.key) else [], "own change")
    return change_reply(viewer, change, before, core.policies.without_unjudged_text(change.tx, viewer, saved))


def log_review(viewer: Viewer, change: Changeset, memory: Memory, outcome: str) -> None:
    change.tx.decisions.add([decision(change.now, "review", outcome, None, viewer, memory)])


def own(viewer: Viewer, tx: Transaction, memory_id: str) -> Memory:
    # This comes before every other check, so that a hidden memory gives the same error as an absent one.
    memory = viewer.fetch(tx, check_id(memory_id))
    viewer.require_editor(memory)
    preconditions.require_not_withdrawn(memory)
    return memory


def editable(viewer: Viewer, tx: Transaction, memory_id: str) -> Memory:
    memory = own(viewer, tx, memory_id)
    viewer.require_writable(memory.scopes)
    return memory
