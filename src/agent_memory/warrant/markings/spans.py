"""The spans that an author put between `<private>` and `</private>`."""

import re
from collections.abc import Iterator

from agent_memory.warrant.finding import Finding

RULE = "private-span"

_TAG = re.compile(r"<(/?)\s{0,3}private\b(?:\s[^<>\n]{0,100})?>", re.IGNORECASE)


def findings(text: str) -> Iterator[Finding]:
    """Spans may nest, and one that is never closed runs to the end. A tag alone in backticks is only talked about."""
    depth = start = 0
    for tag in _TAG.finditer(text):
        if text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]:
            continue
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield Finding(RULE, start, tag.end())
    if depth:
        yield Finding(RULE, start, len(text.rstrip()))


def without_spans(text: str) -> str:
    kept, position = [], 0
    for _, start, end in findings(text):
        kept.append(text[position:start])
        position = end
    return "".join([*kept, text[position:]])
