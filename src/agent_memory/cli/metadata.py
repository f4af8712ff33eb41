"""Reads `--meta KEY=VALUE`, as the metadata of a write or as a filter."""

from collections.abc import Iterator, Sequence
from typing import Any

from agent_memory.cli.targets import require
from agent_memory.domain.metadata import Value, literal_of, number_in

_LARGEST_EXACT = 2**53
"""Past this, many readers of JSON round a number, and digits are more likely an id."""


def metadata_in(options: Sequence[str]) -> dict[str, Value]:
    metadata = {key: _typed(value) for key, value in _pairs(options)}
    require(len(metadata) == len(options), "--meta takes each key once.")
    return metadata


def filter_in(options: Sequence[str]) -> dict[str, Any]:
    """As in a URL, a key that repeats matches any of its values, and `KEY.gte=` is a bound of a range."""
    values: dict[str, list[str]] = {}
    ranges: dict[str, dict[str, str]] = {}
    usage = "--meta takes values for a key, or a range with each bound once."
    for name, value in _pairs(options):
        key, dot, comparison = name.partition(".")
        if dot:
            require(ranges.setdefault(key, {}).setdefault(comparison, value) == value, usage)
        else:
            values.setdefault(key, []).append(value)
    require(values.keys().isdisjoint(ranges), usage)
    return {**values, **ranges}


def _pairs(options: Sequence[str]) -> Iterator[tuple[str, str]]:
    for option in options:
        key, equals, value = option.partition("=")
        require(key and equals, "--meta takes KEY=VALUE.")
        yield key, value


def _typed(text: str) -> Value:
    """A number or a flag, if it would be written just so. `007` and `1.10` stay text."""
    number = number_in(text)
    if number is not None and abs(number) < _LARGEST_EXACT and literal_of(number) == text:
        return number
    return {"true": True, "false": False}.get(text, text)
