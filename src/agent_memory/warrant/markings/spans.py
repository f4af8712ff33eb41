"""The spans that an author put between `<private>` and `</private>`."""

import re
from collections.abc import Iterator

from agent_memory.warrant.finding import Finding

RULE = "private-span"

_CODE_SPAN = re.compile(r"`([^`\n]++)`")
_TAG = re.compile(r"<(/?)\s{0,3}private\b(?:\s[^<>\n]{0,100})?>", re.IGNORECASE)


def findings(text: str) -> Iterator[Finding]:
    """Spans may nest, and one that is never closed runs to the end. A tag alone in backticks is only talked about."""
    depth = start = 0
    tags = list(_TAG.finditer(text))
    talked_about = {each.span(1) for each in _CODE_SPAN.finditer(text)} if tags else set()
    for tag in tags:
        if tag.span() in talked_about:
            continue
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield Finding(RULE, start, tag.end())
    if depth:
        yield Finding(RULE, start, len(text.rstrip()))


def inside(span: str) -> str:
    return _TAG.sub("", span).strip()


def without_spans(text: str) -> str:
    kept, position = [], 0
    for _, start, end in findings(text):
        kept.append(text[position:start])
        position = end
    return "".join([*kept, text[position:]])
