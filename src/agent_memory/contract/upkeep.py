"""What there is to tidy among a person's notes."""

from agent_memory.contract.memory import MemoryView
from agent_memory.contract.view import View


class Duplicates(View):
    notes: list[MemoryView]
    keepable: list[str]
    """The ids of those that can replace the others with no loss of readers, projects or withheld lines."""


class Findings(View):
    identical: list[Duplicates]
    similar: list[Duplicates]
    """Pairs, the newer first. They may differ in a fact, so only a person who has read both should merge them."""
    expired: list[MemoryView]
    needs_review: list[MemoryView]
    never_given: list[MemoryView] | None
    """None if the audit log does not cover `new_for_days`, or the credential may not read it."""
    new_for_days: int
