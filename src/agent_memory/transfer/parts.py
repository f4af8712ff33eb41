"""Cuts a text that is too long for one memory into linked parts, each as restricted as the whole."""

import re
from collections.abc import Iterator

from agent_memory.transfer.json_input import Row
from agent_memory.transfer.output import id_from
from agent_memory.transfer.withheld import classify_row
from agent_memory.warrant.policy import Policy

MOST_EVIDENCE, EVIDENCE_CHARS = 20, 500
_TITLE_CHARS = 200
# The store trims each part, so a cut before an indented line would lose the indentation.
_BREAKS = [re.compile(rf"(?s).*{each}") for each in (r"\n\n(?=\S)", r"\n(?=\S)", r"\S (?=\S)", r"\s")]


def link(memory_id: str, *, derived: bool = False) -> Row:
    return {"kind": "memory", "ref": memory_id, "derived": derived}


def part_id(first: str, number: int) -> str:
    """The id of a long text's part `number`, derived from the first part's id and keeping its prefix."""
    return first if number == 1 else first[:-32] + id_from(f"part:{first}:{number}")


def in_parts(whole: Row, limit: int, classes: frozenset[str | None], policy: Policy) -> list[Row]:
    """Split a row into parts that all have `classes`. They cite each other in a ring, to share later classes too."""
    texts = list(_cut(whole["content"].strip(), limit))
    title, parts = " ".join(whole.get("title", "").split()), []
    for number, text in enumerate(texts, start=1):
        suffix = f" ({number}/{len(texts)})" * (len(texts) > 1)
        following = [link(part_id(whole["id"], number % len(texts) + 1), derived=True)] * (len(texts) > 1)
        part = whole | {
            "id": part_id(whole["id"], number),
            "title": title[: _TITLE_CHARS - len(suffix)].rstrip() + suffix if title else None,
            "content": text,
            "evidence": following + whole["evidence"] * (number == 1),
        }
        parts.append(restricted(part, classes, policy))
    return parts


def restricted(row: Row, classes: frozenset[str | None], policy: Policy) -> Row:
    """The row, with any of `classes` that the rules would not find in it declared explicitly."""
    if not classes or not (lost := classes - classify_row(row, policy).passed_on):
        return row
    return row | {"sensitivity": "sensitive", "classes": sorted({*row.get("classes", ()), *filter(None, lost)})}


def _cut(text: str, limit: int) -> Iterator[str]:
    while len(text) > limit:
        window = text[: limit + 1]
        ends = (found.end() for each in _BREAKS if (found := each.match(window, limit // 2)))
        end = min(next(ends, limit), limit)
        yield text[:end].rstrip()
        text = text[end:].lstrip()
    yield text
