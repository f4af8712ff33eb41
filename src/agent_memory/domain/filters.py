"""Which memories a listing or a search runs over. SQL and the in-process index each compile this one description."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from agent_memory.domain.memory import Memory, Status

NEVER = 2**63 - 1
"""Stands for a time that is not set."""

NUMERIC_COLUMNS: dict[str, Callable[[Memory], int]] = {
    "valid_until": lambda memory: NEVER if memory.valid_until is None else memory.valid_until,
}
"""The columns of the table `memories` that `Above` can compare, each with its value for a memory."""


class Tagged(NamedTuple):
    tag: str

    def holds_for(self, memory: Memory) -> bool:
        return self.tag in memory.tags


class Above(NamedTuple):
    """The condition that a numeric column is greater than a value."""

    column: str
    value: int

    def holds_for(self, memory: Memory) -> bool:
        return NUMERIC_COLUMNS[self.column](memory) > self.value


class Outside(NamedTuple):
    """The condition that a memory is no message of a conversation with this id."""

    conversation: str

    def holds_for(self, memory: Memory) -> bool:
        return memory.conversation != self.conversation


Condition = Tagged | Above | Outside


def unexpired(now: int) -> Above:
    return Above("valid_until", now)


@dataclass(frozen=True, slots=True)
class Selection:
    """The memories that have one of these access keys and statuses, and meet every condition.

    It is applied before any ranking or limit, so what it leaves out cannot change an answer.
    """

    keys: tuple[int, ...]
    statuses: frozenset[Status] = frozenset({Status.ACTIVE})
    conditions: tuple[Condition, ...] = ()
    also: tuple[int, ...] = ()
    """The row numbers of memories that are selected whatever their key, since a consent names them."""
