"""Cuts a memory's content for a page: into its withheld parts and the text between them, or to a short excerpt."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_memory.console.markdown import openings, prose
from agent_memory.contract.memory import MemoryView, WithheldPart
from agent_memory.warrant.parts import lines_of

_READ_FOR_AN_EXCERPT = 1500


class Stretch(NamedTuple):
    text: str
    part: WithheldPart | None
    opening: str = ""
    """The head of the table, or the fence of the code, that a withheld part has cut this text off from."""

    @property
    def markdown(self) -> str:
        return self.opening + self.text


def stretches(memory: MemoryView, most: int | None = None) -> list[Stretch]:
    """The content in order, cut off after `most` characters."""
    found, left = [], most or len(memory.content)
    for each in _all(memory):
        if each.text.strip():
            found.append(each._replace(text=_cut(each.text, left)))
            if (left := left - len(each.text)) <= 0:
                break
    return found


def excerpt(memory: MemoryView, most: int) -> str:
    """The passage that a search found, or else the first words that are not the title, on one line."""
    text = (memory.excerpt or memory.content)[:_READ_FOR_AN_EXCERPT]
    if memory.hold or memory.is_a_credential:
        return _cut(" ".join(text.split()), most)
    *blocks, last = prose(text) or [""]
    apart = (each if each.endswith(tuple(".:!?。：")) else f"{each} ·" for each in blocks if each != memory.title)
    return _cut(" ".join([*apart, last]), most)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _all(memory: MemoryView) -> Iterator[Stretch]:
    lines, position = lines_of(memory.content), 0
    opened_by = openings(memory.content) if memory.withheld_parts else {}

    def between(start: int, stop: int | None) -> Stretch:
        opening = "".join(lines[at] for at in opened_by.get(start, ()))
        return Stretch("".join(lines[start:stop]).strip("\r\n"), None, opening)

    for part in memory.withheld_parts:
        yield between(position, part.indexes.start)
        yield Stretch("".join(lines[at] for at in part.indexes).strip("\r\n"), part)
        position = part.indexes.stop
    yield between(position, None)
