"""Metadata: a few named values on a memory, which a search can filter by."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

Value = str | bool | int | float | None

_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Datum:
    key: str
    literal: str
    """The value as JSON, in which `1` is not `true`."""

    @property
    def value(self) -> Value:
        value: Value = json.loads(self.literal)
        return value

    @property
    def text(self) -> str | None:
        return value if isinstance(value := self.value, str) else None

    @property
    def number(self) -> float | None:
        return None if isinstance(value := self.value, str | bool | None) else float(value)

    @property
    def pieces(self) -> tuple[str, str | None]:
        """The datum as the warrant's rules read it: with its key, which can show a value to be a secret, and without.

        No space follows the key, so that a value which only looks random passes as an id, as it does in a tag.
        """
        return f"{self.key}={self.text or self.literal}", self.text


def as_data(metadata: Mapping[str, Value]) -> tuple[Datum, ...]:
    return tuple(Datum(key, literal_of(metadata[key])) for key in sorted(metadata))


def as_mapping(data: Iterable[Datum]) -> dict[str, Value]:
    return {each.key: each.value for each in data}


def literal_of(value: Value) -> str:
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)


def as_asked(value: Value) -> str:
    """A value as a query has it, where all is text."""
    return value if isinstance(value, str) else literal_of(value)


def number_in(asked: str) -> int | float | None:
    if not _NUMBER.fullmatch(asked):
        return None
    return int(asked) if asked.lstrip("+-").isdigit() else float(asked)


def literals_for(asked: str) -> set[str]:
    """The values that a query's text can mean: `5` is the number and the text, `true` the flag and the text."""
    literals = {literal_of(asked)}
    if (number := number_in(asked)) is not None:
        literals.add(literal_of(number))
    if asked in ("true", "false", "null"):
        literals.add(asked)
    return literals
