"""Fits mem0's metadata, which is any JSON of any size, into a memory's flat `metadata` and its text evidence."""

import json
import textwrap
from bisect import bisect_right
from collections.abc import Mapping
from itertools import islice

from pydantic import JsonValue

from agent_memory.contract.metadata import MAX_KEYS, is_key, is_value
from agent_memory.transfer.json_input import Row
from agent_memory.transfer.parts import EVIDENCE_CHARS

Entries = Mapping[str, JsonValue]


def as_text(entries: Entries) -> str:
    given = {name: value for name, value in entries.items() if value is not None}
    return json.dumps(given, ensure_ascii=False, sort_keys=True) if given else ""


def as_evidence(entries: Entries) -> list[Row]:
    return [{"kind": "text", "ref": piece} for piece in textwrap.wrap(as_text(entries), EVIDENCE_CHARS)]


def flat(entries: Entries) -> Row:
    """The first entries that `metadata` can hold. A list or an object becomes its JSON text."""
    values = ((key, each if isinstance(each, str) or is_value(each) else _json(each)) for key, each in entries.items())
    return dict(islice(((key, each) for key, each in values if is_key(key) and is_value(each)), MAX_KEYS))


def within(entries: Entries, pieces: int) -> Entries:
    """The entries that so many pieces of evidence can hold. The longest are the first to be left out."""

    def fits(some: Entries) -> bool:
        return len(as_text(some)) <= pieces * (EVIDENCE_CHARS + 1) and len(as_evidence(some)) <= pieces

    if fits(entries):
        return entries
    by_length = sorted(entries.items(), key=lambda entry: len(_json(entry)))
    return dict(
        by_length[: bisect_right(range(len(entries)), False, key=lambda at: not fits(dict(by_length[: at + 1])))]
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
