"""Grants give a user, or everyone in a role, labels to read and to write."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent_memory.access.labels import Patterns, is_name, is_own_label, is_pattern, own_label

SUPER_USER = "super_user"
MAX_PATTERNS = 256


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    read: Sequence[str] = ()
    write: Sequence[str] = ()


def is_grant_id(text: str) -> bool:
    kind, _, name = text.partition(":")
    return kind in ("user", "role") and is_name(name)


def grant_ids(user: str, role: str) -> tuple[str, str]:
    return f"user:{user}", f"role:{role}"


def in_force(patterns: Sequence[str]) -> list[str]:
    """The valid patterns of a grant. One that names a user's private scope is ignored."""
    return [pattern for pattern in patterns[:MAX_PATTERNS] if is_pattern(pattern) and not is_own_label(pattern)]


def granted(user: str, lists: Iterable[Sequence[str]]) -> Patterns:
    return Patterns.of([own_label(user), *(pattern for patterns in lists for pattern in in_force(patterns))])
