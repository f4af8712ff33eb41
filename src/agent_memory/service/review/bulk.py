"""Makes one change to many memories, each at the revision that the person saw. One refusal does not stop the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from agent_memory.contract.memory import MemoryView, Project, Remark, Scopes, Tags
from agent_memory.contract.validation import Input, check_id, parse
from agent_memory.contract.write import Draft, Release, Withdrawal
from agent_memory.domain.memory import Memory
from agent_memory.errors import AgentMemoryError, Conflict, InvalidInput, reportable
from agent_memory.service.authz.redaction import redact
from agent_memory.service.authz.viewer import Viewer, memory_not_found
from agent_memory.service.core import Core
from agent_memory.service.review.listing import PAGE_SIZES
from agent_memory.service.write import preconditions
from agent_memory.service.write.lifecycle import Lifecycle, editable
from agent_memory.service.write.put import Writer
from agent_memory.store.database import Transaction

Action = Literal["withdraw", "move", "tag", "release", "renew", "confirm"]
Picks = Mapping[str, int]
"""By id, the revisions that the person saw."""


class Change(Input):
    action: Action
    reason: Remark = ""
    scopes: Scopes = Field(default_factory=list)
    project: Project | None = None
    no_project: bool = False
    add: Tags = Field(default_factory=list)
    remove: Tags = Field(default_factory=list)

    def require_sense(self) -> None:
        if self.action == "move" and not (self.scopes or self.project or self.no_project):
            raise InvalidInput("empty_payload", "Name the scopes or the project to move them to.")
        if self.project and self.no_project:
            raise InvalidInput("invalid_project", "Name a project or choose none, but not both.")
        if self.action == "tag" and not (self.add or self.remove):
            raise InvalidInput("empty_payload", "Name a tag to add or to remove.")

    def edits(self, memory: Memory) -> dict[str, object]:
        """The fields of a memory that a move, a tagging or a renewal would alter, as a revision sends them."""
        fields: dict[str, object] = {}
        if self.action == "move" and self.scopes and tuple(self.scopes) != memory.scopes:
            fields["scopes"] = self.scopes
        if self.action == "move" and (self.project or self.no_project) and self.project != memory.project:
            fields["project"] = self.project
        if self.action == "tag" and (tags := {*memory.tags} - {*self.remove} | {*self.add}) != set(memory.tags):
            fields["tags"] = sorted(tags)
        if self.action == "renew" and memory.valid_until is not None:
            fields["validUntil"] = None
        return fields

    def holds_for(self, memory: Memory) -> bool:
        """Whether a memory is already as the change would leave it."""
        if self.action == "withdraw":
            return memory.key.withdrawn
        if self.action == "release":
            return not (_is_withheld(memory) or memory.hold)
        return self.action != "confirm" and not self.edits(memory)


@dataclass(frozen=True, slots=True)
class Picked:
    """A selected memory, and why it cannot be changed, if it cannot."""

    id: str
    memory: MemoryView | None
    """As it is now. None if the viewer may not read it."""
    refusal: AgentMemoryError | None


@dataclass(frozen=True, slots=True)
class Outcome:
    done: list[Picked]
    unneeded: list[Picked]
    """Those that were already as the change would have left them."""
    refused: list[Picked]
    kept_back: list[Picked]
    """Those of `done` that the change caused to be withheld, held or flagged."""
    restored: list[MemoryView]
    """The older memories that are active again, since what replaced them was withdrawn."""


class BulkChanges:
    def __init__(self, core: Core, writer: Writer, lifecycle: Lifecycle) -> None:
        self._core, self._writer, self._lifecycle = core, writer, lifecycle

    def picked(self, viewer: Viewer, action: Action, picks: Picks) -> list[Picked]:
        """The selected memories, for the person to look over before an action."""
        with self._core.database.read() as tx:
            stored = _readable(viewer, tx, picks)
            refusals = {each: _refusal(viewer, tx, action, stored.get(each), picks[each]) for each in picks}
            views = {each.id: each for each in redact(viewer, tx, list(stored.values()))}
        return [Picked(each, views.get(each), refusals[each]) for each in picks]

    def apply(self, viewer: Viewer, change: Change, picks: Picks) -> Outcome:
        change.require_sense()
        with self._core.database.read() as tx:
            stored = _readable(viewer, tx, picks)
            unneeded = dict.fromkeys(each for each in stored if change.holds_for(stored[each]))
            refusals = {
                each: _refusal(viewer, tx, change.action, stored.get(each), picks[each])
                for each in picks
                if each not in unneeded
            }
        restored: list[str] = []
        for memory_id in [each for each in refusals if refusals[each] is None]:
            try:
                restored += self._apply_to(viewer, change, stored[memory_id])
            except Exception as error:
                refusals[memory_id] = reportable(error)
        with self._core.database.read() as tx:
            after = tx.memories.many([*picks, *restored])
            views = {each.id: each for each in redact(viewer, tx, list(after.values()))}
        tried = [Picked(each, views.get(each), refusals[each]) for each in refusals]
        done = [each for each in tried if each.refusal is None]
        return Outcome(
            done=done,
            kept_back=[each for each in done if each.memory and _bars(after[each.id]) - _bars(stored[each.id])],
            unneeded=[Picked(each, views.get(each), None) for each in unneeded],
            refused=[each for each in tried if each.refusal],
            restored=[
                views[each] for each in dict.fromkeys(restored) if each in views and views[each].status == "active"
            ],
        )

    def _apply_to(self, viewer: Viewer, change: Change, seen: Memory) -> tuple[str, ...]:
        """Change one memory, and return the ids of those that this made active again."""
        with self._core.database.read() as tx:
            memory = viewer.fetch(tx, seen.id)
        # Changing one memory can give a linked one a new revision, though nobody has edited it.
        if _as_edited(memory) != _as_edited(seen):
            raise preconditions.stale()
        expected = [memory.revision]
        if change.action == "withdraw":
            return self._lifecycle.withdraw(viewer, seen.id, Withdrawal(reason=change.reason), expected).memory.restored
        if change.action == "release":
            self._lifecycle.release_all(viewer, Release(ids=[seen.id], revisions={seen.id: memory.revision}))
        elif change.action == "confirm":
            self._lifecycle.confirm(viewer, seen.id, expected)
        else:
            if _is_withheld(memory) and not set(change.remove).isdisjoint(memory.tags):
                raise Conflict("memory_withheld", "It is withheld, perhaps for that tag. Remove it on its own page.")
            draft = parse(Draft, change.edits(memory), self._core.settings.limits)
            return self._writer.put(viewer, seen.id, draft, expected).restored
        return ()


def _readable(viewer: Viewer, tx: Transaction, picks: Picks) -> dict[str, Memory]:
    viewer.require_person()
    if not 0 < len(picks) <= PAGE_SIZES[-1]:
        raise InvalidInput("invalid_selection", f"Select at least one memory first, and at most {PAGE_SIZES[-1]}.")
    found = tx.memories.many(map(check_id, picks))
    return {each: found[each] for each in picks if each in found and viewer.may_read(found[each].key)}


def _refusal(
    viewer: Viewer, tx: Transaction, action: Action, memory: Memory | None, revision: int
) -> AgentMemoryError | None:
    """Why an action would be refused, as far as that is known before it is tried."""
    if memory is None:
        return memory_not_found()
    try:
        preconditions.require_not_withdrawn(memory)
        if action != "withdraw":
            preconditions.require_active(editable(viewer, tx, memory.id))
        elif not viewer.may_review(memory.key):
            viewer.require_editor(memory)
        if action == "release" and memory.hold:
            raise Conflict("memory_held", "It is held. Review that first.")
        if action == "release" and not _is_withheld(memory):
            raise Conflict("not_withheld", "Nothing of it is withheld.")
        preconditions.require_revision(memory, [revision])
    except AgentMemoryError as error:
        return error
    return None


def _is_withheld(memory: Memory) -> bool:
    return bool(memory.classification.reasons or memory.parts)


def _bars(memory: Memory) -> set[str]:
    """What keeps a memory from agents."""
    bars = {"withheld": _is_withheld(memory), "held": memory.hold, "flagged": memory.content_flag}
    return {name for name in bars if bars[name]}


def _as_edited(memory: Memory) -> tuple[object, ...]:
    return memory.text, memory.scopes, memory.project, memory.last_editor, memory.hold
