"""Finds the notes that a person may want to tidy, and keeps one of several duplicates."""

from collections.abc import Sequence
from dataclasses import replace

from agent_memory.common.times import DAY
from agent_memory.contract.memory import MemoryView
from agent_memory.contract.recall import Query
from agent_memory.contract.upkeep import Duplicates, Findings
from agent_memory.contract.validation import parse
from agent_memory.contract.write import MAX_SUPERSEDES, Draft
from agent_memory.domain.memory import SYNCED, Memory
from agent_memory.errors import Conflict, InvalidInput
from agent_memory.service.authz.redaction import redact, redact_one
from agent_memory.service.authz.viewer import Viewer
from agent_memory.service.core import Core
from agent_memory.service.jobs.tasks import ROUTINE_DECISIONS_PER_USER
from agent_memory.service.recall.selection import selection_for
from agent_memory.service.review import duplicates
from agent_memory.service.write import edits, preconditions
from agent_memory.service.write.lifecycle import editable
from agent_memory.service.write.pipeline import Edit, WritePipeline
from agent_memory.store.database import Transaction
from agent_memory.store.tables import changes
from agent_memory.store.tables.upkeep import UpkeepRows
from agent_memory.store.tables.usage import NOT_A_USE

_NEW_FOR = changes.KEPT_FOR
"""How long a note counts as new. Only the change log knows when an imported note arrived."""
_EVERYWHERE = parse(Query, {"kind": "note", "allProjects": True, "includeExpired": True})

NamedNote = tuple[str, int | None]
"""A note's id, and the revision that the person saw, if that is known."""


class Upkeep:
    def __init__(self, core: Core, pipeline: WritePipeline) -> None:
        self._core, self._pipeline = core, pipeline

    def findings(self, viewer: Viewer) -> Findings:
        """What there is to tidy among a person's own active notes, in all projects."""
        viewer.require_person()
        core = self._core
        core.audit.flush()
        with core.database.read() as tx:
            selection = selection_for(core, viewer, tx, _EVERYWHERE)
            notes, now = tx.memories.last_updated(selection, None, owner=viewer.id), core.clock()
            current = [each for each in notes if each.is_current(now)]
            sets = duplicates.identical(current)
            distinct = [first for first, *_ in sets]
            vectors = UpkeepRows(tx.connection).mean_vectors([each.id for each in distinct], core.embedder.name)
            unused = _never_given(tx, viewer, current, now, core.policies.gate(tx).policy.log_retention_days * DAY)

            def shown(some: Sequence[Memory], keepable: Sequence[Memory]) -> Duplicates:
                return Duplicates(notes=redact(viewer, tx, some), keepable=[each.id for each in keepable])

            return Findings(
                identical=[shown(each, each[:1]) for each in sets if len(each) > 1],
                similar=[shown(pair, _keepable(*pair)) for pair in duplicates.similar(distinct, vectors)],
                expired=redact(viewer, tx, [each for each in notes if each.is_expired(now)]),
                needs_review=[
                    each for each in redact(viewer, tx, [each for each in current if each.reviews]) if each.needs_review
                ],
                never_given=None if unused is None else redact(viewer, tx, unused),
                new_for_days=_NEW_FOR // DAY,
            )

    def keep(self, viewer: Viewer, kept: NamedNote, others: Sequence[NamedNote]) -> MemoryView:
        """Let one note supersede its duplicates, and take over their tags and pins. It refuses to lose anything."""
        viewer.require_person()
        if kept[0] in dict(others):
            raise edits.self_supersede()
        if not others:
            raise InvalidInput("empty_payload", "Name at least one duplicate.")

        def prepare(tx: Transaction, now: int) -> list[Edit]:
            stored, *older = (_own_note(tx, viewer, *each) for each in [kept, *dict(others).items()])
            _require_no_loss(stored, older)
            linked = tuple(dict.fromkeys([*stored.supersedes, *(each.id for each in older)]))
            if len(linked) > MAX_SUPERSEDES:
                raise InvalidInput("supersedes_too_many", f"A memory supersedes at most {MAX_SUPERSEDES} others.")
            # Of the scopes, only the owner's private one can be new, and a replacement must have it.
            united = {
                name: sorted({value for each in (stored, *older) for value in getattr(each, name)})
                for name in ("tags", "scopes")
            }
            scanner = self._core.policies.scanner(self._core.policies.gate(tx).policy)
            draft = parse(Draft, united, self._core.settings.limits)
            memory = edits.revised(stored, draft, edits.Unseen((), ()), scanner, gated=False)
            accepted = [Edit(each, each.accepting([stored.id])) for each in older]
            return [Edit(stored, replace(memory, supersedes=linked, last_editor=viewer.stamp(now))), *accepted]

        with self._pipeline.write(viewer, prepare) as write:
            tx, (first, *rest) = write.change.tx, write.edits
            older = [each.stored for each in rest if each.stored]
            # New tags are screened like any text, and can end a release. A refusal here undoes the write.
            _require_no_loss(first.memory, older)
            for each in older:
                UpkeepRows(tx.connection).move_pins(each.id, first.memory.id)
            return redact_one(viewer, tx, first.memory)


def _own_note(tx: Transaction, viewer: Viewer, memory_id: str, revision: int | None) -> Memory:
    memory = editable(viewer, tx, memory_id)
    if memory.owner_id != viewer.id:
        raise Conflict("not_memory_owner", "Only your own notes can be merged.")
    if memory.kind != "note":
        raise Conflict("not_a_note", "Only notes can be merged, and this is a message.")
    preconditions.require_active(memory)
    preconditions.require_if_named(memory, None if revision is None else [revision])
    return memory


def _require_no_loss(kept: Memory, others: Sequence[Memory]) -> None:
    for other in others:
        if loss := duplicates.loss_in_keeping(kept, other):
            raise Conflict(
                "merge_would_lose", f"{kept.id} lacks the {loss} of {other.id}. Keep that one, or edit one first."
            )


def _keepable(one: Memory, other: Memory) -> list[Memory]:
    return [kept for kept, gone in ((one, other), (other, one)) if not duplicates.loss_in_keeping(kept, gone)]


def _never_given(
    tx: Transaction, viewer: Viewer, notes: Sequence[Memory], now: int, log_kept_for: int
) -> list[Memory] | None:
    """The notes that agents could have been given and were not. None if the audit log cannot tell this caller."""
    rows, since = UpkeepRows(tx.connection), now - _NEW_FOR
    is_kept = rows.log_reaches(since) or (log_kept_for >= _NEW_FOR and not rows.policy_changed_since(since))
    if viewer.is_narrowed or not is_kept or rows.log_was_capped_since(since, ROUTINE_DECISIONS_PER_USER):
        return None
    spared = rows.ids_given(viewer.id, NOT_A_USE) | rows.ids_changed_since(since) | rows.pinned_ids()
    spared |= {each.id for each in notes if SYNCED in each.tags}
    agent = viewer.as_agent()
    return [each for each in notes if each.id not in spared and each.updated_at <= since and agent.may_read(each.key)]
