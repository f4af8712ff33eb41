"""Which memories a listing or a search runs over. SQL and the in-process index each compile this one description."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from agent_memory.domain.memory import Memory, Status
from agent_memory.domain.metadata import Datum

NEVER = 2**63 - 1
"""Stands for a time that is not set."""

NUMERIC_COLUMNS: dict[str, Callable[[Memory], int]] = {
    "valid_until": lambda memory: NEVER if memory.valid_until is None else memory.valid_until,
    "created_at": lambda memory: memory.author.at,
}
"""The columns of the table `memories` that `Above` and `Below` can compare, each with its value for a memory."""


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


class Below(NamedTuple):
    """The condition that a numeric column, which is always set, is less than a value."""

    column: str
    value: int

    def holds_for(self, memory: Memory) -> bool:
        return NUMERIC_COLUMNS[self.column](memory) < self.value


class HasValue(NamedTuple):
    """The condition that a key of the metadata has one of some values."""

    key: str
    literals: tuple[str, ...]

    def holds_for(self, memory: Memory) -> bool:
        return any(each.key == self.key and each.literal in self.literals for each in memory.metadata)


Comparison = Literal["gt", "gte", "lt", "lte"]
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class InRange(NamedTuple):
    """The condition that a key of the metadata is beyond a bound: a number as a number, and text as text."""

    key: str
    comparison: Comparison
    text: str
    number: float | None

    @property
    def compare(self) -> Callable[[Any, Any], Any]:
        return _COMPARISONS[self.comparison]

    def admits(self, datum: Datum) -> bool:
        pairs = (datum.text, self.text), (datum.number, self.number)
        return datum.key == self.key and any(None not in pair and self.compare(*pair) for pair in pairs)

    def holds_for(self, memory: Memory) -> bool:
        return any(map(self.admits, memory.metadata))


class Outside(NamedTuple):
    """The condition that a memory is no message of a conversation with this id."""

    conversation: str

    def holds_for(self, memory: Memory) -> bool:
        return memory.conversation != self.conversation


Condition = Tagged | Above | Below | Outside | HasValue | InRange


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
    is_a_sliver: bool = False
    """A hint that very few of the store's rows are selected, as for one subject among many."""
