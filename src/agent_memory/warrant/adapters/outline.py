"""Splits Markdown into a record for each line. Each derives from the headings and items above it, which may mark it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from agent_memory.warrant import credentials
from agent_memory.warrant.classification import plain
from agent_memory.warrant.markings import private_rules
from agent_memory.warrant.record import Record

_HEADING = re.compile(r"#{1,6}(?=\s|$)")
_BULLET = r"(?:[-*+•]|\d{1,9}[.)])\s"
_ITEM = re.compile(rf"\s*+(?:{_BULLET}|\|)")
_FENCE = re.compile(rf"[\s>]*+(?:{_BULLET}\s*+)?(`{{3,}}+(?!.*`)|~{{3,}})")
_PEM = re.compile(r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{1,60}-{4}")
_ANNOUNCES = re.compile(r"[:：][*_\s]{0,8}$|^[\W\d]*+[A-Z ]++\W*+$")
_UNDERLINE = re.compile(r"(=++|-++)\s*")

# A part encloses what follows it until one of the same or a lower rank. Headings rank below every indentation.
_FILE_RANK = -7
_MARKING_REACH = 250


@dataclass(slots=True)
class _Part:
    """A heading, a list item or table row, a paragraph, or a block: a fence or a PEM key."""

    kind: Literal["heading", "item", "prose", "block"]
    rank: int
    start: int
    lines: list[str]
    is_whole: bool


def by_line(
    lines: Sequence[str], start: int, head: Record, cited: Callable[[str], Sequence[Record]]
) -> Iterator[Record]:
    """A record for each line. It derives only from the nearest part above it, so the links grow linearly."""
    enclosing = [(_FILE_RANK, head)]
    parts = _parts(lines, start)
    for part, following in zip_longest(parts, parts[1:]):
        while part.kind != "block" and enclosing[-1][0] >= part.rank:
            enclosing.pop()
        rank, above = enclosing[-1]
        text = "\n".join(part.lines)
        own = Record(f"{head.id}:{part.start + 1}", text, source=head.source, original=head.original)
        own = replace(own, derived_from=[above, *cited(text)])
        # A marking can begin above and end here: "HARD RULE" as a heading, and "never" in an item. So can a
        # password and the label that announces it.
        joined = plain(f"{above.content[-_MARKING_REACH:]}\n{text}")
        if any(private_rules(joined, ())) or any(credentials.findings(joined)):
            own = replace(own, derived_from=[*own.derived_from, Record(own.id, joined)])
        if part.is_whole or len(part.lines) == 1:
            yield own
        else:
            for number, line in enumerate(part.lines, part.start + 1):
                yield replace(own, id=f"{head.id}:{number}", content=line, derived_from=[own])

        if part.kind == "prose" and (underlined := _underlined(part)):
            # The underline may be a horizontal rule, so the section that it opens keeps the markings above it.
            while enclosing[-1][0] >= underlined:
                enclosing.pop()
            enclosing.append((underlined, own))
        elif part.kind == "prose" or (part.kind == "item" and _leads_its_siblings(part, following)):
            enclosing[-1] = (rank, own)
        elif part.kind != "block":
            enclosing.append((part.rank, own))


def _underlined(part: _Part) -> int | None:
    ranks = (_FILE_RANK + (1 if line[0] == "=" else 2) for line in part.lines[1:] if _UNDERLINE.fullmatch(line))
    return min(ranks, default=None)


def _leads_its_siblings(item: _Part, following: _Part | None) -> bool:
    has_children = following is not None and following.rank > item.rank
    runs_into_prose = any(_indent(line) <= item.rank for line in item.lines[1:])
    return runs_into_prose or (not has_children and bool(_ANNOUNCES.search(item.lines[-1])))


def _parts(lines: Sequence[str], at: int) -> list[_Part]:
    parts: list[_Part] = []
    wraps = False
    while at < len(lines):
        line, end = lines[at], _block_end(lines, at)
        part = _Part("block" if end else "prose", _indent(line), at, [*lines[at : end or at + 1]], bool(end))
        is_table_header = line.lstrip().startswith("|") and not (at and lines[at - 1].lstrip().startswith("|"))
        if heading := _HEADING.match(line):
            part.kind, part.rank = "heading", _FILE_RANK + len(heading[0])
        elif _ITEM.match(line) and not is_table_header:
            part.kind = "item"
        if line.strip() and part.kind == "prose" and wraps:
            parts[-1].lines.append(line)
        elif line.strip():
            parts.append(part)
        wraps = bool(line.strip()) and part.kind != "heading" and not end
        at += len(part.lines)
    return parts


def _block_end(lines: Sequence[str], start: int) -> int | None:
    """The line number after the fence or PEM block that opens at `start`, if any. An unclosed one runs to the end."""
    if fence := _FENCE.match(lines[start]):
        bare = ((at, lines[at].strip("> \t")) for at in range(start + 1, len(lines)))
        ends = (at for at, line in bare if line.startswith(fence[1]) and not line.strip(fence[1][0]))
    elif "BEGIN" in _PEM.findall(lines[start]):
        ends = (at for at in range(start, len(lines)) if _PEM.findall(lines[at])[-1:] == ["END"])
    else:
        return None
    return next(ends, len(lines) - 1) + 1


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
