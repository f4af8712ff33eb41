"""Cuts a text that is too long for one memory into linked parts, which withhold all that the whole would."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from agent_memory.domain.memory import Memory
from agent_memory.transfer.json_input import Row
from agent_memory.transfer.output import id_from
from agent_memory.transfer.withheld import as_stored
from agent_memory.warrant.classification import Classification
from agent_memory.warrant.parts import joined, lines_of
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


def in_parts(whole: Row, limit: int, policy: Policy, classes: frozenset[str | None] = frozenset()) -> list[Row]:
    """Split a row into parts that all have its classes, and `classes`. They cite each other, to share later ones too.

    Lines that would be withheld of the whole are withheld of their part. If a part alone would not show the rules
    why, as when a secret is cut in two, all the parts are withheld.
    """
    text = whole["content"].strip()
    if len(text) <= limit:
        return [restricted(_part(whole, text, 1, 1), classes, policy)]
    stored = as_stored(whole | {"content": text}, policy)
    secrets = _secrets(stored)
    spans = list(_cut(text, limit, list(secrets)))
    parts = [_part(whole, text[span.start : span.stop], at, len(spans)) for at, span in enumerate(spans, start=1)]
    if not stored.classification.flows_to_its_owner:
        classes |= stored.classification.passed_on
    for part, span in zip(parts, spans, strict=True):
        if touched := [each for each in secrets if each.start < span.stop and span.start < each.stop]:
            found = {at + span.start for each in _secrets(as_stored(part, policy)) for at in each}
            for each in touched:
                if not all(at in found or text[at].isspace() for at in each if at in span):
                    classes |= secrets[each]
    return [restricted(part, classes, policy) for part in parts]


def restricted(row: Row, classes: frozenset[str | None], policy: Policy) -> Row:
    """The row, with any of `classes` for which the rules would not withhold all of it declared explicitly."""
    if not classes or not (lost := classes - as_stored(row, policy).classification.passed_on):
        return row
    return row | {"sensitivity": "sensitive", "classes": sorted({*row.get("classes", ()), *filter(None, lost)})}


def _part(whole: Row, text: str, number: int, count: int) -> Row:
    title, suffix = " ".join(whole.get("title", "").split()), f" ({number}/{count})" * (count > 1)
    following = [link(part_id(whole["id"], number % count + 1), derived=True)] * (count > 1)
    return whole | {
        "id": part_id(whole["id"], number),
        "title": title[: _TITLE_CHARS - len(suffix)].rstrip() + suffix if title else None,
        "content": text,
        "evidence": following + whole["evidence"] * (number == 1),
    }


def _secrets(memory: Memory) -> dict[range, frozenset[str | None]]:
    """The characters and the classes of each withheld part. A personal matter needs no context, and is left out."""
    text, marks = joined(memory.content, memory.parts)
    offsets = [0, *accumulate(map(len, lines_of(text)))]
    classed = ((lines, Classification(detected=reasons)) for lines, reasons, _ in marks)
    return {
        range(offsets[lines.start], offsets[lines.stop]): each.passed_on
        for lines, each in classed
        if not each.flows_to_its_owner
    }


def _cut(text: str, limit: int, secrets: Sequence[range]) -> Iterator[range]:
    """The characters of each part. Where it can, a cut keeps a secret whole, with the text that leads up to it."""
    start = 0
    while len(text) - start > limit:
        end = plain_end = _last_break(text, start, limit, start + limit + 1, _BREAKS) or start + limit
        for secret in reversed(secrets):
            if end in secret:
                end = _last_break(text, start, limit, secret.start, _BREAKS[:2]) or start
        end = end if end > start else plain_end
        yield range(start, start + len(text[start:end].rstrip()))
        start = len(text) - len(text[end:].lstrip())
    yield range(start, len(text))


def _last_break(text: str, start: int, limit: int, before: int, breaks: Sequence[re.Pattern[str]]) -> int | None:
    """The best place for a cut in the second half of the part that begins at `start`."""
    ends = (found.end() for each in breaks if (found := each.match(text, start + limit // 2, before)))
    return next((min(end, start + limit) for end in ends), None)
