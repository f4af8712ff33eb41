"""Turns stored rows into what one viewer gets. Nothing else builds a view of a memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from agent_memory.contract.memory import MemoryView, OneMemory, Rival, Withholding
from agent_memory.contract.write import Candidate, Written
from agent_memory.domain.memory import Evidence, Memory, Review, Status
from agent_memory.domain.metadata import as_mapping
from agent_memory.domain.supersession import successors
from agent_memory.service.authz.parts import with_parts
from agent_memory.service.authz.viewer import Viewer, memory_not_found
from agent_memory.service.write.changeset import Changeset
from agent_memory.store.database import Transaction
from agent_memory.warrant import variables

_QUARANTINE_NOTE = "It may hold a customer's details, so only you and those cleared for all customers can read it."
_MOST_RIVALS = 10
_HOLD_NOTE = "It is held from other people's agents until a person has reviewed it."


class AsHit(NamedTuple):
    """What a search adds to a memory. The excerpt must come from text that the viewer may read."""

    score: float
    relevance: float
    excerpt: str | None


def redact(
    viewer: Viewer, tx: Transaction, memories: Sequence[Memory], as_hits: Mapping[str, AsHit] | None = None
) -> list[MemoryView]:
    """Build the views that a viewer may have. Access is checked again here, so a faulty query leaks nothing."""
    seen = [part for memory in memories if (part := _disclosed(viewer, memory))]
    redactor = Redactor(viewer, tx, seen)
    return [redactor.view(memory, as_hits[memory.id] if as_hits else None) for memory in seen]


def _disclosed(viewer: Viewer, memory: Memory) -> Memory | None:
    """What a viewer may have of a memory. `Redactor.view` then leaves out the parts that it may not."""
    if viewer.may_read_whole(memory):
        return memory
    names = viewer.consent_for(memory).variables
    if not names:
        return None
    return replace(memory.without_text(), title=", ".join(names), content=variables.only(memory.whole_content, names))


def redact_one(viewer: Viewer, tx: Transaction, memory: Memory) -> MemoryView:
    for view in redact(viewer, tx, [memory]):
        return view
    raise memory_not_found()


def change_reply(viewer: Viewer, change: Changeset, before: Memory, after: Memory) -> OneMemory:
    """The reply to one's own change, which may have hidden the memory. It holds no text that was hidden before."""
    if not viewer.may_read(before.key):
        after = after.without_text()
    return OneMemory(memory=_with_restored(viewer, change, after))


def _with_restored(viewer: Viewer, change: Changeset, memory: Memory) -> MemoryView:
    view = Redactor(viewer, change.tx, [memory]).view(memory)
    restored = tuple(each.id for each in change.restored if each.id != memory.id and viewer.may_read(each.key))
    return view.model_copy(update={"restored": restored}) if restored else view


def visible_rivals(viewer: Viewer, tx: Transaction, memory: Memory, older_ids: Iterable[str]) -> tuple[Rival, ...]:
    """The other active memories that supersede any of these older ones, directly or through a chain."""
    rivals: dict[str, Rival] = {}
    waiting, seen = deque((each, each) for each in older_ids), {memory.id}
    while waiting and len(rivals) < _MOST_RIVALS:
        memory_id, replaced = waiting.popleft()
        for newer in (each for each in tx.memories.superseding(memory_id) if each.id not in seen):
            seen.add(newer.id)
            waiting.append((newer.id, replaced))
            if newer.status is Status.ACTIVE and newer.id not in memory.supersedes and viewer.may_read(newer.key):
                rivals[newer.id] = Rival(id=newer.id, owner_id=newer.owner_id, replaces=replaced)
    return tuple(rivals.values())[:_MOST_RIVALS]


def write_reply(viewer: Viewer, change: Changeset, memory: Memory, *, created: bool) -> Written:
    """The reply to one's own write. It holds no text, so it is given even if the memory is withheld."""
    view = _with_restored(viewer, change, memory)
    shared = {field: value for field, value in view if field in Written.model_fields}
    shared["rivals"] = visible_rivals(viewer, change.tx, memory, view.supersedes)
    shared["guidance_approved"] = False if memory.awaits_approval else None
    if not view.withheld and viewer.withholds(memory.key):
        shared["withheld"] = (Withholding(class_name=None, rule="audience"),)
    note = _QUARANTINE_NOTE if memory.content_flag else _HOLD_NOTE if memory.hold else None
    return Written(**shared, created=created, candidates=[], quarantine_note=note)


def visible_successors(viewer: Viewer, tx: Transaction, memory: Memory) -> list[Memory]:
    """What supersedes a memory or proposes to, as far as the viewer may read it. Replacements come first."""
    return [
        each for each in successors(memory, tx.memories.superseding, memory.updated_at).all if viewer.may_read(each.key)
    ]


def visible_candidates(viewer: Viewer, similar: Sequence[tuple[Memory, float]]) -> list[Candidate]:
    return [
        Candidate(id=memory.id, title=memory.title, similarity=min(round(similarity, 4), 1))
        for memory, similarity in similar
        if viewer.may_read(memory.key)
    ]


class Redactor:
    """Takes out of some memories each mention of another that the viewer may not know of."""

    def __init__(self, viewer: Viewer, tx: Transaction, memories: Sequence[Memory]) -> None:
        self._viewer = viewer
        self._tx = tx
        mentioned = tx.memories.many(other for memory in memories for other in _mentions(memory) if other)
        self._keys = {other.id: other.key for other in mentioned.values()}
        self._active = {other.id for other in mentioned.values() if other.status is Status.ACTIVE}

    def unseen_evidence(self, memory: Memory) -> tuple[Evidence, ...]:
        return tuple(item for item in memory.evidence if item.memory_id and not self._knows_of(item.memory_id))

    def unseen_reviews(self, memory: Memory) -> tuple[Review, ...]:
        """The causes of `needsReview` that a gated caller is not shown, and so cannot clear."""
        return tuple(each for each in memory.reviews if self._viewer.gated and not self._knows_of(each.source_id))

    def as_known(self, memory: Memory) -> Memory:
        unseen = self.unseen_evidence(memory)
        evidence = tuple(item for item in memory.evidence if item not in unseen)
        return replace(memory, evidence=evidence, supersedes=tuple(filter(self._knows_of, memory.supersedes)))

    def withheld(self, memory: Memory) -> tuple[Withholding, ...]:
        """The causes of a memory's being sensitive. Of the sources of an inherited class, the first is named."""
        first: dict[tuple[str | None, str], str | None] = {}
        for reason in memory.classification.reasons:
            first.setdefault((reason.class_name, reason.rule), reason.source_id)
        return tuple(
            Withholding(class_name=name, rule=rule, source_id=self._if_seen(source))
            for (name, rule), source in first.items()
        )

    def view(self, stored: Memory, as_hit: AsHit | None = None) -> MemoryView:
        viewer, shown = self._viewer, self.as_known(stored) if stored.evidence or stored.supersedes else stored
        shown, of_parts = with_parts(viewer, shown) if shown.parts else (shown, {})
        memory = viewer.readable_part(shown)
        # Its owner's agent gets a personal matter, so it is told of the class only where others would have read it.
        is_kept_back = bool(memory.classification.reasons) and not (
            viewer.gated and not memory.shared_with and viewer.may_read(memory.key)
        )
        author, editor, flag = memory.author, memory.last_editor, memory.content_flag
        flag_labels = flag.labels if flag and self._viewer.sees_customer_labels else ()
        return MemoryView.model_validate(
            {
                **dict(zip(_AS_STORED, _stored_values(memory), strict=True)),
                "metadata": as_mapping(memory.metadata),
                "evidence_memory_ids": memory.cites,
                "superseded_by": self._replacement(memory),
                "needs_review": self._review(memory) if memory.reviews else None,
                "auto_supersedes": [each for each in memory.auto_supersedes if each in memory.supersedes],
                "content_flag": flag and {"since": flag.since, "source": flag.source, "labels": flag_labels},
                "author": {"principal_id": author.by, "source": author.source, "authored_at": author.at},
                "last_editor": editor and {"principal_id": editor.by, "source": editor.source, "revised_at": editor.at},
                "created_at": author.at,
                **({"kind": "message", "speaker": memory.title or memory.role, "at": author.at} if memory.role else {}),
                "sensitivity": memory.classification.sensitivity,
                "classes": memory.classification.classes,
                "withheld": self.withheld(memory) if is_kept_back else (),
                **of_parts,
                "guidance_approved": stored.guidance_approved if stored.guidance and memory.content else None,
                "pending_supersedes": []
                if memory.status is Status.WITHDRAWN
                else [each for each in memory.supersedes if each in self._active],
                "proposed_replacements": self._proposals(memory) if memory.has_proposals else None,
                **(as_hit._asdict() if as_hit else {}),
            },
            from_attributes=True,
            by_alias=False,
            by_name=True,
        )

    def _knows_of(self, memory_id: str) -> bool:
        # An id that names nothing is left out too, or a gap would show where something is hidden.
        key = self._keys.get(memory_id)
        return self._viewer.may_know_of(key) if key else self._viewer.is_administrator

    def _if_seen(self, memory_id: str | None) -> str | None:
        key = self._keys.get(memory_id or "")
        return memory_id if (self._viewer.may_read(key) if key else self._viewer.is_administrator) else None

    def _replacement(self, memory: Memory) -> str | None:
        if memory.status is not Status.SUPERSEDED or self._if_seen(memory.superseded_by):
            return memory.superseded_by
        return next((each.id for each in visible_successors(self._viewer, self._tx, memory)), None)

    def _proposals(self, memory: Memory) -> list[str] | None:
        if self._viewer.gated or not self._viewer.acts_as_owner(memory):
            return None
        return [each.id for each in visible_successors(self._viewer, self._tx, memory)]

    def _review(self, memory: Memory) -> object:
        known = (review for review in memory.reviews if self._knows_of(review.source_id))
        return next((replace(review, replacement_id=self._if_seen(review.replacement_id)) for review in known), None)


_AS_STORED = tuple(name for name in MemoryView.model_fields if name in Memory.__dataclass_fields__)
"""The fields that a view shares with the stored memory. `Redactor.view` overwrites those that depend on the viewer."""
_stored_values = attrgetter(*_AS_STORED)


def _mentions(memory: Memory) -> Iterator[str | None]:
    yield from (*memory.cites, *memory.supersedes, memory.superseded_by)
    yield from (other for review in memory.reviews for other in (review.source_id, review.replacement_id))
    yield from (reason.source_id for reason in memory.classification.inherited)
