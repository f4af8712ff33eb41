"""When a newer memory hides an older one. These rules are pure; `service/write/changeset.py` applies them.

A link says that a newer memory supersedes an older one. The link hides the older memory if whoever was given it can be
given the newer, or if its owner accepted the link as a person. Until then the newer memory is only a proposal.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from agent_memory.domain.memory import Memory, Status
from agent_memory.warrant.classification import AWAITING_JUDGE
from agent_memory.warrant.decision import Sensitivity

Linking = Callable[[str], Iterable[Memory]]
"""A function that returns the memories which list an id in `supersedes`, withdrawn ones too."""

_STRICTNESS = [Sensitivity.PUBLIC, Sensitivity.INTERNAL, Sensitivity.SENSITIVE]


class Successors(NamedTuple):
    """The memories that supersede an older one, directly or through a chain. None is withdrawn. Newest first."""

    replacements: list[Memory]
    """The successors that hide the older memory."""
    proposals: list[Memory]
    """The successors that do not hide it yet: the owner must accept them, or all its readers be able to get them."""

    @property
    def all(self) -> list[Memory]:
        return self.replacements + self.proposals


def successors(memory: Memory, linking: Linking, now: int) -> Successors:
    replacements: dict[str, Memory] = {}
    proposals: dict[str, Memory] = {}
    seen: set[tuple[str, str]] = set()
    # Each entry is a memory of the chain, and the last one on the way there that the owner accepted.
    waiting = [(memory, memory)]
    while waiting:
        older, accepted = waiting.pop()
        for newer in linking(older.id):
            by_the_owner = older.accepted_replacements if older.owner_id == memory.owner_id else ()
            standard = newer if newer.id in (*memory.accepted_replacements, *by_the_owner) else accepted
            if newer.id == memory.id or (newer.id, standard.id) in seen:
                continue
            seen.add((newer.id, standard.id))
            if newer.status is not Status.WITHDRAWN:
                # Text that awaits the judge hides no active memory, and what it hid before an edit stays hidden.
                is_unread = AWAITING_JUDGE in newer.classification.reasons and memory.status is Status.ACTIVE
                is_available = any(_reaches_readers_of(each, newer, now) for each in (memory, standard))
                if standard is newer or (is_available and not is_unread):
                    replacements[newer.id] = newer
                    continue
                proposals[newer.id] = newer
            if not ends_a_chain(newer, now):
                waiting.append((newer, standard))
    waits = (each for each in proposals.values() if each.id not in replacements)
    return Successors(_newest_first(replacements.values()), _newest_first(waits))


def ends_a_chain(memory: Memory, now: int) -> bool:
    """Whether all readers of a memory's scopes can be given it. If so, its own successors affect no older memory."""
    is_kept_back = memory.hold or memory.content_flag or memory.classification.reasons
    return memory.status is not Status.WITHDRAWN and not is_kept_back and not memory.is_expired(now)


def _reaches_readers_of(older: Memory, newer: Memory, now: int) -> bool:
    """Whether whoever is given the older memory can be given the newer."""
    has_one_owner = older.owner_id == newer.owner_id
    return (
        newer.carries(older.scopes)
        and _strictness(newer) <= _strictness(older)
        and (not newer.is_expired(now) or older.is_expired(now))
        and (not newer.hold or (has_one_owner and bool(older.hold or not older.shared_with)))
        and (not newer.content_flag or (has_one_owner and bool(older.content_flag or not older.shared_with)))
    )


def _strictness(memory: Memory) -> int:
    classed = memory.classification
    level = Sensitivity.PUBLIC if classed.declared is Sensitivity.PUBLIC else Sensitivity.INTERNAL
    return _STRICTNESS.index(Sensitivity.SENSITIVE if classed.lasting else level)


def _newest_first(memories: Iterable[Memory]) -> list[Memory]:
    return sorted(memories, key=lambda memory: memory.created_order, reverse=True)
