"""What must hold before a memory changes."""

from collections.abc import Container, Iterable

from agent_memory.access.labels import is_a_subjects_label, is_subject
from agent_memory.domain.memory import Memory, Status
from agent_memory.errors import Conflict, Forbidden, InvalidInput, PreconditionFailed, PreconditionRequired

Revisions = Container[int] | None
"""The revisions that the caller will accept as the current one, or `None` if it named none."""

ANY_REVISION = range(1, 1 << 63)


def stale() -> PreconditionFailed:
    return PreconditionFailed("precondition_failed", "The memory is not at that revision. Read it again.")


def id_unavailable(index: int | None = None) -> Conflict:
    return Conflict("id_unavailable", "This id cannot be used. Choose another.", index)


def require_revision(memory: Memory, expected: Revisions) -> None:
    if expected is None:
        raise PreconditionRequired("if_match_required", "To change a memory, name the revision you read (If-Match).")
    if memory.revision not in expected:
        raise stale()


def require_not_withdrawn(memory: Memory) -> None:
    if memory.status is Status.WITHDRAWN:
        raise Conflict("memory_withdrawn", "The memory is withdrawn.")


def require_active(memory: Memory) -> None:
    require_not_withdrawn(memory)
    if memory.status is Status.SUPERSEDED:
        raise Conflict("memory_superseded", "The memory is superseded. Change its replacement.")


def require_carried(labels: Iterable[str], replacement: Memory) -> None:
    if not replacement.carries(labels):
        raise Forbidden("supersede_scope_narrowing", "A memory must have every scope of those that it supersedes.")


def require_a_note(memory: Memory) -> None:
    if memory.kind != "note":
        raise Conflict("not_a_note", "That is a message. Remember what it says as a note, and use the note.")


def require_replaceable(old: Memory, replacement: Memory) -> None:
    require_a_note(replacement)
    require_not_withdrawn(old)
    require_carried(old.scopes, replacement)


def require_subjects_apart(memory: Memory, linked: Iterable[Memory]) -> None:
    """Nothing of a subject may lie outside its own memories, where its export and its erasure would miss it."""
    if memory.shared_with and (is_subject(memory.owner_id) or any(map(is_a_subjects_label, memory.scopes))):
        raise Forbidden("scope_not_writable", "A subject's scope has its own memories alone, and they have no other.")
    if any(is_subject(each.owner_id) and each.owner_id != memory.owner_id for each in linked):
        raise InvalidInput("invalid_evidence", "Only its own memories may cite or supersede one of a subject's.")


def require_if_named(memory: Memory, expected: Revisions) -> None:
    require_revision(memory, ANY_REVISION if expected is None else expected)
