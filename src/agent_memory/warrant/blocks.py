"""The unit that is withheld around a finding: the paragraph, list item, table row or code block that it stands in."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LEAVES = frozenset({"paragraph_open", "heading_open", "tr_open", "fence", "code_block", "html_block"})


def blocks_by_line(text: str) -> list[range]:
    """For each line of a `plain` text, the lines of its block, counted from 0."""
    lines = text.split("\n")
    blocks = list(_runs_of_text(lines))
    tokens = _parser().parse(text)
    for at, token in enumerate(tokens):
        if token.type in _LEAVES and token.map:
            # An item's first block holds its bullet, and a table's first row its shape, so each takes the whole along.
            opener = tokens[at - 1] if at else token
            whole = {"list_item_open": opener, "thead_open": tokens[max(at - 2, 0)]}.get(opener.type, token)
            first, end = whole.map or token.map
            while end > first + 1 and not lines[end - 1].strip():
                end -= 1
            for line in range(*token.map):
                blocks[line] = range(first, max(end, line + 1) if lines[line].strip() else end)
    return blocks


def is_framing(lines: Sequence[str], at: int) -> bool:
    """Whether a line only leads up to something: a heading, a label, or the head of a table."""
    line = lines[at].strip()
    is_a_table_head = "|" in line and at + 1 < len(lines) and _is_a_rule(lines[at + 1])
    return line.startswith("#") or line.rstrip("*_ ").endswith((":", "：")) or is_a_table_head


def introduction(before: str) -> list[str]:
    """The lines that introduce what follows a text: its last heading, and the label or table's head that it ends in."""
    lines = [each for each in before.splitlines() if each.strip()]
    headings = (each for each in reversed(lines) if each.startswith("#"))
    at = len(lines) - 1
    while at > 0 and "|" in lines[at] and not is_framing(lines, at):
        at -= 1
    return [*islice(headings, 1), *([lines[at]] if lines and is_framing(lines, at) else [])]


def _is_a_rule(line: str) -> bool:
    return "-" in line and not line.strip(" \t|:-")


def _runs_of_text(lines: list[str]) -> Iterator[range]:
    """The block of a line for which Markdown has none, such as a link's definition: up to the blank lines around it."""
    first = 0
    for at, line in enumerate([*lines, ""]):
        if not line.strip():
            yield from [range(first, at)] * (at - first)
            yield range(at, at + 1)
            first = at + 1


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")
