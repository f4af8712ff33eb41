"""Creating and revising a memory."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from agent_memory.access.labels import ALL_CUSTOMERS, Patterns
from agent_memory.contract.memory import WithheldPart
from agent_memory.contract.validation import check_id
from agent_memory.contract.write import PUT, REMEMBER, Draft, NewMemory, Written
from agent_memory.domain.memory import Memory, Status
from agent_memory.domain.scanning import scanned
from agent_memory.errors import InvalidInput
from agent_memory.service.authz.parts import parts_of_its_own
from agent_memory.service.authz.redaction import Redactor, write_reply
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.consent.taint import unseen_parts
from agent_memory.service.core import Core
from agent_memory.service.handlers import handles
from agent_memory.service.write import edits, preconditions
from agent_memory.service.write.candidates import CandidateFinder
from agent_memory.service.write.lifecycle import log_review
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.service.write.preconditions import Revisions
from agent_memory.service.write.repeats import lookalikes
from agent_memory.store.database import Transaction
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.scanner import Scanner

_CUSTOMERS = Patterns.of([ALL_CUSTOMERS])


class Writer:
    def __init__(self, core: Core, pipeline: WritePipeline, candidates: CandidateFinder) -> None:
        self._core, self._pipeline, self._candidates = core, pipeline, candidates

    @handles(PUT)
    def put(
        self, viewer: Viewer, memory_id: str | None, draft: Draft, expected: Revisions = None, *, only_new: bool = False
    ) -> Written:
        """Revise a memory at an expected revision, or with none create it. With no id, a repeat is stored once."""
        return self._write(viewer, memory_id, draft, expected, only_new=only_new, once=memory_id is None)

    @handles(REMEMBER)
    def remember(self, viewer: Viewer, draft: NewMemory) -> Written:
        """Create a memory, or answer with the writer's note that already says the same."""
        return self._write(viewer, draft.new_id, draft, None, only_new=True, once=True)

    def _write(
        self, viewer: Viewer, given_id: str | None, draft: Draft, expected: Revisions, *, only_new: bool, once: bool
    ) -> Written:
        core = self._core
        memory_id = uuid.uuid4().hex if given_id is None else check_id(given_id)
        if not draft.model_fields_set:
            raise InvalidInput("empty_payload", "Send at least one field.")
        if draft.sensitivity is Sensitivity.PUBLIC:
            viewer.require_person()

        alike = lookalikes(core, viewer, draft, lambda tx: _project(tx, viewer, draft)) if once else None
        is_analysed = False

        @cache
        def scanned_as_new(scanner: Scanner) -> Memory:
            return edits.created(memory_id, draft, viewer.stamp(0), viewer.default_scopes, scanner, gated=viewer.gated)

        def prepare(tx: Transaction, now: int) -> list[Edit]:
            nonlocal is_analysed
            scanner = core.policies.scanner(core.policies.gate(tx).policy)
            edit = _Put(viewer, memory_id, draft, expected, only_new, scanner, scanned_as_new).plan(tx, now)
            # A repeat is analysed like new text, since its original may be gone by the time that the lock is taken.
            if is_analysed and alike and not edit.stored and (first := alike.original_of(tx, viewer, edit.memory, now)):
                return [Edit(first, first)]
            is_analysed = True
            return [edit]

        with self._pipeline.write(viewer, prepare, lambda tx: alike and alike.stored(viewer, tx)) as write:
            change, stored, memory = write.change, write.edits[0].stored, write.edits[0].memory
            if stored and memory != stored and _is_a_review(viewer, draft, stored):
                log_review(viewer, change, stored, f"moved to {' '.join(memory.scopes)}")
            vectors = write.analysis.embeddings.get(memory.prose)
            if vectors is None:
                vectors = change.tx.vectors.of(memory.id, core.embedder.name)
            written = write_reply(viewer, change, memory, created=stored is None)
        candidates = self._candidates.after_write(viewer, memory, vectors, write.analysis.judged[memory_id])
        told = self._parts_sent(viewer, memory, draft) if viewer.gated else written.withheld_parts
        return written.model_copy(update={"candidates": candidates, "withheld_parts": told})

    def _parts_sent(self, viewer: Viewer, memory: Memory, draft: Draft) -> tuple[WithheldPart, ...]:
        if not (memory.parts and draft.has("content")):
            return ()
        scanner = self._core.policies.scanner(self._core.current_gate().policy)
        sent = scanned(replace(memory, content=draft.content, parts=()), scanner)
        return parts_of_its_own(viewer, memory, sent.content, sent.parts)


def _project(tx: Transaction, viewer: Viewer, draft: Draft) -> str | None:
    """A new memory's project. By default a replacement applies wherever the memories that it hides did."""
    if draft.has("project"):
        return draft.project
    older = (viewer.find(tx, each) for each in draft.supersedes)
    projects = {each.project for each in older if each} or {viewer.project}
    return projects.pop() if len(projects) == 1 else None


def _is_a_review(viewer: Viewer, draft: Draft, stored: Memory) -> bool:
    """Whether a reviewer changes only a flagged memory's scopes, to customers'. From its owner's agent, it is not."""
    is_to_customers = draft.model_fields_set == {"scopes"} and all(map(_CUSTOMERS.covers, draft.scopes))
    is_an_edit = viewer.gated and viewer.acts_as_owner(stored)
    return is_to_customers and bool(stored.content_flag) and viewer.is_cleared and not is_an_edit


@dataclass(frozen=True, slots=True)
class _Put:
    """One `put` request, and the checks that decide whether it creates, revises, repeats or is refused."""

    viewer: Viewer
    memory_id: str
    draft: Draft
    expected: Revisions
    only_new: bool
    scanner: Scanner
    scanned_as_new: Callable[[Scanner], Memory]
    """The draft as a new memory, with no time yet. A write is planned twice, and scanned once."""

    def plan(self, tx: Transaction, now: int) -> Edit:
        """Check the request, and return the stored memory (if any) and the memory to store."""
        stored = tx.memories.get(self.memory_id)
        if stored is None:
            if self.expected is not None:
                raise preconditions.stale()
            return Edit(None, self._checked(tx, None, self._created(tx, now)))

        visible = self.viewer.may_read_whole(stored)
        if not visible and not self.viewer.wrote_last(stored):
            raise preconditions.id_unavailable()
        is_a_review = _is_a_review(self.viewer, self.draft, stored)
        if is_a_review:
            self.viewer.require_person()
        else:
            self.viewer.require_editor(stored)
        preconditions.require_not_withdrawn(stored)
        redactor = Redactor(self.viewer, tx, [stored])
        if self.expected is None and self._is_a_retry(tx, stored, redactor, now):
            return Edit(stored, stored)
        if not visible:
            # The caller's own write hid this memory from it. It may repeat that write, but change nothing.
            if self.expected is None or (
                stored.revision in self.expected and self._revised(tx, stored, redactor, now) != stored
            ):
                raise preconditions.id_unavailable()
            preconditions.require_revision(stored, self.expected)
            return Edit(stored, stored)

        if self.only_new:
            raise preconditions.stale()
        preconditions.require_active(stored)
        preconditions.require_revision(stored, self.expected)
        memory = self._revised(tx, stored, redactor, now)
        if is_a_review:
            # The memory now has fewer readers, so it stops superseding those that have a scope which it lacks.
            wider = [
                each.id for each in tx.memories.many(memory.supersedes).values() if not memory.carries(each.scopes)
            ]
            memory = edits.unlinked(memory, wider)
        memory = self._checked(tx, stored, memory)
        if memory == stored:
            return Edit(stored, stored)
        # A move to another project says nothing of whether the text still holds.
        is_only_moved = replace(memory, project=stored.project) == stored
        memory = replace(memory, last_editor=self.viewer.stamp(now))
        if is_a_review:
            return Edit(stored, replace(memory, content_flag=None))
        reviews = stored.reviews if is_only_moved else redactor.unseen_reviews(stored)
        written_with = stored.written_with if is_only_moved else self.viewer.signature
        return Edit(stored, replace(memory, reviews=reviews, written_with=written_with))

    def _created(self, tx: Transaction, now: int) -> Memory:
        return replace(
            self.scanned_as_new(self.scanner),
            author=self.viewer.stamp(now),
            updated_at=now,
            project=_project(tx, self.viewer, self.draft),
            written_with=self.viewer.signature,
        )

    def _is_a_retry(self, tx: Transaction, stored: Memory, redactor: Redactor, now: int) -> bool:
        if not (self.draft.has("title") and self.draft.has("content")):
            return False
        again = self._created(tx, now)
        if not self.draft.has("project") and stored.key.applies_in(again.project):
            again = replace(again, project=stored.project)
        # Compare with the unredacted memory only for its creator, and only while nobody has edited it.
        saw_it_all = self.viewer.wrote_last(stored) and stored.last_editor is None
        known = replace(stored.showing_all_but(self.viewer.withheld_parts(stored)), parts=())
        return edits.repeats(again, redactor.as_known(known)) or (saw_it_all and edits.repeats(again, stored))

    def _revised(self, tx: Transaction, stored: Memory, redactor: Redactor, now: int) -> Memory:
        if self.draft.has("supersedes"):
            raise InvalidInput("supersedes_not_allowed", "A revision cannot set supersedes. Link the memories instead.")
        unseen = edits.Unseen(redactor.unseen_evidence(stored), unseen_parts(tx, self.viewer, stored, now))
        return edits.revised(stored, self.draft, unseen, self.scanner, gated=self.viewer.gated)

    def _checked(self, tx: Transaction, stored: Memory | None, memory: Memory) -> Memory:
        self.viewer.require_writable(memory.scopes)
        if self.draft.has("evidence"):
            known = Redactor(self.viewer, tx, [stored]).as_known(stored).cites if stored else ()
            for cited in (item.ref for item in self.draft.evidence if item.kind == "memory" and item.ref not in known):
                if cited == memory.id or not (
                    (source := tx.memories.get(cited)) and self.viewer.may_read_whole(source)
                ):
                    raise InvalidInput(
                        "invalid_evidence", "evidence: each cited memory must be another that you can read."
                    )
        if stored is None:
            for old_id in memory.supersedes:
                preconditions.require_replaceable(self.viewer.fetch(tx, old_id), memory)
        elif memory.scopes != stored.scopes:
            for old in tx.memories.many(memory.supersedes).values():
                if old.status is not Status.WITHDRAWN:
                    # Only scopes that it had must stay, since an imported replacement may lack some already.
                    preconditions.require_carried(set(old.scopes) & set(stored.scopes), memory)
        return memory
