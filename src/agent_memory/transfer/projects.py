"""Moves memories from one project to another, with ordinary writes."""

from typing import get_args

from agent_memory.domain.memory import MemoryKind
from agent_memory.errors import Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed
from agent_memory.transfer.json_input import Row, Summary
from agent_memory.transfer.output import progress
from agent_memory.transfer.target import Target


def move(target: Target, old: str | None, new: str | None) -> Summary:
    """Move the active memories of `old`. Those that the caller reads and may not revise are listed as refused."""
    listings = (target.iter_memories(include_expired=True, kind=kind) for kind in get_args(MemoryKind))
    found = [each for listing in listings for each in listing if each.project == old]
    if not found:
        raise InvalidInput(
            "invalid_project", "That project has no memories. `recall --all-projects` shows their names."
        )
    moved: list[str] = []
    refused: list[Row] = []
    for memory in progress("Moving", found):
        try:
            moved.append(target.revise(memory.id, memory.revision, project=new).id)
        except (Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed) as refusal:
            refused.append({"id": memory.id, "code": refusal.code})
    return {"project": new, "moved": moved, "refused": refused}
