"""Computes the differences between two texts, and between two revisions of a memory."""

import json
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from agent_memory.console.fields import LABELS, as_fields
from agent_memory.contract.memory import MemoryView, lines_named

# Matching takes up to cubic time, so long texts are compared by lines, or else as wholes.
_MOST_PAIRS = 250_000
_CONTEXT_CHARS = 120
_WORD, _LINE = r"\s+|\w+|.", r".*\n|.+"


class Part(NamedTuple):
    kind: Literal["same", "del", "ins"]
    text: str


def between_texts(old: str, new: str) -> list[Part]:
    return [_shortened(part) for part in _parts(old, new, _WORD) if part.text]


def between_revisions(
    old: MemoryView, new: MemoryView, shown: Callable[[MemoryView], MemoryView]
) -> dict[str, list[Part]]:
    """The differences in each changed field, by its label. A change that `shown` masks has an empty list."""
    before, after = _described(old), _described(new)
    seen_before, seen_after = _described(shown(old)), _described(shown(new))
    return {
        label: between_texts(seen_before[label], seen_after[label]) if seen_before[label] != seen_after[label] else []
        for label in after
        if before[label] != after[label]
    }


def _described(memory: MemoryView) -> dict[str, str]:
    states = {
        "Metadata": json.dumps(memory.metadata, ensure_ascii=False) if memory.metadata else "",
        "Status": memory.status.value,
        "Replaces": " ".join(memory.supersedes),
        "Needs review": "yes" if memory.needs_review else "no",
        "Confirmed by": memory.confirmed.by if memory.confirmed else "",
        "Guidance approved": "yes" if memory.guidance_approved else "no",
        "Withheld parts": lines_named(memory.withheld_parts) if memory.withheld_parts else "none",
        "Held": ", ".join(memory.hold.reasons) if memory.hold else "no",
        "Quarantined": "yes" if memory.content_flag else "no",
    }
    return {LABELS[name]: text for name, text in as_fields(memory).items()} | states


def _parts(old: str, new: str, unit: str | None) -> Iterator[Part]:
    a, b = ([text] if unit is None else re.findall(unit, text) for text in (old, new))
    head = _shared_start(a, b)
    tail = _shared_start(a[head:][::-1], b[head:][::-1])
    start, end = "".join(a[:head]), "".join(a[len(a) - tail :])
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    yield Part("same", start)
    if len(a) * len(b) > _MOST_PAIRS:
        yield from _parts("".join(a), "".join(b), None if unit == _LINE else _LINE)
    else:
        for tag, a0, a1, b0, b1 in SequenceMatcher(str.isspace, a, b).get_opcodes():
            gone, come = "".join(a[a0:a1]), "".join(b[b0:b1])
            yield from [Part("same", gone)] if tag == "equal" else [Part("del", gone), Part("ins", come)]
    yield Part("same", end)


def _shared_start(a: list[str], b: list[str]) -> int:
    return sum(takewhile(bool, map(eq, a, b)))


def _shortened(part: Part) -> Part:
    if part.kind != "same" or len(part.text) < 3 * _CONTEXT_CHARS:
        return part
    return Part("same", f"{part.text[:_CONTEXT_CHARS]} […] {part.text[-_CONTEXT_CHARS:]}")
