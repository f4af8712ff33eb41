"""Pure functions that build a new or changed memory from a request. Their callers check permissions."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from agent_memory.access.labels import GLOBAL, own_label
from agent_memory.contract.bulk_import import ImportRow
from agent_memory.contract.write import Details, Draft, EvidenceInput
from agent_memory.domain.memory import EDITABLE, ContentFlag, Evidence, Hold, Memory, Review, Stamp, Status
from agent_memory.domain.metadata import as_data
from agent_memory.domain.scanning import marks_in, scanned
from agent_memory.errors import InvalidInput
from agent_memory.service.authz.viewer import Viewer
from agent_memory.warrant.classification import AWAITING_JUDGE, Classification
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.parts import Part, cut, joined, marks_for, merged, moved
from agent_memory.warrant.scanner import Scanner


class Unseen(NamedTuple):
    """What an editor was not shown of a memory."""

    evidence: tuple[Evidence, ...]
    parts: Container[str]
    """The names of the parts."""


def created(
    memory_id: str, draft: Draft, author: Stamp, default_scopes: tuple[str, ...], scanner: Scanner, *, gated: bool
) -> Memory:
    for field in ("title", "content"):
        if not draft.has(field):
            raise InvalidInput(f"{field}_required", f"{field} is required.")
    scopes = _scopes(draft, author.by) or default_scopes or (own_label(author.by),)
    bare = Memory(memory_id, author.by, draft.title, draft.content, scopes, author, updated_at=author.at)
    return as_new_text(_with_details(bare, draft, draft.supersedes, approved=not gated), scanner)


def revised(memory: Memory, draft: Draft, unseen: Unseen, scanner: Scanner, *, gated: bool) -> Memory:
    """Apply a draft to a memory. Fields left out stay, and so does what the editor was not shown."""
    sent, unseen_evidence = _sent(draft), unseen.evidence
    shown = memory.showing_all_but(unseen.parts)
    if sent.get("content", shown.content) == shown.content:
        sent.pop("content", None)
    else:
        sent["parts"] = moved(shown.parts, shown.content, sent["content"])
    if "evidence" in sent:
        known = tuple(item for item in memory.evidence if item not in unseen_evidence)
        sent["evidence"] = memory.evidence if sent["evidence"] == known else sent["evidence"] + unseen_evidence
    edited = replace(memory, **sent, scopes=_scopes(draft, memory.owner_id) or memory.scopes)
    if edited.guidance != memory.guidance:
        edited = replace(
            edited,
            guidance_approved=bool(edited.guidance) and not gated and not marks_in(edited.guidance, scanner.policy),
        )
    if edited.wording != memory.wording:
        edited = replace(edited, scope_confirmed=None)

    classification = _declared(memory.classification, draft)
    # New content is new text even if it only guesses a hidden part, or a revision that changed nothing would tell so.
    if edited.text == memory.text and "content" not in sent:
        edited = scanned(replace(edited, classification=classification), scanner)
    else:
        if gated and classification.declared is Sensitivity.PUBLIC:
            # A person made the old text public. That does not cover what an agent writes in its place.
            classification = replace(classification, declared=Sensitivity.INTERNAL)
        if "content" in sent or edited.title != memory.title:
            classification = replace(classification, retained=())
        edited = replace(edited, classification=classification.for_new_text(), confirmed=None)
        edited = as_new_text(replace(edited, text_revision=memory.revision + 1), scanner)
        if "content" in sent:
            seen = [part for name, part in memory.named_parts.items() if name not in unseen.parts]
            edited = _still_withholding(_without_repeats(edited, sent["parts"]), seen)
    return replace(edited, classification=edited.classification.keeping(memory.classification)) if gated else edited


def _still_withholding(memory: Memory, parts: Sequence[Part]) -> Memory:
    """Keep back those parts that an editor left unchanged, even if what showed them to be sensitive is gone."""
    whole, marks = joined(memory.content, memory.parts)
    missed = list(marks_for((each for each in parts if each.words in memory.content), whole))
    classed = memory.classification
    if not missed or {reason for each in missed for reason in each.reasons} <= set(classed.detected):
        return memory
    content, all_parts = cut(whole, merged([*marks, *missed]))
    if content.strip():
        return replace(memory, content=content, parts=all_parts)
    retained = tuple(dict.fromkeys(reason for each in missed for reason in each.reasons))
    return replace(memory, classification=replace(classed, retained=retained))


def _without_repeats(memory: Memory, kept: Sequence[Part]) -> Memory:
    """Drop the kept parts that the editor has sent again, as one does who writes the same file twice."""
    again = Counter(each.words for each in memory.parts) - Counter(each.words for each in kept)
    again &= Counter(each.words for each in kept)
    parts = []
    for part in memory.parts:
        if again[part.words] > 0:
            again[part.words] -= 1
        else:
            parts.append(part)
    return replace(memory, parts=tuple(parts))


def imported(row: ImportRow, now: int, scanner: Scanner) -> Memory:
    """Build a memory from an import row. Links in the store may supersede it once it is saved."""
    owner = row.of_subject.owner if row.of_subject else row.owner_id
    author = Stamp(owner, "import", now if row.created_at is None else row.created_at)
    scopes = tuple(row.scopes) or (own_label(owner),)
    memory = Memory(row.id, owner, row.title or None, row.content, scopes, author, author.at)
    memory = _with_details(memory, row, row.supersedes, approved=row.guidance_approved)
    memory = replace(memory, awaits_replacement=row.status is Status.SUPERSEDED)
    if row.conversation:
        memory = replace(memory, conversation=row.conversation, role=row.role, updated_at=now)
    if row.status is Status.WITHDRAWN:
        at = author.at if row.withdrawn_at is None else row.withdrawn_at
        memory = replace(withdrawn(memory, row.withdrawn_reason, at, scanner), updated_at=at)
    if flag := row.content_flag:
        memory = replace(memory, content_flag=ContentFlag(flag.since, flag.source, tuple(flag.labels or ())))
    if hold := row.hold:
        memory = replace(memory, hold=Hold(hold.since, tuple(hold.reasons)))
    if review := row.needs_review:
        memory = replace(memory, reviews=(Review(review.since, review.cause, review.source_id, review.replacement_id),))
    return as_new_text(memory, scanner)


def withdrawn(memory: Memory, reason: str | None, at: int, scanner: Scanner) -> Memory:
    tombstone = replace(_tombstone(memory, at), withdrawn_reason=reason or None)
    if scanner.policy.detect([reason]):
        tombstone = replace(tombstone, classification=memory.classification.for_new_text())
    return scanned(tombstone, scanner)


def inheriting(memory: Memory, sources: Iterable[Memory]) -> Memory:
    """The memory with the classes that it inherits from these sources."""
    classed = memory.classification
    for source in sources:
        classed = classed.inheriting(source.id, memory.inherits(source))
    return replace(memory, classification=classed)


def without_auto_links(memory: Memory) -> Memory:
    """The memory without the judge's links. Once a late check keeps it back, it must not hide older memories."""
    return replace(unlinked(memory, memory.auto_supersedes), auto_supersedes=())


def unlinked(memory: Memory, older_ids: Container[str]) -> Memory:
    return replace(memory, supersedes=tuple(each for each in memory.supersedes if each not in older_ids))


def erased(memory: Memory, at: int) -> Memory:
    """The tombstone of an erased memory. It has no text, but keeps its links and classes."""
    return replace(_tombstone(memory.without_text(), memory.withdrawn_at or at), guidance_approved=False, erased=True)


def _tombstone(memory: Memory, at: int) -> Memory:
    """The memory marked as withdrawn, and taken out of its owner's inbox."""
    return replace(
        memory, status=Status.WITHDRAWN, withdrawn_at=at, superseded_by=None, has_proposals=False, newly_withheld=False
    )


def repeats(again: Memory, stored: Memory) -> bool:
    """Whether a write only repeats what is stored: the same owner, editable fields and links."""

    def said(memory: Memory) -> tuple[object, ...]:
        return memory.owner_id, memory.text, memory.scopes, memory.project, memory.valid_until, memory.conversation

    sent, kept = again.classification, stored.classification
    # An export states a memory's class as it stands, which may be more than its author declared.
    classed_alike = (sent.declared, sent.declared_classes) in (
        (kept.declared, kept.declared_classes),
        (kept.sensitivity, kept.classes),
    )
    linked_alike = set(again.supersedes) | set(stored.auto_supersedes) == {*stored.supersedes, *stored.auto_supersedes}
    return said(again) == said(stored) and classed_alike and linked_alike


def as_new_text(memory: Memory, scanner: Scanner) -> Memory:
    """Classify new text by the rules. If a judge classifies too, withhold it until then, unless it is a credential."""
    memory = scanned(memory, scanner)
    classed = memory.classification
    judged = tuple(dict.fromkeys([*classed.judged, AWAITING_JUDGE]))
    is_asked = scanner.policy.gives("classify") and not classed.is_a_credential
    return replace(memory, classification=replace(classed, judged=judged)) if is_asked else memory


def _with_details(memory: Memory, details: Details, supersedes: list[str], *, approved: bool) -> Memory:
    if memory.id in supersedes:
        raise self_supersede()
    return replace(
        memory,
        **_sent(details),
        guidance_approved=approved and bool(details.guidance),
        supersedes=tuple(supersedes),
        classification=Classification(details.sensitivity, tuple(details.classes)),
    )


def _sent(details: Details) -> dict[str, Any]:
    """The text fields, the project and the expiry that a caller sent, as a memory stores them."""

    def stored(value: object) -> object:
        if isinstance(value, list):
            return tuple(item.stored() if isinstance(item, EvidenceInput) else item for item in value)
        if isinstance(value, dict):
            return as_data(value)
        return None if value == "" else value

    return {
        name: stored(getattr(details, name))
        for name in (*EDITABLE, "project", "valid_until")
        if name in details.model_fields_set
    }


def self_supersede() -> InvalidInput:
    return InvalidInput("self_supersede", "A memory cannot supersede itself.")


def _scopes(draft: Draft, owner: str) -> tuple[str, ...]:
    if draft.has("visibility") and not draft.scopes:
        return (GLOBAL if draft.visibility == "shared" else own_label(owner),)
    return tuple(draft.scopes)


def _declared(classification: Classification, draft: Draft) -> Classification:
    if draft.has("sensitivity") or draft.has("classes"):
        classification = classification.declared_anew()
    if draft.has("sensitivity"):
        # Any class makes a memory sensitive, so lowering it drops the ones its author gave.
        classes = classification.declared_classes if draft.sensitivity is Sensitivity.SENSITIVE else ()
        classification = replace(classification, declared=draft.sensitivity, declared_classes=classes)
    return replace(classification, declared_classes=tuple(draft.classes)) if draft.has("classes") else classification


def accepted_by_linking(viewer: Viewer, newer_id: str, older: Iterable[Memory]) -> list[Memory]:
    """The viewer's own memories among the older ones, marked as accepting the newer, if the viewer is a person."""
    if viewer.gated:
        return []
    return [
        each.accepting([newer_id])
        for each in older
        if each.owner_id == viewer.id and each.status is not Status.WITHDRAWN
    ]
