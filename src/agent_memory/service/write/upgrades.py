"""Brings memories that an earlier release stored, or exported, under today's rules without giving agents anything new.

A store and an archive both name the edition of the built-in rules that they were written under.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from agent_memory.domain.memory import Memory, Status
from agent_memory.service.authz.viewer import GATED
from agent_memory.service.write import edits
from agent_memory.service.write.changeset import Changeset
from agent_memory.warrant.classification import PERSONAL
from agent_memory.warrant.policy import is_built_in


@contextmanager
def upgrading(change: Changeset, edition: int) -> Iterator[None]:
    """Wrap the pass that classifies every memory by the new rules, so that what was superseded stays so."""
    rows = change.tx.memories
    if edition < 2:
        _cut_outdated_chains(change)
        _mark_heirs(change)
    linked = rows.ids_with_successors()
    for memory in (rows.many([each])[each] for each in linked):
        is_hidden = memory.status is Status.SUPERSEDED
        rows.save(
            replace(_with_acceptances(change, memory) if edition < 2 else memory, awaits_replacement=is_hidden), memory
        )
    with change.without_settling():
        yield
    change.settle(linked)


def retaining(memory: Memory) -> Memory:
    """The memory with what the earlier built-in rules found set aside to stay, whatever today's find.

    So is a policy's own class `personal`, which did not flow to its owner's agents.
    """
    classed = memory.classification
    found = (
        each
        for each in classed.reasons
        if each.class_name == PERSONAL or (each in classed.detected and is_built_in(each) and each.rule != "tag")
    )
    return replace(memory, classification=replace(classed, retained=tuple(found)))


def _with_acceptances(change: Changeset, older: Memory) -> Memory:
    """Mark an edition 1 memory's links as accepted, if its owner seems to have made them as a person.

    A link whose replacement is yet to expire is marked too. Else the older memory would come back then, which is new.
    """

    def is_accepted(newer: Memory) -> bool:
        by_the_owner = newer.owner_id == older.owner_id and not (newer.written_with or "").endswith(GATED)
        return by_the_owner or (newer.valid_until is not None and not newer.is_expired(change.now))

    return older.accepting(each.id for each in change.tx.memories.superseding(older.id) if is_accepted(each))


def _cut_outdated_chains(change: Changeset) -> None:
    """Cut the chains that a withdrawal broke under edition 1, where someone has since relied on the break."""
    rows = change.tx.memories
    for older in (rows.many([each])[each] for each in rows.ids_with_successors()):
        vouched_at = max((each.at for each in (older.last_editor, older.confirmed) if each), default=0)
        for tombstone in (each for each in rows.superseding(older.id) if each.status is Status.WITHDRAWN):
            later = _all_newer(change, tombstone)
            if later and (older.id in later or vouched_at > (tombstone.withdrawn_at or 0)):
                with change.without_settling():
                    change.save(edits.unlinked(tombstone, [older.id]))


def _mark_heirs(change: Changeset) -> None:
    """Mark edition 1 heirs, which only their own release frees. Tell the owner if no source is still sensitive."""
    rows = change.tx.memories
    for heir in (rows.many([each])[each] for each in rows.ids_of_heirs()):
        sources = rows.many(heir.classification.sources).values()
        is_stranded = not any(each.classification.passed_on for each in sources) and not heir.key.withdrawn
        is_news = is_stranded and heir.classification.is_only_inherited
        rows.save(replace(heir, has_unnamed_sources=True, newly_withheld=is_news), heir)


def _all_newer(change: Changeset, memory: Memory) -> set[str]:
    found: set[str] = set()
    waiting = [memory.id]
    while waiting:
        new = {each.id for each in change.tx.memories.superseding(waiting.pop())} - found
        found |= new
        waiting += new
    return found
