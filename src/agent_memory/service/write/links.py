"""Linking a newer memory to older ones, and the owner's decision on a link: accepting it, or restoring the older."""

from dataclasses import replace

from agent_memory.contract.memory import OneMemory
from agent_memory.contract.write import ACCEPT_REPLACEMENT, MAX_SUPERSEDES, RESTORE, SUPERSEDE, Links
from agent_memory.errors import Conflict, InvalidInput
from agent_memory.service.authz.redaction import Redactor, visible_rivals
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits, preconditions
from agent_memory.service.write.customer_check import CustomerCheck
from agent_memory.service.write.lifecycle import editable, log_review, own, reply_to_change
from agent_memory.service.write.preconditions import Revisions
from agent_memory.store.tables.jobs import Job


class Linker:
    def __init__(self, core: Core, customer_check: CustomerCheck) -> None:
        self._core = core
        self._customer_check = customer_check

    @handles(SUPERSEDE)
    def supersede(self, viewer: Viewer, memory_id: str, links: Links, expected: Revisions) -> OneMemory:
        """Make a memory the replacement of others that exist."""
        if memory_id in links.ids:
            raise edits.self_supersede()
        with self._core.changing() as change:
            memory = editable(viewer, change.tx, memory_id)
            preconditions.require_revision(memory, expected)
            known = Redactor(viewer, change.tx, [memory]).as_known(memory).supersedes
            new_ids = [each for each in links.ids if each not in known]
            for old in (viewer.fetch(change.tx, each) for each in new_ids):
                preconditions.require_replaceable(old, memory)
                if links.revisions.get(old.id, old.revision) != old.revision:
                    raise preconditions.stale()
            if len(known) + len(new_ids) > MAX_SUPERSEDES:
                raise InvalidInput("supersedes_too_many", f"A memory supersedes at most {MAX_SUPERSEDES} others.")
            linked = replace(memory, supersedes=(*memory.supersedes, *new_ids))
            linked = self._customer_check.checked(
                change, memory, replace(linked, scope_confirmed=None) if new_ids else linked
            )
            saved, *_ = change.save(
                linked, *edits.accepted_by_linking(viewer, memory_id, change.tx.memories.many(links.ids).values())
            )
            reply = reply_to_change(self._core, viewer, change, memory, saved).memory
            return OneMemory(
                memory=reply.model_copy(update={"rivals": visible_rivals(viewer, change.tx, saved, links.ids)})
            )

    @handles(ACCEPT_REPLACEMENT)
    def accept(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Accept the waiting replacements of a memory, though some of its readers cannot be given them."""
        with self._core.changing() as change:
            memory = own(viewer, change.tx, memory_id)
            preconditions.require_if_named(memory, expected)
            if not memory.has_proposals:
                raise Conflict("no_proposal", "No replacement of this memory waits for a decision.")
            log_review(viewer, change, memory, "replacement accepted")
            [saved] = change.save(memory.accepting(each.id for each in change.successors(memory).all))
            return reply_to_change(self._core, viewer, change, memory, saved)

    @handles(RESTORE)
    def restore(self, viewer: Viewer, memory_id: str, expected: Revisions = None) -> OneMemory:
        """Cut the links that supersede a memory or propose to, whoever made them."""
        with self._core.changing() as change:
            rows, memory = change.tx.memories, own(viewer, change.tx, memory_id)
            preconditions.require_if_named(memory, expected)
            # A withdrawn memory keeps its link, unless a chain runs through it.
            newer = [
                each for each in rows.superseding(memory_id) if not each.key.withdrawn or rows.superseding(each.id)
            ]
            cut = (self._customer_check.checked(change, each, edits.unlinked(each, [memory_id])) for each in newer)
            saved, *_ = change.save(replace(memory, accepted_replacements=(), awaits_replacement=False), *cut)
            return reply_to_change(self._core, viewer, change, memory, saved)

    def on_expiry(self, job: Job) -> None:
        """Recompute a superseded memory's status when its replacement expires, as nobody is then given that."""
        with self._core.changing() as change:
            change.tx.jobs.finish(job)
            change.settle([job.subject])
