"""Splits a memory's content into its withheld parts and the text between them, for a page to mark."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_memory.contract.memory import MemoryView, WithheldPart
from agent_memory.warrant.parts import lines_of


class Stretch(NamedTuple):
    text: str
    part: WithheldPart | None


def stretches(memory: MemoryView, most: int | None = None) -> list[Stretch]:
    """The content in order, cut off after `most` characters."""
    found, left = [], most or len(memory.content)
    for text, part in _all(memory):
        if text.strip():
            found.append(Stretch(text if len(text) <= left else f"{text[:left]}…", part))
            if (left := left - len(text)) <= 0:
                break
    return found


def _all(memory: MemoryView) -> Iterator[Stretch]:
    lines, position = lines_of(memory.content), 0
    for part in memory.withheld_parts:
        yield Stretch("".join(lines[position : part.indexes.start]).strip("\r\n"), None)
        yield Stretch("".join(lines[at] for at in part.indexes).strip("\r\n"), part)
        position = part.indexes.stop
    yield Stretch("".join(lines[position:]).strip("\r\n"), None)
