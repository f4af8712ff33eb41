"""Reads a record's fields from another store's metadata. What cannot be read is refused, since it may be a marking."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from agent_memory.errors import InvalidInput
from agent_memory.warrant.decision import Sensitivity
from agent_memory.warrant.record import Record

FIELDS = ("source", "tags", "labels", "sensitivity", "classes", "title")
FLAGS = ("private", "sensitive")
"""Keys that make a record sensitive when their value is one of `YES`."""
YES = ("true", "yes", "on", "1")

Pairs = list[tuple[Any, Any]]

_STRICTEST_FIRST = (Sensitivity.SENSITIVE, Sensitivity.INTERNAL, Sensitivity.PUBLIC)


def described(id: object, content: Any, metadata: Pairs, original: object = None) -> Record:
    """Builds a record from metadata. If a key repeats, lists and sources add up, and the strictest sensitivity wins."""
    given: dict[str, list[object]] = {field: [] for field in FIELDS}
    for key, value in metadata:
        field = field_name(key)
        if field in given and value not in (None, ""):
            given[field].append(value)
        elif field in FLAGS and field_name(value) in YES:
            given["sensitivity"].append(Sensitivity.SENSITIVE)
    name = identifier(id)
    sources = [_path(source) for source in given["source"]]
    levels = {str(level).strip().lower() for level in given["sensitivity"]} or {Sensitivity.INTERNAL}
    if not levels <= set(Sensitivity):
        raise InvalidInput("invalid_sensitivity", "sensitivity: expected public, internal or sensitive.")
    return Record(
        name,
        content,
        title=str(given["title"][0]) if given["title"] else None,
        source=sources[0] if sources else None,
        tags=_names("tags", given["tags"]),
        labels=_names("labels", given["labels"]),
        sensitivity=min(levels, key=_STRICTEST_FIRST.index),
        classes=_names("classes", given["classes"]),
        derived_from=[Record(name, "", source=source) for source in sources[1:]],
        original=original,
    )


def field_name(key: object) -> str:
    """A key in lower case and without padding, since a marking counts in any letter case."""
    return str(key).strip().lower()


def with_metadata(entries: Pairs) -> Pairs:
    """The entries, and those inside each one that is named `metadata`."""
    return [*entries, *(pair for key, value in entries if field_name(key) == "metadata" for pair in pairs(value))]


def identifier(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, str | int | UUID) and value != "":
        return str(value)
    raise InvalidInput("invalid_id", "An id or a hash is text, bytes, an integer or a UUID.")


def pairs(metadata: object) -> Pairs:
    """The entries of a mapping, of a JSON object as text, or of nothing."""
    metadata = _parsed("metadata", metadata) if isinstance(metadata, str) else metadata
    if not isinstance(metadata, Mapping | None):
        raise InvalidInput("invalid_metadata", "metadata: expected a mapping or a JSON object.")
    return list((metadata or {}).items())


def _path(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InvalidInput("invalid_metadata", "source: expected one path or URI.")
    return os.fsdecode(source)


def _names(field: str, values: Iterable[object]) -> list[str]:
    names: list[str] = []
    for value in values:
        if isinstance(value, str):
            is_json = value.lstrip().startswith(("[", "{", '"'))
            value = _parsed(field, value) if is_json else re.split(r"[,;\n]", value)
        items = value if isinstance(value, list | tuple | set | frozenset) else [value]
        if not all(isinstance(item, str | int | float | None) for item in items):
            raise InvalidInput("invalid_metadata", f"{field}: expected a list of names.")
        names += (str(item).strip().removeprefix("#") for item in items if item is not None)
    return list(dict.fromkeys(filter(None, names)))


def _parsed(field: str, text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    # Raised out here because the parser's error holds the text.
    raise InvalidInput("invalid_metadata", f"{field}: not valid JSON.")
