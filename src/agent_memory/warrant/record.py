"""A piece of memory as the warrant sees it, wherever it is stored."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent_memory.errors import InvalidInput
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.decision import Sensitivity


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Record:
    id: str
    content: str
    title: str | None = None
    source: str | os.PathLike[str] | None = None
    tags: Sequence[str] = ()
    labels: Sequence[str] = ()
    """The labels that say who may read the record. If a turn has an audience, a record with none is withheld."""
    sensitivity: str = "internal"
    classes: Sequence[str] = ()
    guidance: str | None = None
    """Text to give in place of the record when it is withheld. Pass only what a person wrote or approved."""
    confidence: float | None = None
    derived_from: Sequence["Record | str"] = ()
    """The record's sources: records, or ids of others in the same call. A missing one counts as sensitive."""
    original: object = None
    """Anything of the caller's, such as the row that this came from. It is not read."""

    def __post_init__(self) -> None:
        if not isinstance(self.content, str):
            raise InvalidInput("invalid_content", "content: expected text.")
        if (sensitivity := str(self.sensitivity).strip().lower()) not in list(Sensitivity):
            raise InvalidInput("invalid_sensitivity", "sensitivity: expected public, internal or sensitive.")
        object.__setattr__(self, "sensitivity", Sensitivity(sensitivity))
        for name in ("tags", "labels", "classes", "derived_from"):
            object.__setattr__(self, name, listed(getattr(self, name)))

    def __repr__(self) -> str:
        return f"Record({self.id!r})"

    @property
    def path(self) -> str | None:
        return None if self.source is None else os.fspath(self.source)


class Classed(NamedTuple):
    record: Record
    classification: Classification


def listed(values: Sequence[str] | None) -> tuple[str, ...]:
    """The values as a tuple. A bare string is one value, and is not split into letters."""
    return (values,) if isinstance(values, str) else tuple(values or ())
